"""One request for a page of a project."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple, TypeVar
from urllib.parse import urlencode

from lessonledger.errors import InvalidInputError, LedgerError, NotFoundError
from lessonledger.wire.common import Action, Id, LongText, Name, Request, Seq, ShortName
from memory_service.service import Project
from memory_service.service.decoding import decode
from memory_service.service.tokens import RIGHTS, Right, Token

from ..rendering import render
from . import typing_in

R = TypeVar("R", bound=Request)

_MOMENTS = ("as_of", "since", "until")


class PageQuery(Request, kw_only=True):
    names = ("metric",)
    model_names = ("model", "sort")

    model: Name | None = None
    metric: ShortName | None = None
    q: LongText | None = None
    action: Action | None = None
    lesson: Id | None = None
    as_of: LongText | None = None
    after: Id | None = None
    sort: Name | None = None
    failure: Seq | None = None
    cursor: Seq = 0
    verdicts: Seq = 0
    run: bool = False
    repeat: bool = False
    """The visitor has just added this lesson, and the project already had it."""
    format: Literal["json", "markdown", "csv", "html"] | None = None


class Download(NamedTuple):
    name: str
    media_type: str
    text: str


class RequestContext:
    def __init__(
        self, project: Project, origin: str, asked: Iterable[tuple[str, str]], token: Token | None
    ) -> None:
        self.project, self.origin, self.token = project, origin, token
        self.problem: LedgerError | None = None
        """What was wrong with a field of the page's form. The page shows it, beside the form."""
        # A form sends the fields that were left empty, too.
        self._asked = [(name, value.strip()) for name, value in asked if value.strip()]
        self.query = self.read(PageQuery)

    def typed(self, name: str) -> str:
        return ", ".join(value for each, value in self._asked if each == name)

    def read(self, kind: type[R], **settled: object) -> R:
        """The parameters that a request of this kind takes, checked as the API would."""
        fields: dict[str, Any] = {k: v for k, v in self._asked if k in kind.__struct_fields__}
        if "where" in fields:
            typed = (value for name, value in self._asked if name == "where")
            fields["where"] = [term for each in typed for term in typing_in.terms(each)]
        for name in fields.keys() & _MOMENTS:
            fields[name] = typing_in.moment(fields[name], is_start=name == "since")
        request: R = decode(kind, json.dumps(fields | settled).encode(), is_query=True)
        return request

    @contextmanager
    def forgiving(self) -> Iterator[None]:
        try:
            yield
        except (InvalidInputError, NotFoundError) as error:
            self.problem = error

    def can(self, right: Right) -> bool:
        return self.token is None or RIGHTS.index(self.token.right) >= RIGHTS.index(right)

    def url(self, path: str = "", **query: object) -> str:
        """A link in this project.

        It keeps the chosen model and metric, unless `query` sets them.
        """
        chosen = {"model": self.query.model, "metric": self.query.metric, **query}
        given = {
            name: str(value).lower() if isinstance(value, bool) else value
            for name, value in chosen.items()
            if value not in (None, "", [])
        }
        return f"/projects/{self.project.name}{path}" + bool(given) * f"?{urlencode(given, True)}"

    def api(self, path: str) -> str:
        return f"/v1/projects/{self.project.name}{path}"

    def render(self, template: str, **values: object) -> str:
        names = ("origin", "query", "token", "problem", "url", "api", "can", "typed")
        shared = {name: getattr(self, name) for name in names}
        return render(template, project=self.project.name, **shared, **values)
