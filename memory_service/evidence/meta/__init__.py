"""Meta-analysis of trials. Effects are treated minus control, and intervals are 95%.

Every interval and p-value here holds at a sample size fixed in advance; only `e_bh`, which works
on e-values, holds whenever it is read. A result never holds NaN or infinity: what does not apply
is None.
"""

from .discovery import e_bh
from .episodes import Coins, EpisodeTotals, episode_totals
from .estimates import SMALLEST_P, Floats, Interval, format_p, state_p
from .forest import forest
from .labels import Codes, Labels
from .pooling import Pooled, pool
from .split import SplitCheck, check_split, worst_stretch
from .subgroups import Clustered, Subgroup, breakdown, clustered_totals
from .totals import Totals, contrasts, effects, trial_totals
from .trials import Trials

__all__ = [
    "SMALLEST_P",
    "Clustered",
    "Codes",
    "Coins",
    "EpisodeTotals",
    "Floats",
    "Interval",
    "Labels",
    "Pooled",
    "SplitCheck",
    "Subgroup",
    "Totals",
    "Trials",
    "breakdown",
    "check_split",
    "clustered_totals",
    "contrasts",
    "e_bh",
    "effects",
    "episode_totals",
    "forest",
    "format_p",
    "pool",
    "state_p",
    "trial_totals",
    "worst_stretch",
]
