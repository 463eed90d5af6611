"""Evidence as sums in which trials and episodes add up, and the effects that the sums give."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from .estimates import Floats, Interval, intervals, or_none, p_values
from .labels import Codes
from .size_weighted import size_weighted
from .trials import Trials


@dataclass(frozen=True, eq=False)
class Totals:
    """One entry of each array for each label. The effect is score / weight.

    The variances are those of the score, and `wide_variance` also takes in how far the trials
    differ among themselves. A doubt is Σ variance² / degrees of freedom, from which
    Satterthwaite's degrees of freedom follow.
    """

    weight: Floats
    score: Floats
    variance: Floats
    doubt: Floats
    wide_variance: Floats
    wide_doubt: Floats
    control_weight: Floats
    control_sum: Floats

    @classmethod
    def joined(cls, parts: Iterable["Totals"]) -> "Totals":
        """The labels of one after those of another."""
        return cls(*np.hstack([list(vars(part).values()) for part in parts]))

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(np.add, vars(self).values(), vars(other).values()))

    def __getitem__(self, labels: Codes) -> "Totals":
        return Totals(*(column[labels] for column in vars(self).values()))

    def control_means(self) -> list[float | None]:
        weight = self.control_weight
        return or_none(self.control_sum / np.where(weight > 0, weight, np.nan))


def trial_totals(trials: Trials, labels: Codes, count: int) -> Totals:
    """The labels are numbers below `count`."""
    table = np.zeros((len(fields(Totals)), count))
    if not len(trials):
        return Totals(*table)
    present = np.bincount(labels, minlength=count) > 0
    terms, codes = trials.terms, (np.cumsum(present) - 1)[labels]
    pooled = size_weighted(terms, codes)
    weight, share = pooled.weight, terms.weight / pooled.weight[codes]
    variance = pooled.variance * weight**2
    # With no events at all Sato's variance is 0, while the zero-cell correction still gives one.
    within = np.where(variance > 0, variance, np.bincount(codes, terms.weight**2 * terms.variance))
    # The sandwich estimate, corrected for each trial's pull on the mean (HC2).
    misfit = (terms.weight * (terms.effect - pooled.effect[codes])) ** 2
    alone = np.bincount(codes, share > 1 - 1e-9) > 0
    between = np.bincount(codes, misfit / np.maximum(1 - share, 1e-9)) * ~alone
    dof = np.maximum(1, 1 / np.bincount(codes, share**2) - 1)
    table[:, present] = (
        weight,
        pooled.effect * weight,
        variance,
        np.zeros(len(weight)),
        np.maximum(within, between),
        np.where(between > within, between**2 / dof, 0),
        weight,
        pooled.control_mean * weight,
    )
    return Totals(*table)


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
    """By Satterthwaite's approximation."""
    squared, dof = variance * variance, np.full(len(doubt), np.inf)
    np.divide(squared, doubt, out=dof, where=doubt > 1e-12 * squared)
    return dof
