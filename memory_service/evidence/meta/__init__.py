"""Meta-analysis of trials. Effects are treated minus control, and intervals are 95%.

Every interval and p-value here holds at a sample size fixed in advance; only `e_bh`, which works
on e-values, holds whenever it is read. A result never holds NaN or infinity: what does not apply
is None.
"""

from memory_service.evidence.meta.comparison import Difference, contrast, effect_of
from memory_service.evidence.meta.discovery import e_bh
from memory_service.evidence.meta.episodes import Coins, EpisodeTotals, episode_totals
from memory_service.evidence.meta.estimates import SMALLEST_P, Estimate, format_p, state_p
from memory_service.evidence.meta.forest import ForestRow, forest
from memory_service.evidence.meta.inverse_variance import RandomEffects
from memory_service.evidence.meta.pooling import Pooled, pool
from memory_service.evidence.meta.small_trials import SmallTrials
from memory_service.evidence.meta.split import SplitCheck, check_split, worst_stretch
from memory_service.evidence.meta.subgroups import Clustered, Subgroup, breakdown, clustered_totals
from memory_service.evidence.meta.totals import Total, Totals, trial_totals
from memory_service.evidence.meta.trials import Trials

__all__ = [
    "SMALLEST_P",
    "Clustered",
    "Coins",
    "Difference",
    "EpisodeTotals",
    "Estimate",
    "ForestRow",
    "Pooled",
    "RandomEffects",
    "SmallTrials",
    "SplitCheck",
    "Subgroup",
    "Total",
    "Totals",
    "Trials",
    "breakdown",
    "check_split",
    "clustered_totals",
    "contrast",
    "e_bh",
    "effect_of",
    "episode_totals",
    "forest",
    "format_p",
    "pool",
    "state_p",
    "trial_totals",
    "worst_stretch",
]
