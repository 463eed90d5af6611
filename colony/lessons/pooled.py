"""The memory picks each child's lessons at random, and learns from every colony's outcomes."""

from contextlib import suppress
from functools import partial
from typing import Final

from colony.lessons import METRIC
from colony.lessons.teacher import Teacher
from colony.parts import Briefing, Child
from lessonledger import ConflictError

_FOR_EVER: Final = 1e9


class Pooled:
    def __init__(self, teacher: Teacher) -> None:
        self._teacher, self._link, self._memory = teacher, teacher.link, teacher.link.memory
        self._shared = self._link.run.settings.memory is not None
        self._open: set[int] = set()
        if not self._shared:
            # No one else waits on our episodes, so a run resumed next month finds them still open.
            self._link.send(
                "metric",
                lambda key: self._memory.declare_metric(
                    METRIC, "decrease", window=_FOR_EVER, key=key
                ),
            )

    def brief(self, number: int) -> Briefing:
        briefing = self._link.ask(f"episode/{number}", Briefing, self._open_episode)
        if briefing is not None and f"outcome/{number}" not in self._link.journal:
            self._open.add(number)
        return briefing or Briefing()

    def settle(self, child: Child) -> None:
        if child.number in self._open:
            self._link.send(f"outcome/{child.number}", partial(self._report, child))
            self._open.remove(child.number)
        self._teacher.learn_from(child)

    def finish(self) -> None:
        # In a shared memory an open episode holds up other colonies, and then counts as a crash.
        for number in sorted(self._open) if self._shared else ():
            discard = partial(self._discard, number, "The run was stopped.")
            self._link.attempt(f"discard/{number}", discard)
        self._teacher.record_fates()

    def _open_episode(self, key: str) -> Briefing:
        conditions = self._link.run.settings.conditions
        episode = self._memory.episode(
            unit=key, metric=METRIC, goal="decrease", conditions=conditions, key=key
        )
        return Briefing(tuple(lesson.id for lesson in episode.lessons), episode.prompt)

    def _report(self, child: Child, key: str) -> None:
        if child.status == "unborn":
            self._discard(child.number, "The model gave no usable reply.", key)
            return
        with suppress(ConflictError):  # it was discarded when the run was stopped
            crashed = child.status == "crashed"
            self._memory.report_outcome(crashed, unit=self._unit(child.number), key=key)

    def _discard(self, number: int, reason: str, _key: str) -> None:
        self._memory.discard_episode(reason, unit=self._unit(number))

    def _unit(self, number: int) -> str:
        return self._link.key(f"episode/{number}")
