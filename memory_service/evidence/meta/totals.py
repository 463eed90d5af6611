"""Evidence as sums for each label, in a form in which trials and episodes add up."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from memory_service.evidence.meta.estimates import Floats
from memory_service.evidence.meta.size_weighted import Codes, size_weighted
from memory_service.evidence.meta.terms import terms_of
from memory_service.evidence.meta.trials import Trials


class Total(NamedTuple):
    """The effect is score / weight, and the variances are those of the score.

    `wide_variance` also takes in how far the trials differ among themselves. A doubt is
    Σ variance² / degrees of freedom, from which Satterthwaite's degrees of freedom follow.
    """

    weight: float
    score: float
    variance: float
    doubt: float
    wide_variance: float
    wide_doubt: float
    control_weight: float
    control_sum: float

    @property
    def control_mean(self) -> float | None:
        return self.control_sum / self.control_weight if self.control_weight else None


@dataclass(frozen=True, eq=False)
class Totals:
    """The fields of a `Total`, with an entry for each label."""

    weight: Floats
    score: Floats
    variance: Floats
    doubt: Floats
    wide_variance: Floats
    wide_doubt: Floats
    control_weight: Floats
    control_sum: Floats

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(*map(np.add, vars(self).values(), vars(other).values()))

    def each(self) -> list[Total]:
        return list(map(Total, *(column.tolist() for column in vars(self).values())))


def degrees_of_freedom(variance: float, doubt: float) -> float:
    return variance * variance / doubt if doubt > 1e-12 * variance * variance else math.inf


def trial_totals(trials: Trials, labels: Codes, count: int) -> Totals:
    """For trials that all have both arms, labelled with numbers below `count`."""
    table = np.zeros((len(Total._fields), count))
    if not len(trials):
        return Totals(*table)
    present, codes = np.unique(labels, return_inverse=True)
    terms = terms_of(trials)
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
        np.zeros(len(present)),
        np.maximum(within, between),
        np.where(between > within, between**2 / dof, 0),
        weight,
        pooled.control_mean * weight,
    )
    return Totals(*table)
