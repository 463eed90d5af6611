"""Pooling with weights n₁n₀/n: Mantel-Haenszel for yes/no trials, and its like for means."""

from dataclasses import dataclass

import numpy as np

from .estimates import Floats
from .labels import Codes
from .terms import Terms

_ROUNDING = 1e-13


@dataclass(frozen=True, eq=False)
class SizeWeighted:
    """One entry of each array for each group of trials."""

    weight: Floats
    effect: Floats
    variance: Floats
    null_variance: Floats
    treated_mean: Floats
    control_mean: Floats


def size_weighted(terms: Terms, groups: Codes | None = None) -> SizeWeighted:
    """Pool each group, numbered from 0, or else all the trials as one."""

    def total(values: Floats) -> Floats:
        sums = values.sum(keepdims=True) if groups is None else np.bincount(groups, values)
        return sums.astype(float, copy=False)

    weight = total(terms.weight)
    effect = total(terms.weight * terms.effect) / weight
    base = total(terms.base)
    variance = effect * total(terms.slope) + base
    # Where every outcome follows its arm, the two parts cancel but for rounding.
    variance[variance <= _ROUNDING * base] = 0
    return SizeWeighted(
        weight=weight,
        effect=effect,
        variance=variance / weight**2,
        null_variance=total(terms.null_variance) / weight**2,
        # Weighted as the effect is, so that their difference is the effect (no Simpson's paradox).
        treated_mean=total(terms.weight * terms.treated_mean) / weight,
        control_mean=total(terms.weight * terms.control_mean) / weight,
    )
