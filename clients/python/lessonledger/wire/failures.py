"""The kinds of failure that a project has met."""

from typing import Annotated

from msgspec import Meta, Struct

from .common import Name, Operation, PageSize, Request, ShortName

KindId = Annotated[int, Meta(ge=1, le=10**18)]


class FailureKind(Struct, frozen=True, kw_only=True):
    id: int
    """It is never given to another kind."""
    label: str
    examples: list[str]
    """A few of its latest texts."""
    topic: int | None
    """Set for failures with no text, which are grouped by their task's topic."""
    episodes: int
    observations: int
    rate: float
    """The share of recent episodes that ended in it."""
    lessons: list[str]
    """Those that were written against it."""


class FailureQuery(Request, kw_only=True):
    names = ("metric",)
    model_names = ("model",)

    model: Name | None = None
    metric: ShortName | None = None
    limit: PageSize = 100


LIST_FAILURES: Operation[FailureQuery, list[FailureKind]] = Operation(
    "list_failures",
    "GET",
    "/failures",
    FailureQuery,
    list[FailureKind],
    "The kinds of failure, those that happen most lately first",
)
