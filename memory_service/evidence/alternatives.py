"""The effect sizes that the gate bets on, and the e-values that average those bets."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri, stdtr

from .sums import ByTask, Sums

Vector = NDArray[np.float64]

PROOF = 20.0
"""By Ville's inequality, an e-value ever reaches this by luck at most 5% of the time."""

_SIZES = np.array([0.0125, 0.025, 0.05, 0.1, 0.15, 0.22, 0.33, 0.5, 0.75, 1.2, 2.4])
_STAKES = np.array([1, 1, 2, 4, 8, 12, 12, 8, 8, 4, 4]) / 64

THETAS = np.concatenate([-_SIZES[::-1], _SIZES])
"""Log odds ratios, symmetric about zero, so that reversing a vector flips the goal."""

_ON_BENEFIT = np.concatenate([np.zeros(len(_SIZES)), _STAKES])
_MIXTURES = np.stack([_ON_BENEFIT, _ON_BENEFIT[::-1]])
_LARGEST = 1e300
_ROUNDING = 1e-6
# Just over 2, which four tasks that lean one way would reach by luck one time in sixteen.
_Z_BY_TASK = 2.02
_LARGEST_LOG = np.full_like(THETAS, 700.0)
_NUMERIC_MIN_ARM = 10
# Pays for the normal approximation; without it, skewed metrics gave 10% false proofs.
_NUMERIC_PENALTY = math.log(3)


def e_values(
    sums: Sums, log_ratios: Vector | None, by_task: ByTask | None = None
) -> tuple[float, float]:
    """The evidence for benefit and for harm. A numeric metric has no log ratios of its own."""
    if log_ratios is None:
        if sums.smaller_arm < _NUMERIC_MIN_ARM or not sums.has_spread:
            return 1.0, 1.0
        log_ratios, by_task = _numeric_log_ratios(sums), None  # its sums count each task once
    benefit, harm = _MIXTURES.dot(np.exp(np.minimum(log_ratios, _LARGEST_LOG))).tolist()
    if by_task is not None and not by_task.is_empty:
        variance = sums.variance + by_task.variance
        z = (sums.score + by_task.score) / math.sqrt(variance) if variance > _ROUNDING else 0.0
        benefit, harm = min(benefit, _ceiling(z)), min(harm, _ceiling(-z))
    return benefit if benefit < _LARGEST else _LARGEST, harm if harm < _LARGEST else _LARGEST


def _ceiling(z: float) -> float:
    """The most that repeats may claim, given how far the tasks themselves agree.

    An agent that always does the same wins the same accidental bet on every repeat of a task.
    """
    return PROOF * math.exp(min((max(z, 0) ** 2 - _Z_BY_TASK**2) / 2, 600))


def _numeric_log_ratios(sums: Sums) -> Vector:
    z = sums.z
    tail = max(float(stdtr(sums.smaller_arm - 1, -abs(z))), 1 / _LARGEST)
    normal_score = math.copysign(float(ndtri(tail)), z)
    shifts = THETAS * (math.sqrt(sums.weight) / 2)
    ratios: Vector = shifts * (normal_score - shifts / 2) - _NUMERIC_PENALTY
    return ratios
