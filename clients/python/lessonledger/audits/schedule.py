"""Which task to run next.

Only a pair whose runs differ says anything, and many tasks always pass or always fail. So after
a sweep over the tasks, the audit returns to those that are likeliest to differ. The choice never
looks at which run won, and so cannot favour a rule.
"""

import math
from dataclasses import dataclass
from random import Random

_PRIOR = 0.35
"""Beta(0.35, 0.35) is about how real tasks' pass rates are spread."""
_GREED = 6
_PAIRS_FOR_EACH_SWEEP = 14
_RETURNS_FOR_EACH_TASK = 3
_MOST_FOR_A_SWEEP, _SHARE_FOR_A_SAMPLE = 0.8, 0.55
_RECENT_PAIRS = 3
_FULL_SWEEPS_TO_COMPARE = 2


@dataclass
class _Record:
    begun: int = 0
    pairs: int = 0
    total: float = 0.0
    last_differed: int = -_RECENT_PAIRS

    @property
    def differs(self) -> bool:
        """Whether its runs differed lately. An old difference may be due to a rule now settled."""
        return self.pairs - self.last_differed < _RECENT_PAIRS


class Schedule:
    def __init__(self, tasks: int, pairs: int, random: Random) -> None:
        self._records = [_Record() for _ in range(tasks)]
        self._random = random
        self._order = random.sample(range(tasks), tasks)
        # With more tasks than the budget can use well, a sweep is a random sample of them.
        fits = tasks <= pairs * _MOST_FOR_A_SWEEP
        self._sweep = tasks if fits else math.ceil(pairs * _SHARE_FOR_A_SAMPLE)
        self._swept = self._returns = 0
        self._is_yes_no = True

    def begin(self, task: int, revisit: bool) -> None:
        self._records[task].begun += 1
        self._swept += not revisit
        self._returns = self._returns + 1 if revisit else 0

    def end(self, task: int, first: float, second: float) -> None:
        record = self._records[task]
        record.pairs += 1
        record.total += first + second
        if first != second:
            record.last_differed = record.pairs
        self._is_yes_no &= {first, second} <= {0, 1}

    def next(self) -> tuple[int, bool]:
        """The next task, and whether it was chosen because of its earlier outcomes."""
        sweeps, rest = divmod(self._swept, self._sweep)
        if sweeps and not rest and self._returns < _RETURNS_FOR_EACH_TASK * self._sweep:
            most = _PAIRS_FOR_EACH_SWEEP * sweeps
            open_ = [t for t, each in enumerate(self._records) if 0 < each.begun < most]
            if any(self._records[task].differs for task in open_):
                weights = [self._chance_to_differ(self._records[task]) ** _GREED for task in open_]
                return self._random.choices(open_, weights)[0], True
        return self._next_of_sweep(), False

    def next_to_compare(self, failure: float) -> tuple[int, bool]:
        """The next task when two versions are compared.

        Tasks take turns, since a change can break one that always passed. Those that always fail
        drop out after a while.
        """
        if self._swept >= _FULL_SWEEPS_TO_COMPARE * len(self._order):
            hopeful = [t for t in self._order if not self._always(self._records[t], failure)]
            if hopeful:
                return min(hopeful, key=lambda task: self._records[task].begun), True
        return self._next_of_sweep(), False

    def _next_of_sweep(self) -> int:
        return self._order[self._swept % len(self._order)]

    def _always(self, record: _Record, value: float) -> bool:
        return self._is_yes_no and record.pairs > 0 and record.total == 2 * record.pairs * value

    def _chance_to_differ(self, record: _Record) -> float:
        """The chance that two runs differ, at its likely pass rate. Numbers take turns."""
        if not self._is_yes_no:
            return record.differs / record.begun
        rate = (_PRIOR + record.total) / (2 * _PRIOR + 2 * record.pairs)
        return 2 * rate * (1 - rate)
