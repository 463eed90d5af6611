"""Lessons as a block of text for a prompt, within a size budget."""

import math
from collections.abc import Iterable, Sequence

from lessonledger.errors import InvalidInputError
from lessonledger.prompts import HEADING, as_prompt, item, label
from lessonledger.wire.lessons import Lesson
from memory_service.views.lessons import LessonRecord

__all__ = ["HEADING", "Budget", "block"]


def block(records: Sequence[LessonRecord]) -> tuple[list[Lesson], str]:
    """The rules of files come last, in their files' order."""
    in_order = sorted(records, key=lambda record: record.place)
    lessons = [record.as_lesson() for record in in_order if record.text]
    return lessons, as_prompt(lessons)


class Budget:
    """Room in the block, once the lessons that are never left out have theirs."""

    def __init__(
        self, standing: Iterable[LessonRecord], max_chars: int | None, spare: float
    ) -> None:
        self._paid_for: set[tuple[str, ...]] = set()
        taken = sum(self._take(record, math.inf) for record in standing)
        self._left = spare if max_chars is None else max_chars - len(HEADING) - taken
        if taken and self._left < 0:
            raise InvalidInputError(
                f"`max_chars` is {max_chars}, but the pinned and incumbent lessons, which are "
                f"never left out, take {taken + len(HEADING):,}"
            )

    def admit(self, record: LessonRecord) -> bool:
        taken = self._take(record, self._left)
        self._left -= taken
        return taken > 0

    def _take(self, record: LessonRecord, room: float) -> int:
        """The size of the lesson and of its headings that are new, or 0 if they do not fit."""
        new = {record.context[: n + 1] for n in range(len(record.context))} - self._paid_for
        size = len(item(record.as_lesson())) + sum(map(len, map(label, new)))
        if size > room:
            return 0
        self._paid_for |= new
        return size
