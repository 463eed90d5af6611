"""Trials pooled by a label: for breakdowns, and for the analysis clustered by agent."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import compress

import numpy as np

from memory_service.evidence.meta.estimates import Estimate, Floats, interval, two_sided_p
from memory_service.evidence.meta.size_weighted import Codes, size_weighted
from memory_service.evidence.meta.terms import Terms, terms_of
from memory_service.evidence.meta.totals import Totals
from memory_service.evidence.meta.trials import Trials


@dataclass(frozen=True, slots=True)
class Subgroup(Estimate):
    """The size-weighted effect of the trials with one label. For yes/no, `p` is the CMH test's."""

    label: Hashable
    p: float | None
    trials: int
    treated: int
    control: int
    treated_mean: float
    control_mean: float
    share: float


@dataclass(frozen=True, slots=True)
class Clustered(Estimate):
    """A t interval over the agents' own effects, in which each agent counts once."""

    p: float | None
    agents: int
    positive: int
    negative: int
    heaviest: Hashable
    heaviest_share: float


def breakdown(trials: Trials, labels: Sequence[Hashable]) -> list[Subgroup]:
    """One subgroup for each label, in order of first appearance."""
    names, codes = number_labels(trials, labels)
    if not names:
        return []
    trials = trials[trials.has_both_arms]
    pooled = size_weighted(terms_of(trials), codes)
    columns = (
        pooled.effect,
        pooled.variance,
        pooled.null_variance,
        np.bincount(codes),
        np.bincount(codes, trials.treated_total).astype(int),
        np.bincount(codes, trials.control_total).astype(int),
        pooled.treated_mean,
        pooled.control_mean,
        pooled.weight / pooled.weight.sum(),
    )
    rows = zip(names, *(column.tolist() for column in columns), strict=True)
    return [
        Subgroup(*interval(effect, variance), name, two_sided_p(effect, null_variance), *rest)
        for name, effect, variance, null_variance, *rest in rows
    ]


def number_labels(trials: Trials, labels: Sequence[Hashable]) -> tuple[list[Hashable], Codes]:
    """The distinct labels of the trials that have both arms, and each such trial's among them."""
    if len(labels) != len(trials):
        raise ValueError(f"There are {len(labels)} labels for {len(trials)} trials.")
    numbers: dict[Hashable, int] = {}
    kept = compress(labels, trials.has_both_arms.tolist())
    codes = [numbers.setdefault(label, len(numbers)) for label in kept]
    return list(numbers), np.array(codes, dtype=np.intp)


def clustered(terms: Terms, agents: list[Hashable], codes: Codes) -> Clustered | None:
    pooled = size_weighted(terms, codes)
    size = np.maximum(np.abs(pooled.treated_mean), np.abs(pooled.control_mean))
    return _across(agents, pooled.effect, pooled.weight, size)


def clustered_totals(totals: Totals, agents: list[Hashable]) -> Clustered | None:
    """The same, for each agent's trials and episodes together."""
    known = totals.weight > 0
    effect = totals.score[known] / totals.weight[known]
    return _across(list(compress(agents, known)), effect, totals.weight[known], np.abs(effect))


def _across(
    agents: list[Hashable], effect: Floats, weight: Floats, size: Floats
) -> Clustered | None:
    count = len(agents)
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
        heaviest=agents[weight.argmax()],
        heaviest_share=float(weight.max() / weight.sum()),
    )
