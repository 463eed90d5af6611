"""Every pooled answer for one group of trials."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .estimates import Estimate, interval, two_sided_p
from .inverse_variance import (
    RandomEffects,
    common_effect,
    random_effects,
)
from .labels import Labels
from .size_weighted import size_weighted
from .small_trials import SmallTrials, small_trials
from .split import SplitCheck, check_split
from .subgroups import Clustered, clustered
from .terms import PAIRED
from .trials import Trials

_GOOD_SIGN = {"increase": 1, "decrease": -1}


@dataclass(slots=True)
class Pooled:
    trials: int = 0
    treated: int = 0
    control: int = 0
    # Weighted by n₁n₀/n, as in the gate. For yes/no trials it is `mantel_haenszel`.
    effect: Estimate | None = None
    treated_mean: float | None = None
    control_mean: float | None = None
    # The better arm under the goal, if the interval of `effect` excludes zero.
    favours: Literal["treated", "control"] | None = None
    mantel_haenszel: Estimate | None = None
    cmh_p: float | None = None
    common_effect: Estimate | None = None
    random_effects: RandomEffects | None = None
    # Whether the intervals above differ on which side of zero they lie, if on either.
    methods_disagree: bool = False
    clustered: Clustered | None = None
    small_trials: SmallTrials | None = None
    split: SplitCheck | None = None


def pool(
    trials: Trials,
    goal: Literal["increase", "decrease"],
    *,
    agents: Labels[Any] | None = None,
    planned_share: ArrayLike | None = None,
) -> Pooled:
    """Pool the trials of one model and metric. `agents` and `planned_share` run beside them."""
    good_sign = _GOOD_SIGN[goal]
    shares = np.where(trials.kind == PAIRED, np.nan, np.array(planned_share, dtype=float))
    split = check_split(trials.treated_total, trials.control_total, shares)
    if not len(trials):
        return Pooled(split=split)

    terms = trials.terms
    sums = size_weighted(terms)
    effect = Estimate(*interval(sums.effect.item(), sums.variance.item()))
    common, random = common_effect(terms), random_effects(terms)
    # Two trials leave random effects one degree of freedom, which disagrees with nearly anything.
    methods = (effect, common, random if len(trials) > 2 else None)
    return Pooled(
        trials=len(trials),
        treated=int(trials.treated_total.sum()),
        control=int(trials.control_total.sum()),
        effect=effect,
        treated_mean=sums.treated_mean.item(),
        control_mean=sums.control_mean.item(),
        favours=None if not effect.sign else "treated" if effect.sign == good_sign else "control",
        mantel_haenszel=effect if terms.binary else None,
        cmh_p=two_sided_p(effect.estimate, sums.null_variance.item()) if terms.binary else None,
        common_effect=common,
        random_effects=random,
        methods_disagree=len({method.sign for method in methods if method and method.se}) > 1,
        clustered=None if agents is None else clustered(trials, agents),
        small_trials=small_trials(terms, random.tau2, good_sign) if random else None,
        split=split,
    )
