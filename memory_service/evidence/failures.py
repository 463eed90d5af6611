"""What a failed task counts as, and when failures are an outage that says nothing of lessons."""

import math

from msgspec import Struct

_SHORTEST_OUTAGE = 20
_RECENT = 24
_BY_LUCK = 1e-4
_MEMORY = 200


def prices(lowest: float, highest: float) -> tuple[float, float]:
    """What a failure counts as where more is better, and where less is."""
    extremes = {lowest, highest}
    if extremes <= {0, 1}:
        return 0.0, 1.0
    if len(extremes) == 1:  # a failure must not look just like every success
        extremes |= {0.0, 2 * lowest}
    return min(extremes), max(extremes)


class OutageDetector(Struct, array_like=True):
    """It sees outcomes and never coins, so leaving out what it flags favours no lesson."""

    successes: float = 1.0
    tasks: float = 2.0
    failures_in_a_row: int = 0
    crashes: int = 0
    """A bit for each recent task. A bad deploy may spare a few agents."""

    @property
    def is_on(self) -> bool:
        return self.crashes.bit_count() > _SHORTEST_OUTAGE or self._is_run_too_long

    @property
    def _is_run_too_long(self) -> bool:
        luck = math.log(_BY_LUCK) / math.log1p(-min(self.successes / self.tasks, 0.5))
        return self.failures_in_a_row > max(_SHORTEST_OUTAGE, luck)

    def observe(self, *, failed: bool, crashed: bool) -> bool:
        """Take in the next task, and say whether it fell in an outage."""
        self.crashes = (self.crashes << 1 | crashed) % 2**_RECENT
        if failed:
            self.failures_in_a_row += 1
            return self.is_on if crashed else self._is_run_too_long
        # The usual rate moves only between runs of failures, or a run would explain itself.
        tasks = min(self.failures_in_a_row + 1, _MEMORY)
        kept = _MEMORY / (_MEMORY + 1)
        self.successes, self.tasks = self.successes * kept + 1, self.tasks * kept + tasks
        self.failures_in_a_row = 0
        return False
