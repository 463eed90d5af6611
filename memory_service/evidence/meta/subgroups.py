"""Trials pooled by a label: for breakdowns, and for the analysis clustered by agent."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .estimates import Estimate, Floats, interval, intervals, p_values, two_sided_p
from .labels import Labels
from .size_weighted import size_weighted
from .totals import Totals
from .trials import Trials


@dataclass(slots=True)
class Subgroup(Estimate):
    """The size-weighted effect of the trials with one label. For yes/no, `p` is the CMH test's."""

    p: float | None
    trials: int
    treated: int
    control: int
    control_mean: float


@dataclass(slots=True)
class Clustered(Estimate):
    """A t interval over the agents' own effects, in which each agent counts once."""

    p: float | None
    agents: int
    positive: int
    negative: int


def breakdown(trials: Trials, labels: Labels[Any]) -> list[Subgroup]:
    """One subgroup for each label."""
    if not labels.names:
        return []
    pooled = size_weighted(trials.terms, labels.codes)
    columns = (
        np.bincount(labels.codes),
        np.bincount(labels.codes, trials.treated_total).astype(int),
        np.bincount(labels.codes, trials.control_total).astype(int),
        pooled.control_mean,
    )
    ends = zip(*intervals(pooled.effect, pooled.variance), strict=True)
    p = p_values(pooled.effect, pooled.null_variance)
    return list(map(Subgroup, *ends, p, *(column.tolist() for column in columns)))


def clustered(trials: Trials, agents: Labels[Any]) -> Clustered | None:
    pooled = size_weighted(trials.terms, agents.codes)
    size = np.maximum(np.abs(pooled.treated_mean), np.abs(pooled.control_mean))
    return _across(pooled.effect, size)


def clustered_totals(totals: Totals) -> Clustered | None:
    """The same, for each agent's trials and episodes together."""
    known = totals.weight > 0
    effect = totals.score[known] / totals.weight[known]
    return _across(effect, np.abs(effect))


def _across(effect: Floats, size: Floats) -> Clustered | None:
    count = len(effect)
    if count < 2:
        return None
    # Two rates that are equal, or two effects, can differ by rounding.
    rounding = 1e-14 * size
    mean = float(effect.mean())
    variance = float(effect.var(ddof=1)) / count if np.ptp(effect) > rounding.max() else 0.0
    return Clustered(
        *interval(mean, variance, count - 1),
        p=two_sided_p(mean, variance, count - 1),
        agents=count,
        positive=int((effect > rounding).sum()),
        negative=int((effect < -rounding).sum()),
    )
