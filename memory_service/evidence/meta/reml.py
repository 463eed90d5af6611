"""The between-trial variance τ² at the global maximum of the restricted likelihood.

The likelihood can have several peaks, and Fisher scoring can climb the wrong one or circle for
ever. So the slope is scanned across every scale at which it can change sign, each peak is found
within its bracket by Brent's method, and the highest wins.
"""

import math

import numpy as np

from .estimates import Floats

_POINTS_PER_E_FOLD = 4
_CELLS_AT_ONCE = 50_000
_TOLERANCE = 1e-11


def reml_tau2(effect: Floats, variance: Floats) -> float:
    """For two or more trials of about unit scale, the most precise first and its effect at 0."""
    from scipy.optimize import brentq  # slow to import, and only reports need it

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
    # Worked out again, a slope near zero could round to the other sign and break its bracket.
    scanned: dict[float, float] = dict(zip(grid.tolist(), slopes.tolist(), strict=True))

    def slope(tau2: float) -> float:
        if tau2 in scanned:
            return scanned[tau2]
        return float(_slope(effect, variance, np.array([tau2]))[0])

    peaks = [0.0] if slopes[0] <= 0 else []
    for i in np.flatnonzero((slopes[:-1] > 0) & (slopes[1:] <= 0)):
        peaks.append(
            brentq(slope, grid[i], grid[i + 1], xtol=_TOLERANCE**2 * lowest, rtol=_TOLERANCE)
        )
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
