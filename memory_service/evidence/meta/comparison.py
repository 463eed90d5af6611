"""The effect in some evidence, and whether it differs between two models."""

from dataclasses import dataclass

from memory_service.evidence.meta.estimates import Estimate, interval, two_sided_p
from memory_service.evidence.meta.totals import Total, degrees_of_freedom


@dataclass(frozen=True, slots=True)
class Difference(Estimate):
    p: float | None


def effect_of(total: Total) -> Estimate | None:
    if not total.weight:
        return None
    dof = degrees_of_freedom(total.variance, total.doubt)
    return Estimate(*interval(total.score / total.weight, total.variance / total.weight**2, dof))


def contrast(first: Total, second: Total) -> Difference | None:
    """The first's size-weighted effect minus the second's, or None if either has no evidence.

    Trials that differ among themselves widen the interval (with Welch's degrees of freedom), so
    that an uneven lesson is not mistaken for one that depends on the model.
    """
    if not (first.weight and second.weight):
        return None
    estimate = first.score / first.weight - second.score / second.weight
    variances = [side.wide_variance / side.weight**2 for side in (first, second)]
    variance = sum(variances) if all(variances) else 0.0
    doubt = sum(side.wide_doubt / side.weight**4 for side in (first, second))
    dof = degrees_of_freedom(variance, doubt)
    return Difference(*interval(estimate, variance, dof), p=two_sided_p(estimate, variance, dof))
