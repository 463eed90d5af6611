"""Each trial's own effect, interval and weights, for a forest plot and its table."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from .estimates import Floats, Z
from .inverse_variance import precision_shares
from .terms import MEANS, arm_variances, by_kind, paired_cells
from .trials import Trials


@dataclass(slots=True)
class ForestRow:
    """`estimate` is as observed, with no correction: 2/2 against 0/2 is 1.

    Weights are fractions of the whole. Those in `weight` average `estimate` to the size-weighted
    effect; the other two average `adjusted` to the common and the random effect.
    """

    index: int
    estimate: float
    low: float | None
    high: float | None
    weight: float
    adjusted: float
    common_weight: float | None
    random_weight: float | None


def forest(trials: Trials, tau2: float | None = None, limit: int | None = None) -> list[ForestRow]:
    """A row for each trial, in order, or for the `limit` heaviest of them.

    `tau2` is that of the pooled random effects, and gives `random_weight`.
    """
    if not len(trials):
        return []
    terms = trials.terms
    shown = np.sort(np.argsort(-terms.weight, kind="stable")[:limit])

    def weights(between: float | None) -> list[float] | list[None]:
        if between is None or not terms.variance.all():
            return [None] * len(shown)
        return list(precision_shares(terms.variance + between)[shown].tolist())

    effect = terms.effect[shown]
    # How far each interval reaches below its effect, and above.
    below, above = by_kind(trials[shown], 2, _newcombe, _welch, _newcombe_paired)
    known = below + above > 0
    bound = np.where(trials.kind[shown] == MEANS, np.inf, 1)
    ends = np.clip([effect - below, effect + above], -bound, bound).astype(object)
    ends[:, ~known] = None
    columns = (
        shown,
        effect,
        *ends,
        terms.weight[shown] / terms.weight.sum(),
        terms.adjusted_effect[shown],
    )
    return list(map(ForestRow, *(c.tolist() for c in columns), weights(0), weights(tau2)))


def _wilson(count: Floats, total: Floats) -> tuple[Floats, Floats]:
    shift = Z**2 * (0.5 - count / total)
    reach = Z * np.sqrt(count * (total - count) / total + Z**2 / 4)
    below, above = (reach - shift) / (total + Z**2), (reach + shift) / (total + Z**2)
    return below * (count > 0), above * (count < total)


def _newcombe(trials: Trials, correlation: Floats | float = 0.0) -> tuple[Floats, Floats]:
    """Method 10 of Newcombe (1998, Statistics in Medicine 17), sound at rates of 0 and 1."""
    treated_below, treated_above = _wilson(trials.treated_value, trials.treated_total)
    control_below, control_above = _wilson(trials.control_value, trials.control_total)

    def combined(one: Floats, other: Floats) -> Floats:
        return np.asarray(np.sqrt((one - other) ** 2 + 2 * (1 - correlation) * one * other))

    return combined(treated_below, control_above), combined(treated_above, control_below)


def _newcombe_paired(trials: Trials) -> tuple[Floats, Floats]:
    b, c, both, neither = paired_cells(trials)
    agreement = both * neither - b * c
    agreement -= np.clip(agreement, 0, trials.treated_total / 2)
    spread = np.sqrt((both + b) * (neither + c) * (both + c) * (neither + b))
    return _newcombe(trials, np.minimum(agreement / np.maximum(spread, 1), 1))


def _welch(trials: Trials) -> tuple[Floats, Floats]:
    treated, control = arm_variances(trials)
    variance = treated + control
    share = treated / np.where(variance > 0, variance, 1)
    dof1, dof0 = np.maximum(trials.treated_total - 1, 1), np.maximum(trials.control_total - 1, 1)
    dof = 1 / (share**2 / dof1 + (1 - share) ** 2 / dof0)
    lone = np.minimum(trials.treated_total, trials.control_total) == 1
    margin = stdtrit(np.where(lone, np.maximum(dof1, dof0), dof), 0.975) * np.sqrt(variance)
    return np.asarray(margin), np.asarray(margin)
