"""The between-trial variance τ² at the global maximum of the restricted likelihood.

The likelihood can have several peaks, and Fisher scoring can climb the wrong one or circle for
ever. So the slope is scanned across every scale at which it can change sign, each peak is closed
in on within its bracket, and the highest wins.
"""

import math
from collections.abc import Callable

import numpy as np

from .estimates import Floats

_POINTS_PER_E_FOLD = 4
_CELLS_AT_ONCE = 50_000
_TOLERANCE = 1e-11
_MOST_STEPS = 100


def reml_tau2(effect: Floats, variance: Floats) -> float:
    """For two or more trials of about unit scale, the most precise first and its effect at 0."""
    # Above `highest` the slope is negative, and below `lowest` it is nearly straight.
    highest = 1.01 * max(variance.max(), 2 * effect.var(ddof=1))
    lowest = variance[1:].min() / 16
    count = math.ceil(_POINTS_PER_E_FOLD * math.log(highest / lowest)) + 1
    grid = np.append(0, np.exp(np.linspace(math.log(lowest), math.log(highest), count)))
    step = max(1, _CELLS_AT_ONCE // len(effect))
    slopes = np.concatenate(
        [
            _slope(effect, variance, grid[start : start + step])
            for start in range(0, count + 1, step)
        ]
    )

    def slope(tau2: float) -> float:
        return float(_slope(effect, variance, np.array([tau2]))[0])

    peaks = [0.0] if slopes[0] <= 0 else []
    for i in np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0)):
        peaks.append(_root(slope, *grid[i : i + 2].tolist(), *slopes[i : i + 2].tolist()))
    if len(peaks) == 1:
        return peaks[0]
    return max(peaks, key=lambda tau2: _log_likelihood(effect, variance, tau2))


def weight_beyond_the_mean(weights: Floats) -> Floats:
    """Σw − Σw²/Σw along the last axis, without cancelling when the first weight dwarfs the rest."""
    first, others = weights[..., 0], weights[..., 1:]
    rest = others.sum(axis=-1)
    pairs = 2 * first * rest + (rest**2 - np.einsum("...i,...i", others, others))
    return np.asarray(pairs / (first + rest))


def _slope(effect: Floats, variance: Floats, tau2: Floats) -> Floats:
    """The derivative of the likelihood at each τ², divided by a positive number."""
    weights = 1 / (variance + tau2[:, None])
    mean = np.einsum("gi,i->g", weights, effect) / weights.sum(axis=1)
    pulls = effect - mean[:, None]
    pulls *= weights
    return np.asarray(np.einsum("gi,gi->g", pulls, pulls) / weight_beyond_the_mean(weights) - 1)


def _log_likelihood(effect: Floats, variance: Floats, tau2: float) -> float:
    weights = 1 / (variance + tau2)
    residuals = effect - (weights * effect).sum() / weights.sum()
    return float((np.log(weights) - weights * residuals**2).sum() - np.log(weights.sum())) / 2


def _root(
    function: Callable[[float], float],
    other: float,
    latest: float,
    at_other: float,
    at_latest: float,
) -> float:
    """The Illinois method, which never leaves its bracket. scipy.optimize is slow to import."""
    for _ in range(_MOST_STEPS):
        if abs(at_latest) < 1e-14 or abs(latest - other) <= _TOLERANCE * latest:
            break
        guess = (other * at_latest - latest * at_other) / (at_latest - at_other)
        at_guess = function(guess)
        if (at_guess > 0) == (at_latest > 0):
            at_other /= 2
        else:
            other, at_other = latest, at_latest
        latest, at_latest = guess, at_guess
    return float(latest)
