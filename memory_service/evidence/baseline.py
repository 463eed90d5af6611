"""A model's usual outcome on a metric, against which each episode's outcome is measured."""

from msgspec import Struct

_MEMORY = 200


class Baseline(Struct, array_like=True):
    count: int = 0
    mean: float | None = None
    lowest: float | None = None
    highest: float | None = None

    def observe(self, value: float) -> float:
        """Take in an outcome, and return what was expected of it (itself, for the first)."""
        expected = value if self.mean is None else self.mean
        self.count += 1
        self.mean = expected + (value - expected) / min(self.count, _MEMORY)
        self.lowest = value if self.lowest is None else min(self.lowest, value)
        self.highest = value if self.highest is None else max(self.highest, value)
        return expected
