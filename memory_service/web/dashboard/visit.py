"""One request for a page of a project."""

import json
from collections.abc import Iterable
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import urlencode

from lessonledger.wire.common import (
    Action,
    Id,
    LongText,
    Name,
    Request,
    Seq,
    ShortName,
    parse_moment,
)
from memory_service.service import Project
from memory_service.service.decoding import decode

from ..rendering import render

R = TypeVar("R", bound=Request)


class PageQuery(Request, kw_only=True):
    names = ("metric",)
    model_names = ("model",)

    model: Name | None = None
    metric: ShortName | None = None
    q: LongText | None = None
    action: Action | None = None
    lesson: Id | None = None
    as_of: ShortName | None = None
    after: Id | None = None
    cursor: Seq = 0
    verdicts: Seq = 0
    run: bool = False
    format: Literal["json", "markdown", "csv", "html"] | None = None

    def check(self) -> None:
        if self.as_of is not None:
            parse_moment(self.as_of)


class Download(NamedTuple):
    name: str
    media_type: str
    text: str


class Visit:
    def __init__(self, project: Project, origin: str, asked: Iterable[tuple[str, str]]) -> None:
        self.project = project
        self.origin = origin
        # A form sends the fields that were left empty, too.
        self._asked = [(name, value) for name, value in asked if value.strip()]
        self.query = self.read(PageQuery)

    def read(self, kind: type[R]) -> R:
        """The parameters that a request of this kind takes, checked as the API would."""
        fields: dict[str, Any] = {k: v for k, v in self._asked if k in kind.__struct_fields__}
        if "where" in fields:
            fields["where"] = [value for name, value in self._asked if name == "where"]
        request: R = decode(kind, json.dumps(fields).encode(), is_query=True)
        return request

    def url(self, path: str = "", **query: object) -> str:
        given = {name: value for name, value in query.items() if value not in (None, 0, [])}
        return f"/projects/{self.project.name}{path}" + bool(given) * f"?{urlencode(given, True)}"

    def render(self, template: str, **values: object) -> str:
        shared = {"project": self.project.name, "origin": self.origin, "query": self.query}
        return render(template, url=self.url, **shared, **values)
