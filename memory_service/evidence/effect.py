"""The effect as people read it, and how much more evidence a decision would take."""

import math
from typing import NamedTuple

from .alternatives import PROOF
from .gate import NEGLIGIBLE
from .sums import Sums
from .tally import Tally

_TYPICAL_EFFECT = 0.15
# The z² at which a proof usually arrives, and the margin's square times the weight.
_PROOF_Z_SQUARED = {False: 8.0, True: 9.5}
_MARGIN_SQUARED = 7.0


class Interval(NamedTuple):
    estimate: float | None
    low: float | None
    high: float | None


def interval(tally: Tally, *, decrease: bool) -> Interval:
    """Treated minus control in the metric's own units, with its any-time 90% interval."""
    sums = tally.sums
    if sums.weight <= 0 or sums.smaller_arm <= 0:
        return Interval(None, None, None)
    bound = math.inf if tally.log_ratios is None else 1.0

    def shown(benefit: float) -> float:
        # Fractions that should cancel leave some rounding.
        clipped = max(-bound, min(bound, benefit)) if abs(benefit) > 1e-12 * sums.sd else 0.0
        return 0.0 - clipped if decrease else clipped

    if not sums.has_spread:
        return Interval(shown(sums.benefit), None, None)
    worst, best = sums.benefit - sums.margin, sums.benefit + sums.margin
    e_benefit, e_harm = tally.e_values()
    if e_benefit >= PROOF and sums.benefit > 0:
        worst = max(worst, 0.0)
    if e_harm >= PROOF and sums.benefit < 0:
        best = min(best, 0.0)
    return Interval(shown(sums.benefit), *sorted((shown(worst), shown(best))))


def tasks_to_decide(sums: Sums, *, numeric: bool) -> int:
    """Roughly how many more tasks, split evenly, would bring a proof or show no useful effect."""
    # Early estimates are mostly noise, so they are pulled towards a typical effect.
    variance = 1 / (sums.weight + 1 / _TYPICAL_EFFECT**2)
    effect = sums.z * math.sqrt(sums.weight) * variance
    weight = _PROOF_Z_SQUARED[numeric] / (effect * effect + variance)
    if effect < NEGLIGIBLE - 1e-6:
        weight = min(weight, _MARGIN_SQUARED / (NEGLIGIBLE - effect) ** 2)
    tasks = 4 * max(weight - sums.weight, sums.weight / 10, 5)
    return int(float(f"{tasks:.2g}"))
