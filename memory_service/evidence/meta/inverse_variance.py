"""The common-effect and random-effects models."""

import math
from dataclasses import dataclass

import numpy as np

from .estimates import Estimate, Floats, critical_value, interval
from .reml import reml_tau2, weight_beyond_the_mean
from .terms import Terms

# Relative to the spread of the data. It keeps a squared weight finite.
_LEAST_VARIANCE = 1e-120


@dataclass(slots=True)
class RandomEffects(Estimate):
    """REML with the Knapp-Hartung factor floored at 1, and t intervals on k − 1 degrees of freedom.

    The prediction interval is for the true effect in a new trial. `i2` is a fraction:
    τ² / (τ² + the typical within-trial variance).
    """

    tau2: float
    i2: float
    q: float
    prediction_low: float
    prediction_high: float


def precision_shares(variance: Floats) -> Floats:
    relative = variance.min() / variance
    return np.asarray(relative / relative.sum())


def common_effect(terms: Terms) -> Estimate | None:
    if not terms.variance.all():
        return None
    shares = precision_shares(terms.variance)
    best = shares.argmax()
    mean = (shares * terms.adjusted_effect).sum()
    return Estimate(*interval(float(mean), float(shares[best] * terms.variance[best])))


def random_effects(terms: Terms) -> RandomEffects | None:
    dof = len(terms.variance) - 1
    if dof < 1 or not terms.variance.all():
        return None
    best = int(terms.variance.argmin())
    origin = float(terms.adjusted_effect[best])
    unit = float(max(np.ptp(terms.adjusted_effect), math.sqrt(terms.variance.max())))
    effect = np.roll(terms.adjusted_effect - origin, -best) / unit
    variance = np.maximum(np.roll(terms.variance, -best) / unit**2, _LEAST_VARIANCE)

    tau2 = reml_tau2(effect, variance)
    weights = 1 / (variance + tau2)
    mean, misfit = _fit(effect, weights)
    mean_variance = max(1, misfit / dof) / float(weights.sum())
    estimate = origin + unit * mean
    reach = critical_value(dof) * unit * math.sqrt(mean_variance + tau2)
    typical_variance = dof / float(weight_beyond_the_mean(1 / variance))
    return RandomEffects(
        *interval(estimate, mean_variance * unit**2, dof),
        tau2=tau2 * unit**2,
        i2=tau2 / (tau2 + typical_variance),
        q=_fit(effect, 1 / variance)[1],
        prediction_low=estimate - reach,
        prediction_high=estimate + reach,
    )


def _fit(effect: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted mean, and the weighted sum of squares about it."""
    mean = (weights * effect).sum() / weights.sum()
    return float(mean), float((weights * (effect - mean) ** 2).sum())
