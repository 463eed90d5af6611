"""Two crashes of a kind make a law, which is obeyed for good and never tested."""

from collections import Counter

from colony.lessons.teacher import Teacher, briefing
from colony.parts import Briefing, Child
from lessonledger import Lesson
from lessonledger.wire.observations import Observed


class Naive:
    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher
        self._crashes = Counter[str]()
        self._laws: dict[str, Lesson] = {}

    def brief(self, number: int) -> Briefing:
        return briefing(self._laws.values())

    def settle(self, child: Child) -> None:
        if learned := self._teacher.learn_from(child, self._due):
            self._crashes[learned.signature] += 1
            if learned.lesson:
                self._laws[learned.signature] = learned.lesson

    def finish(self) -> None:
        self._teacher.record_fates(dict.fromkeys(self._laws.values(), "obeyed"))

    def _due(self, seen: Observed) -> bool:
        # This crash has not been counted yet.
        return self._crashes[seen.signature] >= 1 and seen.signature not in self._laws
