"""Lessons that may be the same advice, or contradict each other, and wait for a correction."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .common import Operation, Page, PageSize, Request
from .lessons import Lesson

Ruling = Literal["merge", "distinct"]


class _Labelled(Struct, frozen=True, kw_only=True):
    relation: Literal["likely_same", "contradicts"] = "likely_same"
    """Settle a contradiction by archiving one side, or by `distinct` if both hold."""


class Duplicate(_Labelled, frozen=True):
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
    "The pairs of lessons that may be one or contradict, oldest first",
)
