"""Children as the memory's episodes: each is opened once, and then reported or discarded."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Final, TypeVar

from colony.lessons.link import Link
from colony.parts import Child
from lessonledger import ConflictError
from lessonledger.wire.common import Goal

T = TypeVar("T")

_FOR_EVER: Final = 1e9


class Episodes:
    """The episodes on one metric. `prefix` sets their steps apart from others in the journal."""

    def __init__(self, link: Link, metric: str, goal: Goal, prefix: str = "") -> None:
        self._link, self._prefix = link, prefix
        self._shared = link.run.settings.memory is not None
        self._open: set[int] = set()
        if not self._shared:
            # No one else waits on our episodes, so a run resumed next month finds them still open.
            declare = partial(link.memory.declare_metric, metric, goal, window=_FOR_EVER)
            link.send(f"{prefix}metric", lambda key: declare(key=key))

    def open(self, number: int, kind: type[T], work: Callable[[str], T]) -> T | None:
        """`work` opens the episode, with its argument as the unit and as the key."""
        opened = self._link.ask(self._step("episode", number), kind, work)
        if opened is not None and self._step("outcome", number) not in self._link.journal:
            self._open.add(number)
        return opened

    def close(self, child: Child, outcome: bool, failure: str | None = None) -> None:
        if child.number in self._open:
            report = partial(self._report, child, outcome, failure)
            self._link.send(self._step("outcome", child.number), report)
            self._open.remove(child.number)

    def abandon(self) -> None:
        """Discards open episodes, which would hold up other colonies and then count as failed."""
        self._link.try_again_now()
        for number in sorted(self._open) if self._shared else ():
            discard = partial(self._discard, number, "The run was stopped.")
            self._link.attempt(self._step("discard", number), discard)

    def _report(self, child: Child, outcome: bool, failure: str | None, key: str) -> None:
        if child.status == "unborn":
            self._discard(child.number, "The model gave no usable reply.", key)
            return
        with suppress(ConflictError):  # it was discarded when the run was stopped
            unit = self._unit(child.number)
            self._link.memory.report_outcome(outcome, unit=unit, failure=failure, key=key)

    def _discard(self, number: int, reason: str, _key: str) -> None:
        self._link.memory.discard_episode(reason, unit=self._unit(number))

    def _unit(self, number: int) -> str:
        return self._link.key(self._step("episode", number))

    def _step(self, name: str, number: int) -> str:
        return f"{self._prefix}{name}/{number}"
