"""The memory picks each child's lessons at random, and learns from every colony's outcomes."""

from colony.lessons import METRIC
from colony.lessons.episodes import Episodes
from colony.lessons.teacher import Teacher, failure_of
from colony.parts import Briefing, Child


class Pooled:
    def __init__(self, teacher: Teacher) -> None:
        self._teacher = teacher
        self._episodes = Episodes(teacher.link, METRIC, "decrease")

    def brief(self, number: int) -> Briefing:
        return self._episodes.open(number, Briefing, self._draw) or Briefing()

    def settle(self, child: Child) -> None:
        self._episodes.close(child, child.status == "crashed", failure_of(child))
        self._teacher.reflect(child)

    def finish(self) -> None:
        self._episodes.abandon()
        self._teacher.record_fates()

    def _draw(self, key: str) -> Briefing:
        link = self._teacher.link
        conditions = link.run.settings.conditions
        episode = link.memory.episode(
            unit=key, metric=METRIC, goal="decrease", conditions=conditions, key=key
        )
        return Briefing(tuple(lesson.id for lesson in episode.lessons), episode.prompt)
