"""Student's intervals, with one number from each colony."""

import math
from collections.abc import Sequence
from statistics import fmean, variance

from msgspec import Struct
from msgspec.structs import replace

_FEWEST_TO_TRUST_A_TIE = 5


class Estimate(Struct, frozen=True):
    """A share, or a difference of shares, with its 95% interval."""

    value: float
    low: float
    high: float
    detectable: float
    """The least true difference from zero that would be found four times in five."""

    def within(self, least: float, most: float) -> "Estimate":
        """Clips the interval to the possible values, which leaves its coverage as it was."""
        if math.isinf(self.low):
            return self
        return replace(self, low=max(self.low, least), high=min(self.high, most))

    @property
    def centre(self) -> str:
        return _points(self.value)

    @property
    def span(self) -> str:
        known = math.isfinite(self.low)
        return f"{_points(self.low)} to {_points(self.high)}" if known else "no interval"

    @property
    def reach(self) -> str:
        return f"{_points(self.detectable)} points" if math.isfinite(self.detectable) else "nothing"

    def __str__(self) -> str:
        return f"{self.centre} ({self.span})"


def mean(values: Sequence[float]) -> Estimate:
    return _estimate(fmean(values), _squared_error(values), len(values) - 1)


def welch(first: Sequence[float], second: Sequence[float]) -> Estimate:
    a, b = _squared_error(first), _squared_error(second)
    freedom = 1.0
    if 0 < a + b < math.inf:
        freedom = (a + b) ** 2 / (a**2 / (len(first) - 1) + b**2 / (len(second) - 1))
    return _estimate(fmean(first) - fmean(second), a + b, freedom)


def _squared_error(values: Sequence[float]) -> float:
    """A few colonies can agree exactly by luck, which says nothing of the spread."""
    known = len(set(values)) > 1 or len(values) >= _FEWEST_TO_TRUST_A_TIE
    return variance(values) / len(values) if known else math.inf


def _estimate(value: float, squared_error: float, freedom: float) -> Estimate:
    from scipy.special import stdtrit

    error = math.sqrt(squared_error)
    margin, power = (float(stdtrit(max(freedom, 1), p)) * error for p in (0.975, 0.8))
    return Estimate(value, value - margin, value + margin, margin + power)


def _points(share: float) -> str:
    return f"{100 * share:.1f}".replace("-", "−")
