"""Evidence as sums for each label, in a form in which trials and episodes add up."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

import numpy as np

from .estimates import Floats, or_none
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
