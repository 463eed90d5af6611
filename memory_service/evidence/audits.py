"""What only an audit asks: is the new version worse, and what would more runs settle?"""

import math
from collections.abc import Sequence
from typing import Literal

import numpy as np
from scipy.special import ndtr

from .alternatives import Vector
from .effect import Interval, interval
from .tally import Tally

FEWEST_TASKS = 5
"""With fewer, even tasks that all lean one way could well be an accident."""

_EARLY_PROOF = 100.0
_FINAL_LEVEL = 0.04
_MOST_FLIPPED = 200
_FLIPS = 10_000
_Z_OF_90 = 1.645
_LEANING = 1.8
_USUAL_Z, _USUAL_Z_BY_TASK = 3.0, 2.2


def compare(
    tally: Tally, totals: Sequence[float], *, is_final: bool
) -> Literal["act", "avoid"] | None:
    """Whether a new version is better or worse than an old one, given each task's summed gain.

    Unlike a lesson, a comparison is never added to once it ends. So it spends 1% of its errors
    on stopping early, and the other 4% on one test at the end, which needs far fewer runs.
    """
    e_benefit, e_harm = tally.e_values()
    if max(e_benefit, e_harm) >= _EARLY_PROOF:
        return "act" if e_benefit > e_harm else "avoid"
    gains = np.array([total for total in totals if total])
    if is_final and len(gains) and _sign_flip_p(gains) <= _FINAL_LEVEL:
        return "act" if gains.sum() > 0 else "avoid"
    return None


def interval_of_comparison(tally: Tally, proven: str | None, *, decrease: bool) -> Interval:
    """An ordinary 90% interval, which stops at zero on a proven side."""
    sums, sign = tally.sums, -1 if decrease else 1
    estimate = interval(tally, decrease=decrease).estimate
    if not sums.has_spread:
        return Interval(estimate, None, None)
    # As if a pair had differed each way, since a few that all agree do not show that none can.
    unseen = 0 if tally.log_ratios is None else 2 / 4
    margin = _Z_OF_90 * math.sqrt(sums.variance + unseen) / sums.weight
    worst, best = sums.benefit - margin, sums.benefit + margin
    if tally.log_ratios is not None:
        worst, best = max(worst, -1), min(best, 1)
    if proven == "act" and sums.benefit > 0:
        worst = max(worst, 0.0)
    if proven == "avoid" and sums.benefit < 0:
        best = min(best, 0.0)
    return Interval(estimate, *sorted((sign * worst + 0.0, sign * best + 0.0)))


def pairs_to_settle(leans: Sequence[tuple[int, int]], differing: int, pairs: int) -> int | None:
    """Roughly how many more a proof would take, if each task's (wins, losses) went on as they are.

    None if they lean too little for that to mean anything, or on too few tasks.
    """
    nets = [wins - losses for wins, losses in leans]
    if len(nets) < FEWEST_TASKS or (z := abs(sum(nets)) / math.sqrt(differing)) < _LEANING:
        return None
    by_task = abs(sum(nets)) / math.hypot(*nets)
    if by_task < _LEANING * _USUAL_Z_BY_TASK / _USUAL_Z:
        return None
    growth = max((_USUAL_Z / z) ** 2, (_USUAL_Z_BY_TASK / by_task) ** 2, 1.2)
    return max(5, int(float(f"{pairs * (growth - 1):.1g}")))


def findable_effect(pairs: int, tasks: int | None, *, is_comparison: bool) -> float:
    """Roughly the effect on a pass rate that is proven four times in five, on typical tasks."""
    by_pairs = (1.3 if is_comparison else 1.55) / math.sqrt(pairs)
    return min(1.0, max(by_pairs, FEWEST_TASKS / tasks if tasks else 0))


def _sign_flip_p(gains: Vector) -> float:
    """How often the tasks would lean as far this way, if each were as likely to lean the other."""
    lean = abs(float(gains.sum()))
    if len(gains) > _MOST_FLIPPED:
        return float(ndtr(-lean / math.sqrt(gains @ gains)))
    signs = np.random.default_rng(0).integers(0, 2, (_FLIPS, len(gains)), np.int8) * 2 - 1
    return float(np.mean(signs @ np.sort(np.abs(gains)) >= lean * (1 - 1e-9)))
