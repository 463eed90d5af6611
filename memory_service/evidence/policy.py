"""Which lessons a task is given: predict its outcome, believe, and choose.

The service and the benchmarks both drive this. It may be any policy at all, since every forecast
and every chance is logged before the coins are flipped, and the proofs hold whatever they are.
"""

import hashlib
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from . import posterior
from .gate import CONFIDENT, Action, Case, Judgement, trades_failures
from .gaussian_process import Kernel
from .pool import Pool
from .profile import Segment
from .segments import TOPIC
from .targets import ODDS_OF_A_DOUBT, Factors

PROVEN_CHANCE = 0.95
"""What is held back from a proven lesson is what lets it be retired."""

_HARDLY_EVER, _RARELY, _EVEN = 0.01, 0.05, 0.5
_INCUMBENT_FLOOR = 0.7
_AFTER_RETEST = {"act": 0.8, "avoid": 0.1}
_BELIEF_DESPITE_HARM = 0.6
_TO_TEST_TARGET, _TO_RULE_OUT_TRADE, _TOLD_BY_FAILURES = 0.4, 0.65, 5
_RUIN, _TO_PROVE_HARM = -0.35, 0.15
# Keeps the control arm alive at first, without which no proof comes.
EARLY_CEILING, _EARLY_WEIGHT = 0.8, 20
_EARLY_WEIGHT_OF_INCUMBENT = 100
"""An incumbent is followed anyway, so all that testing it can win is a verdict."""

# What a lesson's room in the prompt costs, in log-odds: ranked, unranked, and more if it is idle.
_ROOM, _UNRANKED_ROOM, _IDLE_ROOM = 0.04, 0.002, 0.025
_BOLDNESS, _CAUTION = 2.0, 0.15
# Each coin costs a write, so long shots do not fill all the places that are left.
_FREE_PLACES, _WORTH_A_COIN = 10, 0.3
_SURE, _STANDING_PRIORITY, _URGENT_PRIORITY = 0.86, 0.5, 1e9


class Prospect(NamedTuple):
    """A lesson that could be given, and all that bears on it for this task."""

    case: Case
    judgement: Judgement
    segments: Sequence[Segment] = ()
    nearness: float | None = None
    incumbent: bool = False
    before_retest: Action | None = None
    inherited: Pool | None = None
    precedents: Factors = Factors()

    @property
    def query(self) -> posterior.Query:
        pool, family = self.case.pool, self.case.kin.name
        # A failure's words may call for a lesson, but cannot outweigh a proof that it harms.
        precedents = Factors() if self.judgement.action == "avoid" else self.precedents
        return posterior.Query(
            pool, self.segments, self.nearness, family, self.inherited, precedents
        )

    @property
    def is_narrowed(self) -> bool:
        """Whether what it inherits tells where it helps, and not just whether."""
        return bool(self.segments and self.inherited and self.inherited.profile.partitions)

    @property
    def is_urgent(self) -> bool:
        """It was proven, but may have stopped working."""
        return self.case.pool.is_being_rechecked


def believe(
    prospects: Sequence[Prospect],
    *,
    numeric: bool,
    proven_chance: float = PROVEN_CHANCE,
    kernel: Kernel | None = None,
) -> list[float]:
    """How often each lesson should be given on a task like this."""
    queries = [each.query for each in prospects]
    beliefs = posterior.believe(queries, numeric=numeric, kernel=kernel, mix=posterior.HOPEFUL_MIX)
    room = np.array([_room(each) for each in prospects])
    cost = beliefs.harm + room + _IDLE_ROOM * (1 - beliefs.helps - beliefs.harms) ** 3
    wished = expit(_BOLDNESS * np.log(beliefs.benefit / cost + 1e-9) - _CAUTION)
    numbers = np.column_stack([wished, beliefs.helps, beliefs.harms]).tolist()
    return [
        _within_rules(prospect, wish, helps, harms, proven_chance)
        for prospect, (wish, helps, harms) in zip(prospects, numbers, strict=True)
    ]


def _room(prospect: Prospect) -> float:
    """Lessons against failures are written by the dozen, so idle ones must not pile up."""
    if prospect.nearness is not None:
        return _ROOM
    return _UNRANKED_ROOM if prospect.case.pool.failures.target is None else _ROOM / 2


def _within_rules(
    prospect: Prospect, wish: float, helps: float, harms: float, proven_chance: float
) -> float:
    case, judgement = prospect.case, prospect.judgement
    sums = case.pool.own.sums
    if judgement.action == "avoid":
        is_on_average = judgement.basis == "own" and not judgement.is_local
        spared = is_on_average and prospect.segments and helps >= _BELIEF_DESPITE_HARM
        return min(wish, EARLY_CEILING) if spared else 0.0
    is_proven = judgement.action == "act" and judgement.basis == "own"
    # Trials do not say on which tasks it helped, so their proof holds until episodes object.
    rests_on_trials = 2 * case.pool.episodes < sums.tasks and harms < _EVEN
    if case.harmed_guardrail is not None:
        chance = _RARELY
    elif prospect.is_urgent:
        return _EVEN
    elif is_proven and (wish >= _EVEN or judgement.is_local or rests_on_trials):
        chance = proven_chance
    elif prospect.before_retest == "avoid" and not sums.has_enough:
        chance = _AFTER_RETEST["avoid"]
    elif prospect.before_retest == "act" and not sums.has_enough and not prospect.is_narrowed:
        chance = _AFTER_RETEST["act"]
    elif wish < _EVEN:
        chance = max(wish, _floor(prospect, harms))
    else:
        chance = min(wish, _ceiling(prospect, wish))
    return max(min(chance, proven_chance), _INCUMBENT_FLOOR if prospect.incumbent else 0.0)


def _floor(prospect: Prospect, harms: float) -> float:
    pool, nearness = prospect.case.pool, prospect.nearness
    is_by_topic = any(name == TOPIC for name, _ in prospect.segments)
    if pool.failures.is_hopeful and harms < CONFIDENT and nearness is None and not is_by_topic:
        return _TO_TEST_TARGET
    # Where tasks have topics, the failures there say whether its target is worth more than this.
    if pool.failures.is_hopeful and harms < _EVEN and (nearness is None or nearness > _EVEN):
        return _RARELY
    # A large harm to all tasks takes few more to prove, and is then never given again.
    sums = pool.own.sums
    is_ruinous = nearness is None and sums.z < -1 and sums.benefit < _RUIN * sums.sd
    return _TO_PROVE_HARM if is_ruinous else _HARDLY_EVER


def _ceiling(prospect: Prospect, wish: float) -> float:
    pool = prospect.case.pool
    if prospect.judgement.held_back or trades_failures(pool):
        return _EVEN
    if pool.failures.target is not None:
        # A failure that it causes shows only against tasks without it.
        return _TO_RULE_OUT_TRADE if trades_failures(pool, ODDS_OF_A_DOUBT) else EARLY_CEILING
    early = _EARLY_WEIGHT_OF_INCUMBENT if prospect.incumbent else _EARLY_WEIGHT
    if pool.own.sums.weight >= early:
        return 1 - _HARDLY_EVER
    helps, harms = prospect.query.factors if wish > EARLY_CEILING else (1, 1)
    return PROVEN_CHANCE if helps >= _TOLD_BY_FAILURES * max(harms, 1) else EARLY_CEILING


class Draw(NamedTuple):
    chance: float
    given: bool


def choose(
    wishes: dict[str, float],
    limit: int,
    seed: Sequence[str],
    admit: Callable[[str], bool] = lambda _: True,
    *,
    urgent: Sequence[str] = (),
    standing: Sequence[str] = (),
) -> dict[str, Draw]:
    """Settle up to `limit` candidates by priority sampling, and then flip a coin for each.

    A lesson that is seldom a candidate gets a higher chance when it is one, so that it is given as
    often as was wished. `admit` is asked in order of priority, and may refuse for want of room.
    The `standing` lessons are given even when they are not candidates, so their places can wait.
    """
    weights = {id: min(p, _SURE) / (1 - min(p, _SURE)) for id, p in wishes.items() if p > 0}
    weights.update((id, _STANDING_PRIORITY) for id in standing if id in weights)
    # However many undecided lessons compete, they cannot crowd out the sure ones.
    sure = [id for id in weights if wishes[id] > _SURE and id not in standing]
    lead = 3 * (sum(weights.values()) - sum(weights[id] for id in sure)) / max(limit, 1)
    weights.update((id, max(weights[id], lead)) for id in sure)
    weights.update((id, _URGENT_PRIORITY) for id in urgent if id in weights)
    priorities = {id: weight / _uniform(*seed, "place", id) for id, weight in weights.items()}
    chosen: list[str] = []
    threshold = 0.0
    for id in sorted(priorities, key=priorities.__getitem__, reverse=True):
        if len(chosen) == limit or (len(chosen) >= _FREE_PLACES and priorities[id] < _WORTH_A_COIN):
            threshold = priorities[id]
            break
        if admit(id):
            chosen.append(id)
    raised = {id: min(wishes[id] * threshold / weights[id], _EVEN) for id in chosen}
    # Rounded, so that each is logged exactly as it was used.
    chances = {id: round(max(wishes[id], raised[id]), 4) for id in chosen}
    return {id: Draw(chance, flip(chance, *seed, id)) for id, chance in chances.items()}


def flip(chance: float, *seed: str) -> bool:
    """A coin that is a hash of its seed, so that a seeded run repeats."""
    return _uniform(*seed) <= chance


def _uniform(*seed: str) -> float:
    """Above 0, and at most 1."""
    digest = hashlib.blake2b("\0".join(seed).encode(), digest_size=6).digest()
    return (int.from_bytes(digest) + 1) / 2**48
