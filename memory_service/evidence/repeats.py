"""Tasks that were run with and without a lesson, any number of times each, as one trial.

The task is the unit. Running it again says more about that task and nothing about the next, so
each task gives one mean score in each arm.
"""

from collections.abc import Iterable, Sequence
from math import fsum, sqrt
from typing import NamedTuple

Runs = Iterable[Sequence[float]]
"""For each task, the scores of its runs in one arm. Both arms list the tasks in one order."""

_DECIMALS = 6


class Pairs(NamedTuple):
    treated_only: float
    control_only: float
    both: float
    neither: float


class Means(NamedTuple):
    treated: float
    control: float
    sd: float
    """That of each arm within tasks, so that comparing the arms is the paired comparison."""
    tasks: int


def as_pairs(treated: Runs, control: Runs) -> Pairs:
    """Scores from 0 to 1, with each task shared out among the four ways that a pair can go.

    A task whose mean rose by d adds d to `treated_only`, for which `pieces.from_pairs` multiplies
    a bet by (1 + λ)^d ≤ 1 + λd, and likewise for a fall. So where the effect is nil on average,
    no bet is expected to grow, however unevenly the effect is spread over tasks.
    """
    means = list(zip(_means(treated), _means(control), strict=True))
    cells = (
        fsum(max(t - c, 0) for t, c in means),
        fsum(max(c - t, 0) for t, c in means),
        fsum(map(min, means)),
        len(means) - fsum(map(max, means)),
    )
    rounded = (round(cell, _DECIMALS) for cell in cells)
    return Pairs(*(int(cell) if cell.is_integer() else cell for cell in rounded))


def as_means(treated: Runs, control: Runs) -> Means:
    """Scores of any size, on two tasks or more."""
    given, withheld = _means(treated), _means(control)
    gains = [t - c for t, c in zip(given, withheld, strict=True)]
    gain, treated_mean, control_mean = _means([gains, given, withheld])
    # Many small gains may be paid for by a rare large loss that these tasks happen to lack, so the
    # spread allows for one more task that goes from the best score to the worst.
    unseen = max(given + withheld) - min(given + withheld)
    variance = (fsum((each - gain) ** 2 for each in gains) + unseen**2) / (len(gains) - 1)
    return Means(treated_mean, control_mean, sqrt(variance / 2), len(gains))


def _means(runs: Runs) -> list[float]:
    return [fsum(scores) / len(scores) for scores in runs]
