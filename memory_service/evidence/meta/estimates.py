"""Intervals and p-values, as every method reports them."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtr, stdtrit

Floats = NDArray[np.float64]
Interval = tuple[float | None, float | None, float | None, float | None]
"""An estimate, its standard error, and its lower and upper ends."""

Z = 1.959963984540054
SMALLEST_P = 1e-300


@dataclass(slots=True)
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


def intervals(
    estimate: Floats, variance: Floats, dof: Floats | None = None, bound: float = math.inf
) -> list[Interval]:
    """`interval` for whole columns, kept within ±`bound`. An estimate of NaN gives only None."""
    se = np.sqrt(np.where(variance > 0, variance, np.nan))
    margin = Z * se
    if dof is not None and (few := dof < math.inf).any():
        margin[few] = stdtrit(dof[few], 0.975) * se[few]
    centre, low, high = np.clip([estimate, estimate - margin, estimate + margin], -bound, bound)
    return list(zip(*map(or_none, (centre, se, low, high)), strict=True))


def p_values(effect: Floats, variance: Floats, dof: Floats | None = None) -> list[float | None]:
    """`two_sided_p` for whole columns."""
    statistic = -np.abs(effect) / np.sqrt(np.where(variance > 0, variance, np.nan))
    tail = ndtr(statistic)
    if dof is not None and (few := dof < math.inf).any():
        tail[few] = stdtr(dof[few], statistic[few])
    return or_none(np.maximum(2 * tail, SMALLEST_P))


def or_none(values: Floats) -> list[float | None]:
    """As a list, with None for NaN."""
    listed: list[float | None] = values.tolist()
    for place in np.flatnonzero(np.isnan(values)).tolist():
        listed[place] = None
    return listed


def format_p(p: float) -> str:
    """Two significant figures, so that a small p-value never prints as 0."""
    return f"< {SMALLEST_P:g}" if p <= SMALLEST_P else f"{p:#.2g}"


def state_p(p: float) -> str:
    """What follows "p" in a sentence."""
    return format_p(p) if p <= SMALLEST_P else f"= {format_p(p)}"
