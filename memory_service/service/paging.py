"""Pages that hold each item once, however the log grows in between."""

from collections.abc import Callable, Iterator
from typing import TypeVar

from lessonledger.wire.common import Page
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from . import lookup

T = TypeVar("T")


def page_of(items: list[T], limit: int, cursor: Callable[[T], str | int | None]) -> Page[T]:
    """`items` holds one more than `limit` if another page follows."""
    return Page(items[:limit], cursor(items[limit - 1]) if len(items) > limit else None)


def lessons_after(
    views: Views, after: str | None, family: str | None
) -> Iterator[list[LessonRecord]]:
    """The lessons in the order they came, in chunks, without the wordings merged into others."""
    merged = views.rulings.merged_into
    for page in views.lessons.after(lookup.cursor(after)):
        yield [r for r in page if r.id not in merged and family in (None, r.family)]
