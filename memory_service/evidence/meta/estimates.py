"""Intervals and p-values, as every method reports them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr, stdtrit

Floats = NDArray[np.float64]

Z = 1.959963984540054
SMALLEST_P = 1e-300


@dataclass(frozen=True, slots=True)
class Estimate:
    """Data with no spread give no `se` and no interval, where a formula would claim certainty."""

    estimate: float
    se: float | None
    low: float | None
    high: float | None

    @property
    def sign(self) -> int:
        """1 or -1 if the whole interval lies on that side of zero, else 0."""
        if self.low is None or self.high is None:
            return 0
        return (self.low > 0) - (self.high < 0)


def critical_value(dof: float = math.inf) -> float:
    return Z if dof == math.inf else float(stdtrit(dof, 0.975))


def interval(
    estimate: float, variance: float, dof: float = math.inf
) -> tuple[float, float | None, float | None, float | None]:
    """The fields of an `Estimate`: a t interval, or a normal one without `dof`."""
    if variance <= 0:
        return estimate, None, None, None
    se = math.sqrt(variance)
    margin = critical_value(dof) * se
    return estimate, se, estimate - margin, estimate + margin


def two_sided_p(effect: float, variance: float, dof: float = math.inf) -> float | None:
    if variance <= 0:
        return None
    statistic = -abs(effect) / math.sqrt(variance)
    tail = ndtr(statistic) if dof == math.inf else stdtr(dof, statistic)
    return max(2 * float(tail), SMALLEST_P)


def format_p(p: float) -> str:
    """Two significant figures, so that a small p-value never prints as 0."""
    return f"< {SMALLEST_P:g}" if p <= SMALLEST_P else f"{p:#.2g}"


def state_p(p: float) -> str:
    """What follows "p" in a sentence."""
    return format_p(p) if p <= SMALLEST_P else f"= {format_p(p)}"
