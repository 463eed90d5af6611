"""Lessons that may be the same advice, and wait for a `merge` or a `distinct` correction."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .common import Operation, Page, PageSize, Request
from .lessons import Lesson

Ruling = Literal["merge", "distinct"]


class Duplicate(Struct, frozen=True):
    """Its two lessons are in the order that `merge` takes."""

    lesson: Lesson
    into: Lesson
    """The older of the two, or the one that is pinned."""


class Reviewed(Duplicate, frozen=True):
    ruling: Ruling | None
    """None if the pair was left as it was."""
    reason: str
    seq: int | None
    """The correction, which `retract` undoes."""


class DuplicateQuery(Request, kw_only=True):
    limit: PageSize = 100
    after: Annotated[str, Meta(max_length=40)] | None = None


LIST_DUPLICATES: Operation[DuplicateQuery, Page[Duplicate]] = Operation(
    "list_duplicates",
    "GET",
    "/duplicates",
    DuplicateQuery,
    Page[Duplicate],
    "The pairs of lessons that may be one, oldest first",
)
