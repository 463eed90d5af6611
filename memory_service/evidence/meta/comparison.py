"""Whether a lesson's effect differs between two models."""

import math
from dataclasses import dataclass

from memory_service.evidence.meta.estimates import Estimate, interval, two_sided_p
from memory_service.evidence.meta.size_weighted import size_weighted
from memory_service.evidence.meta.terms import terms_of
from memory_service.evidence.meta.trials import Trials


@dataclass(frozen=True, slots=True)
class Difference(Estimate):
    p: float | None


def difference(first: Trials, second: Trials) -> Difference | None:
    """The first's size-weighted effect minus the second's, or None if either has no trials.

    Trials that differ among themselves widen the interval (with Welch's degrees of freedom), so
    that an uneven lesson is not mistaken for one that depends on the model.
    """
    sides = [trials[trials.has_both_arms] for trials in (first, second)]
    if not all(map(len, sides)):
        return None
    effects, variances, dofs = zip(*map(_side, sides), strict=True)
    estimate = effects[0] - effects[1]
    variance = sum(variances) if all(variances) else 0.0
    doubt = sum(
        (v / variance) ** 2 / dof for v, dof in zip(variances, dofs, strict=True) if variance
    )
    dof = 1 / doubt if doubt > 1e-12 else math.inf
    return Difference(*interval(estimate, variance, dof), p=two_sided_p(estimate, variance, dof))


def _side(trials: Trials) -> tuple[float, float, float]:
    """The effect, its variance, and the degrees of freedom of that variance."""
    terms = terms_of(trials)
    pooled = size_weighted(terms)
    effect = float(pooled.effect[0])
    shares = terms.weight / pooled.weight[0]
    # With no events at all Sato's variance is 0, while the zero-cell correction still gives one.
    within = float(pooled.variance[0] or (shares**2 * terms.variance).sum())
    if shares.max() > 1 - 1e-9:
        return effect, within, math.inf
    # The sandwich estimate, corrected for each trial's pull on the mean (HC2).
    between = float(((shares * (terms.effect - effect)) ** 2 / (1 - shares)).sum())
    if between <= within:
        return effect, within, math.inf
    return effect, between, max(1.0, 1 / float((shares**2).sum()) - 1)
