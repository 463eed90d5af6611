"""Lessons as a block of text for a prompt, within a size budget."""

from collections.abc import Iterable, Sequence

from lessonledger.errors import InvalidInputError
from lessonledger.wire.lessons import Lesson
from memory_service.views.lessons import LessonRecord

HEADING = "\n\nLessons from earlier work:\n"


def _item(text: str) -> str:
    """Later lines are indented, so that a lesson cannot end the list or pose as another."""
    return "- " + "\n  ".join(line for line in text.strip().splitlines() if line.strip()) + "\n"


def block(records: Sequence[LessonRecord]) -> tuple[list[Lesson], str]:
    lessons = [Lesson(record.id, record.text) for record in records if record.text]
    items = "".join(_item(lesson.text) for lesson in lessons)
    return lessons, items and HEADING + items


class Budget:
    """Room in the block, once the lessons that are never left out have theirs."""

    def __init__(
        self, standing: Iterable[LessonRecord], max_chars: int | None, spare: float
    ) -> None:
        taken = sum(len(_item(record.text)) for record in standing)
        self._left = spare if max_chars is None else max_chars - len(HEADING) - taken
        if taken and self._left < 0:
            raise InvalidInputError(
                f"`max_chars` is {max_chars}, but the pinned and incumbent lessons, which are "
                f"never left out, take {taken + len(HEADING):,}"
            )

    def admit(self, record: LessonRecord) -> bool:
        size = len(_item(record.text))
        if fits := size <= self._left:
            self._left -= size
        return fits
