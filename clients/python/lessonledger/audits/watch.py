"""Telling a rule's failures from those of the set-up, or of an outage.

Nothing here looks at which rules a run was given, so what it leaves out favours none of them.
"""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from .journal import Pair, Run, Side

_ALARMING = 1e-4
_WORTH_A_LOOK = 1e-2
_TASK_PRIOR = 0.7
_RUNS_TO_BE_READ = 12
_RUNS_TO_START = 20


class Fault(NamedTuple):
    """Why the audit could show nothing."""

    reason: str
    is_certain: bool
    """False if the tasks may only be too easy or too hard."""


@dataclass
class SetUp:
    """Watches the first runs, until they show that outcomes vary and the rules are read."""

    metric: str
    failure: float
    patience: int
    """How many runs may all end alike."""
    passes_unaided: bool = False
    """Whether the check is known to pass before the agent has done anything."""
    _runs: list[Run] = field(default_factory=list)
    is_sound: bool = False

    def add(self, run: Run) -> None:
        if not self.is_sound:
            self._runs.append(run)
            self.is_sound = not self._unread() and self._varies()

    def fault(self, *, at_end: bool = False) -> Fault | None:
        runs = len(self._runs)
        if self.is_sound or not runs:
            return None
        if all(run.attempt.error for run in self._runs) and (at_end or runs >= _RUNS_TO_START):
            last = self._runs[-1].attempt.error
            return Fault(f"The first {runs} runs all broke down. The last said: {last}", True)
        if self._unread() and (at_end or runs >= _RUNS_TO_BE_READ):
            return Fault(f"The agent did not open the rules in any of {runs} runs.", True)
        if self._varies():
            return None
        value = self._value(self._runs[0])
        if self.passes_unaided and value != self.failure and runs >= min(16, self.patience):
            reason = f"The check passes before the agent has done anything, and in all {runs} runs."
            return Fault(reason, True)
        if at_end or runs >= self.patience:
            how = "failed" if value == self.failure else "passed"
            how = how if value in (0, 1) else f"scored {value:g}"
            return Fault(f"All {runs} runs {how}, so no rule could show an effect.", False)
        return None

    def _value(self, run: Run) -> float:
        return run.attempt.scores.get(self.metric, self.failure)

    def _unread(self) -> bool:
        return all(run.attempt.read is False for run in self._runs)

    def _varies(self) -> bool:
        """Whether any metric varies. Even if every run passes, its tokens are worth testing."""
        values = {self._value(run) for run in self._runs}
        if len(values) > 1 or values == {self.failure} or self.passes_unaided:
            return len(values) > 1
        return any(run.attempt.scores != self._runs[0].attempt.scores for run in self._runs)


class Streak:
    """The latest failures in a row. They may be an outage, so they count only after a success."""

    def __init__(self, metric: str, failure: float) -> None:
        self._metric, self._failure = metric, failure
        self.runs: dict[Side, tuple[Pair, Run]] = {}
        self._latest_success = -1
        self._successes: dict[int, tuple[Pair, Run]] = {}
        self._counts: Counter[tuple[int | None, str]] = Counter()

    def is_success(self, run: Run) -> bool:
        return run.attempt.scores.get(self._metric, self._failure) != self._failure

    def add(self, pair: Pair, run: Run) -> None:
        self.runs[run.side] = pair, run
        if self.is_success(run):
            self._successes[pair.task] = pair, run
            self._latest_success = max(self._latest_success, run.began)
        # A success says nothing about the runs that began after it did.
        for side, (_, each) in list(self.runs.items()) if run.began <= self._latest_success else ():
            if each.began <= self._latest_success and not each.attempt.away:
                self._count(self._counts, *self.runs.pop(side))

    def end(self, void: list[Side]) -> None:
        for side in self.runs.keys() - void:
            self._count(self._counts, *self.runs[side])
        self.runs.clear()

    def is_alarming(self, *, at_end: bool = False) -> bool:
        """Whether, going by these tasks' records, the streak is too long to be luck."""
        if not self._successes:
            return False
        chance, counts, seen = 1.0, self._counts, Counter[tuple[int | None, str]]()
        for pair, run in self.runs.values():
            kind, task = "errors" if run.attempt.error else "failures", pair.task
            overall = (counts[None, kind] + 0.5) / (counts[None, "runs"] + 1)
            alike, runs = (counts[task, each] + seen[task, each] for each in (kind, "runs"))
            chance *= (
                0 if run.attempt.away else (alike + _TASK_PRIOR * overall) / (runs + _TASK_PRIOR)
            )
            self._count(seen, pair, run)
        return chance < (_WORTH_A_LOOK if at_end else _ALARMING)

    def surest(self, most: int) -> list[tuple[Pair, Run]]:
        """Runs that succeeded, on the tasks that most often do, to test for an outage."""

        def reliability(task: int) -> float:
            runs = self._counts[task, "runs"]
            return (runs - self._counts[task, "failures"]) / (runs + 1)

        best = sorted(self._successes, key=reliability, reverse=True)[:most]
        return [self._successes[task] for task in best]

    def _count(self, counts: Counter[tuple[int | None, str]], pair: Pair, run: Run) -> None:
        for task in (None, pair.task):
            counts[task, "runs"] += 1
            counts[task, "failures"] += not self.is_success(run)
            counts[task, "errors"] += run.attempt.error is not None
