"""How often each lesson is handed out, and the coins that decide each time."""

import hashlib
from statistics import NormalDist

from .gate import Action, Case, Judgement
from .sums import ENOUGH_PER_ARM

PROVEN_CHANCE = 0.95
"""What is held back from a proven lesson is what lets it be retired."""

_RARELY = 0.05
_HARDLY_EVER = 0.01
_INCUMBENT_FLOOR = 0.7
_AFTER_RETEST = {"act": 0.8, "avoid": 0.1}
_WEIGHT_TO_COMMIT = 100
_NORMAL = NormalDist()


def chance(
    case: Case,
    judgement: Judgement,
    *,
    incumbent: bool = False,
    before_retest: Action | None = None,
    proven_chance: float = PROVEN_CHANCE,
) -> float:
    """The chance that a candidate is given. Rounded, so that it is logged exactly as used."""
    if judgement.basis == "pinned":
        return 1.0
    if judgement.action == "avoid":
        return 0.0
    if case.harmed_guardrail is not None:
        result = _RARELY
    elif judgement.action == "inert":
        result = _following_belief(case, _least_chance(proven_chance), _RARELY)
    elif judgement.basis == "own":
        result = proven_chance
    elif before_retest in _AFTER_RETEST and not case.pool.own.sums.has_enough:
        result = _AFTER_RETEST[before_retest]
    else:
        result = _exploring_chance(case, judgement, proven_chance)
    return round(max(result, _INCUMBENT_FLOOR) if incumbent else result, 4)


def _exploring_chance(case: Case, judgement: Judgement, proven_chance: float) -> float:
    sums = case.pool.own.sums
    floor = 0.25 if sums.treated < ENOUGH_PER_ARM else _least_chance(proven_chance)
    if not sums.has_enough or judgement.held_back:
        ceiling = 0.5
    elif sums.weight < _WEIGHT_TO_COMMIT:
        ceiling = 0.8  # keeps the control arm alive, without which no proof comes
    else:
        ceiling = 1 - _HARDLY_EVER
    return _following_belief(case, floor, min(ceiling, proven_chance))


def _least_chance(proven_chance: float) -> float:
    """Whoever holds back less of a proven lesson also spends less on one that looks bad."""
    return min(max(1 - proven_chance, _HARDLY_EVER), _RARELY)


def _following_belief(case: Case, floor: float, ceiling: float) -> float:
    belief = min(max(case.belief, 0.001), 0.999)
    return min(max(_NORMAL.cdf(2 * _NORMAL.inv_cdf(belief)), floor), ceiling)


def flip(chance: float, *seed: str) -> bool:
    """A coin that is a hash of its seed, so that a seeded run repeats."""
    digest = hashlib.blake2b("\0".join(seed).encode(), digest_size=6).digest()
    return int.from_bytes(digest) < chance * 2**48
