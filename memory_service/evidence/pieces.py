"""One trial, or one lesson in one episode, as a piece of evidence that can be added up."""

from functools import lru_cache

import numpy as np
from msgspec import Struct

from .alternatives import THETAS, Vector, e_values
from .sums import ByTask, Sums

_MOST_EXACT_TABLES = 2000
_FEWEST_TO_KNOW_SPREAD = 10
_FAIR_COIN = np.log((1 + np.exp(THETAS)) / 2)


class Piece(Struct, frozen=True, gc=False):
    sums: Sums
    log_ratios: Vector | None = None
    """The log likelihood ratio at each of `THETAS`; None for a numeric metric."""
    by_task: ByTask | None = None

    def e_values(self) -> tuple[float, float]:
        return e_values(self.sums, self.log_ratios, self.by_task)

    def flipped(self) -> "Piece":
        """The same evidence when less is better."""
        sums, ratios = self.sums, self.log_ratios
        mirrored = Sums(-sums.score, sums.variance, sums.weight, sums.treated, sums.control)
        return Piece(mirrored, None if ratios is None else ratios[::-1])

    def __mul__(self, factor: float) -> "Piece":
        ratios = None if self.log_ratios is None else self.log_ratios * factor
        return Piece(self.sums * factor, ratios, self.by_task and self.by_task * factor)

    def __sub__(self, other: "Piece") -> "Piece":
        by_task = self.by_task
        if other.by_task is not None:
            by_task = (by_task or ByTask()) - other.by_task
        if self.log_ratios is None or other.log_ratios is None:
            return Piece(self.sums - other.sums, None, by_task)
        return Piece(self.sums - other.sums, self.log_ratios - other.log_ratios, by_task)


@lru_cache(maxsize=16384)
def from_counts(treated_count: int, treated: int, control_count: int, control: int) -> Piece:
    """Two arms of yes/no outcomes, conditioned on the number of yeses as Fisher's test is."""
    size, yeses = treated + control, treated_count + control_count
    weight = treated * control / size
    score = (treated_count * control - control_count * treated) / size
    rate = (yeses + 0.5) / (size + 1)
    variance = weight * rate * (1 - rate) * size / (size - 1)
    fewest, most = max(0, yeses - control), min(yeses, treated)
    if most - fewest < _MOST_EXACT_TABLES:
        ratios = THETAS * (treated_count - fewest) - _log_expectations(treated, control, yeses)
    else:
        ratios = THETAS * (score - THETAS * (variance / 2))
    return Piece(Sums(score, variance, weight, treated, control), ratios)


@lru_cache(maxsize=16384)
def _log_expectations(treated: int, control: int, yeses: int) -> Vector:
    """log E[exp(θ(K − its least value))] for the hypergeometric count K of treated yeses."""
    fewest, most = max(0, yeses - control), min(yeses, treated)
    k = np.arange(fewest, most, dtype=np.float64)
    # Ratios of neighbouring probabilities stay accurate for huge arms, where log-gammas do not.
    steps = np.log((treated - k) * (yeses - k) / ((k + 1) * (k + (control - yeses + 1))))
    tilted = np.zeros((len(k) + 1, len(_THETAS_AND_NULL)))
    np.add(steps[:, None], _THETAS_AND_NULL).cumsum(axis=0, out=tilted[1:])
    peaks = tilted.max(axis=0)
    totals: Vector = peaks + np.log(np.exp(tilted - peaks).sum(axis=0))
    return totals[:-1] - totals[-1:]


_THETAS_AND_NULL = np.append(THETAS, 0.0)


def from_pairs(treated_only: float, control_only: float, tasks: int) -> Piece:
    """Tasks run both ways. Only those on which the two runs differ say anything."""
    differing = treated_only + control_only
    sums = Sums((treated_only - control_only) / 2, (differing + 1) / 4, tasks / 2, tasks, tasks)
    return Piece(sums, THETAS * treated_only - differing * _FAIR_COIN)


def from_means(treated: tuple[float, float, int], control: tuple[float, float, int]) -> Piece:
    """Two arms of numbers, each as (mean, sd, size) with a size of 2 or more."""
    (mean1, sd1, n1), (mean0, sd0, n0) = treated, control
    size = n1 + n0
    weight = n1 * n0 / size
    score = weight * (mean1 - mean0)
    unequal = weight**2 * (sd1**2 / n1 + sd0**2 / n0)
    pooled = weight * ((n1 - 1) * sd1**2 + (n0 - 1) * sd0**2) / (size - 2)
    if size < _FEWEST_TO_KNOW_SPREAD:
        # So few values can agree within each arm by luck, so the gap between the arms counts too.
        pooled = (pooled * (size - 2) + score * score) / (size - 1)
    return Piece(Sums(score, max(unequal, pooled), weight, n1, n0))


def from_score(score: float) -> Piece:
    """A supposed change in the score alone."""
    return Piece(Sums(score), THETAS * score)


def from_episode(given: bool, chance: float, residual: float, *, numeric: bool) -> Piece:
    """One coin flip, and how far the outcome fell from what was expected."""
    weight = chance * (1 - chance)
    score = (given - chance) * residual
    variance = weight * residual * residual
    if numeric:
        # At lopsided chances, rare large outcomes can all land in the bigger arm by luck, where
        # score² alone would take them for a steady effect.
        variance = max(score * score, variance / 2)
    sums = Sums(score, variance, weight, float(given), float(not given))
    if numeric:
        return Piece(sums)
    # The log ratio of the side of the coin that came up, against its mixture with the other.
    own_side, sign = (chance, -1) if given else (1 - chance, 1)
    return Piece(sums, -np.log1p((1 - own_side) * _growth(sign * residual)))


@lru_cache(maxsize=16)
def _growth(residual: float) -> Vector:
    """Cached, because all the candidates of an episode share one residual."""
    growth: Vector = np.expm1(THETAS * residual)
    return growth
