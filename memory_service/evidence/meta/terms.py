"""What each trial brings to each method of pooling."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING

import numpy as np

from .estimates import Floats

if TYPE_CHECKING:
    from .trials import Trials

COUNTS, MEANS, PAIRED = range(3)

# A smaller variance has lost its digits to underflow, and counts as none.
_LEAST_VARIANCE = 1e-250


@dataclass(frozen=True, eq=False)
class Terms:
    binary: bool
    treated_mean: Floats
    control_mean: Floats
    effect: Floats
    # n₁n₀/n: the Mantel-Haenszel weight, which the outcomes cannot influence.
    weight: Floats
    # For inverse-variance weighting, with 0.5 added to each cell of a trial that has an empty one.
    adjusted_effect: Floats
    variance: Floats
    # The variance of weight × effect: under no effect, and under an effect d as d·slope + base.
    null_variance: Floats
    slope: Floats
    base: Floats


def terms_of(trials: "Trials") -> Terms:
    """The terms of trials that all have both arms."""
    n1, n0 = trials.treated_total, trials.control_total
    numeric = trials.kind == MEANS
    treated = trials.treated_value / np.where(numeric, 1, n1)
    control = trials.control_value / np.where(numeric, 1, n0)
    columns = by_kind(trials, 5, _count_terms, _mean_terms, _paired_terms)
    adjusted, variance, null_variance, slope, base = columns
    k = trials.shared_control
    return Terms(
        binary=not numeric.any(),
        treated_mean=treated,
        control_mean=control,
        effect=treated - control,
        weight=n1 * n0 / (n1 + n0) / k,
        adjusted_effect=adjusted,
        variance=variance * k,
        null_variance=null_variance / k,
        slope=slope / k,
        base=base / k,
    )


def by_kind(
    trials: "Trials", width: int, *methods: Callable[["Trials"], tuple[Floats, ...]]
) -> tuple[Floats, ...]:
    """`width` columns, by one method for counts, one for means and one for paired trials."""
    columns = np.empty((width, len(trials)))
    for kind, compute in zip((COUNTS, MEANS, PAIRED), methods, strict=True):
        chosen = trials.kind == kind
        if chosen.all():
            return compute(trials)
        if chosen.any():
            columns[:, chosen] = compute(trials[chosen])
    return tuple(columns)


def _with_halves(*cells: Floats) -> list[Floats]:
    half = 0.5 * (reduce(np.minimum, cells) == 0)
    return [cell + half for cell in cells]


def _count_terms(trials: "Trials") -> tuple[Floats, ...]:
    """`slope` and `base` are P and Q of Sato (1989, Biometrics 45)."""
    a, n1 = trials.treated_value, trials.treated_total
    c, n0 = trials.control_value, trials.control_total
    b, d, n = n1 - a, n0 - c, n1 + n0
    null_variance = n1 * n0 * (a + c) * (b + d) / (n**2 * (n - 1))
    slope = (n1**2 * (c - d) - n0**2 * (a - b)) / (2 * n**2)
    base = (a * d + b * c) / (2 * n)
    a, b, c, d = _with_halves(a, b, c, d)
    variance = a * b / (a + b) ** 3 + c * d / (c + d) ** 3
    return a / (a + b) - c / (c + d), variance, null_variance, slope, base


def paired_cells(trials: "Trials") -> tuple[Floats, Floats, Floats, Floats]:
    """Tasks passed by the treated arm only, the control arm only, both and neither."""
    control_only = trials.control_value - trials.both
    # Shares of tasks are rounded, which may leave this a little below zero.
    neither = np.maximum(trials.treated_total - trials.treated_value - control_only, 0)
    return trials.treated_value - trials.both, control_only, trials.both, neither


def _paired_terms(trials: "Trials") -> tuple[Floats, ...]:
    """Each task is a stratum of one against one, which makes the CMH test McNemar's."""
    b, c, both, neither = paired_cells(trials)
    discordant, slope = (b + c) / 4, (c - b) / 4
    b, c, both, neither = _with_halves(b, c, both, neither)
    n = b + c + both + neither
    variance = ((b + c) * (both + neither) + 4 * b * c) / n**3
    return (b - c) / n, variance, discordant, slope, discordant


def arm_variances(trials: "Trials") -> tuple[Floats, Floats]:
    """The variances of the two means. An arm of one shows no spread, and takes the other's."""
    n1, n0 = trials.treated_total, trials.control_total
    s1, s0 = trials.treated_sd**2 * (n1 > 1), trials.control_sd**2 * (n0 > 1)
    return np.where(n1 > 1, s1, s0) / n1, np.where(n0 > 1, s0, s1) / n0


def _mean_terms(trials: "Trials") -> tuple[Floats, ...]:
    n1, n0 = trials.treated_total, trials.control_total
    weight = n1 * n0 / (n1 + n0)
    variance = np.add(*arm_variances(trials))
    # A trial with no spread would take all the weight, so it is given that of the other trials.
    known = variance > _LEAST_VARIANCE
    typical = np.average((variance * weight)[known], weights=weight[known]) if known.any() else 0
    variance = np.where(known, variance, typical / weight)
    base = weight**2 * variance
    return trials.treated_value - trials.control_value, variance, base, np.zeros_like(base), base
