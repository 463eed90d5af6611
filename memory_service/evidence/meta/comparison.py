"""The effect in some evidence, and whether it differs between two models."""

import numpy as np

from .estimates import Floats, Interval, intervals, p_values
from .totals import Totals


def effects(totals: Totals, bound: float = np.inf) -> list[Interval]:
    """For each label. Weighting by chances can take an early estimate past a rate's `bound`."""
    weight = np.where(totals.weight > 0, totals.weight, np.nan)
    dof = _degrees_of_freedom(totals.variance, totals.doubt)
    return intervals(totals.score / weight, totals.variance / weight**2, dof, bound)


def contrasts(first: Totals, second: Totals) -> list[tuple[Interval, float | None]]:
    """Label by label, the first's size-weighted effect minus the second's, with its p-value.

    Both need some weight. Trials that differ among themselves widen the interval (with Welch's
    degrees of freedom), so that an uneven lesson is not taken for one that depends on the model.
    """
    estimate = first.score / first.weight - second.score / second.weight
    one, other = (side.wide_variance / side.weight**2 for side in (first, second))
    variance = np.where((one > 0) & (other > 0), one + other, 0)
    doubt = first.wide_doubt / first.weight**4 + second.wide_doubt / second.weight**4
    dof = _degrees_of_freedom(variance, doubt)
    return list(
        zip(intervals(estimate, variance, dof), p_values(estimate, variance, dof), strict=True)
    )


def _degrees_of_freedom(variance: Floats, doubt: Floats) -> Floats:
    """Satterthwaite's."""
    squared, dof = variance * variance, np.full(len(doubt), np.inf)
    np.divide(squared, doubt, out=dof, where=doubt > 1e-12 * squared)
    return dof
