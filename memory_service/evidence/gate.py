"""Should I act on this yet? The rule that turns a lesson's evidence into an answer."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

from .alternatives import PROOF
from .family import Family
from .pieces import from_score
from .pool import Pool
from .tally import Tally
from .targets import ODDS_OF_A_TRADE

Action = Literal["act", "trial", "avoid", "inert"]
Basis = Literal["own", "target", "family", "recent", "pinned", "archived"]

CONFIDENT = 0.8
_ONLY_SOMEWHERE = 1.0
NEGLIGIBLE = 0.08
"""In outcome sds: 4 points at a 50% rate."""


@dataclass
class Kin:
    """A lesson's family, fetched only if an answer turns on it."""

    name: str | None
    fetch: Callable[[], Family]
    fetch_best: Callable[[], Pool]

    @cached_property
    def family(self) -> Family:
        return self.fetch()

    @cached_property
    def proven(self) -> bool:
        if self.name is None or not self.family.can_be_proven:
            return False
        return self.family.is_proven_without(self.fetch_best())

    @cached_property
    def loud_agent(self) -> str | None:
        tally = self.family.tally
        return None if tally is None else tally.loud_agent(as_proof=True)


@dataclass
class Case:
    """All that bears on one lesson, model and metric."""

    pool: Pool
    kin: Kin
    pinned: bool = False
    archived: bool = False
    harmed_guardrail: str | None = None

    @cached_property
    def belief(self) -> float:
        return _beliefs([self])[0]


class Judgement(NamedTuple):
    action: Action
    basis: Basis | None = None
    loud_agent: str | None = None
    """Set when this agent's results alone would have opened the gate."""
    guardrail: str | None = None
    """Set when harm on this metric keeps the gate shut."""
    overdue: bool = False
    """Set when outcomes that are still overdue could undo the benefit."""
    is_local: bool = False
    """Set when it rests on a proof about a part of the tasks."""
    is_doubted: bool = False
    """Set when it helps on average, but is believed to harm on the tasks that were asked about."""

    @property
    def held_back(self) -> bool:
        return self.loud_agent is not None or self.guardrail is not None or self.overdue


_UNDECIDED = Judgement("trial")


def judge(case: Case, *, strict: bool = False) -> Judgement:
    """The first rule that applies. `strict` turns off the bets on a target and on a family."""
    pool = case.pool
    if case.pinned:
        return Judgement("act", "pinned")
    if case.archived:
        return Judgement("avoid", "archived")
    if pool.harms:
        return Judgement("avoid", "own")
    if pool.helps:
        return _guarded_proof(case, pool.own, PROOF)
    if pool.retired_at is not None:
        return Judgement("avoid", "recent")
    if not pool.own.sums.has_enough:
        return _UNDECIDED
    if not strict and _may_follow_target(pool):
        return _guarded_bet("target", case, pool.failures.reporters.loud_agent(as_proof=True))
    if not strict and _may_follow_family(pool) and case.kin.proven and case.belief >= CONFIDENT:
        return _guarded_bet("family", case, case.kin.loud_agent)
    if is_negligible(pool.own) and not pool.reruns and case.belief < CONFIDENT:
        return Judgement("inert", "own")
    return _UNDECIDED


def judge_part(case: Case, overall: Judgement, part: Tally, bar: float) -> Judgement | None:
    """The answer on a part of the tasks, or None where the overall answer stands."""
    retired = case.pool.retired_at is not None and not case.pool.helps
    if case.pinned or case.archived or retired:
        return None
    e_benefit, e_harm = case.pool.e_values(part)
    if e_harm >= bar:
        return Judgement("avoid", "own", is_local=True)
    if e_benefit >= bar and not overall.held_back:
        return _guarded_proof(case, part, bar)._replace(is_local=True)
    return None


def judge_family(kin: Kin) -> Judgement:
    """A family's own action, by the same tests on its summed pieces."""
    tally = kin.family.tally or Tally()
    if tally.e_values()[1] >= PROOF:
        return Judgement("avoid", "family")
    if kin.proven:
        held = Judgement("trial", loud_agent=kin.loud_agent)
        return held if held.held_back else Judgement("act", "family")
    return Judgement("inert", "family") if is_negligible(tally) else Judgement("trial")


def turns_on_family(pool: Pool, *, in_family: bool) -> bool:
    """Whether evidence on other lessons could change this one's action."""
    if pool.harms or pool.helps or pool.retired_at is not None:
        return False
    return (in_family and _may_follow_family(pool)) or is_negligible(pool.own)


def outlook(pool: Pool, *, in_family: bool) -> str | None:
    """Names all that the action takes from a pool, or is None where a name cannot.

    While the name stays the same, only a correction or the family's fit can change the action.
    """
    if pool.harms:
        return "harms"
    if pool.helps:
        if pool.overdue and not pool.is_secure:
            return None
        return "helps" if pool.own.loud_agent(as_proof=True) is None else "rests on one agent"
    if pool.retired_at is not None:
        return "retired"
    if pool.reruns or pool.failures.prevents_target or (in_family and _may_follow_family(pool)):
        return None
    return "negligible" if is_negligible(pool.own) else "open"


def rank(pool: Pool, *, in_family: bool) -> float | None:
    """A rank, highest first, for the pools that could be `act`; None for all the others."""
    sums = pool.own.sums
    is_a_bet = _may_follow_target(pool) or (in_family and _may_follow_family(pool))
    if pool.harms or not (pool.helps or is_a_bet):
        return _ONLY_SOMEWHERE if pool.has_helped_somewhere else None
    cautious_effect = (sums.z - 1) / math.sqrt(sums.weight)
    return math.tanh(cautious_effect) + 2 * pool.helps


def weigh_beliefs(cases: Sequence[Case]) -> None:
    """Work out many cases' beliefs a family at a time, which is far faster than one by one."""
    relatives: dict[str | None, list[Case]] = {}
    for case in cases:
        relatives.setdefault(case.kin.name, []).append(case)
    for members in relatives.values():
        for case, belief in zip(members, _beliefs(members), strict=True):
            case.belief = belief


def _beliefs(relatives: Sequence[Case]) -> list[float]:
    own = [case.pool.own.sums for case in relatives]
    shares = [case.pool.family_share.sums for case in relatives]
    return relatives[0].kin.family.fit.beliefs(own, shares)


def _guarded_proof(case: Case, proof: Tally, bar: float) -> Judgement:
    pool = case.pool
    at_risk = 0.0 if proof is pool.own and pool.is_secure else pool.score_at_risk
    overdue = at_risk > 0 and proof.e_values(from_score(-at_risk))[0] < bar
    return _guarded("own", case, proof.loud_agent(as_proof=True), overdue)


def _guarded_bet(basis: Basis, case: Case, loud_agent: str | None) -> Judgement:
    own = case.pool.own
    is_overdue = case.pool.score_at_risk**2 > max(own.sums.variance, 0)
    return _guarded(basis, case, loud_agent or own.loud_agent(as_proof=False), is_overdue)


def _guarded(basis: Basis, case: Case, loud_agent: str | None, overdue: bool) -> Judgement:
    held = Judgement("trial", None, loud_agent, case.harmed_guardrail, overdue)
    return held if held.held_back else Judgement("act", basis)


def trades_failures(pool: Pool, odds: float = ODDS_OF_A_TRADE) -> bool:
    """Whether it prevents its target, but other failures seem to take that back."""
    failures, numeric = pool.failures, pool.own.log_ratios is None
    return failures.prevents_target and failures.is_undone(
        pool.own.sums, numeric=numeric, odds=odds
    )


def _may_follow_target(pool: Pool) -> bool:
    return pool.failures.prevents_target and _may_bet_on(pool)


def _may_follow_family(pool: Pool) -> bool:
    return _may_bet_on(pool) and pool.own.sums.z > -1


def _may_bet_on(pool: Pool) -> bool:
    is_contradicted = pool.reruns and any(each.sums.score < 0 for each in pool.reruns.values())
    return pool.own.sums.has_enough and not is_contradicted and not trades_failures(pool)


def is_idle(tally: Tally) -> bool:
    """Whether a harm that matters is ruled out, as well as a benefit."""
    return _is_below_notice(abs(tally.sums.benefit), tally)


def is_negligible(tally: Tally) -> bool:
    return _is_below_notice(tally.sums.benefit, tally)


def _is_below_notice(effect: float, tally: Tally) -> bool:
    sums = tally.sums
    if not (sums.has_enough and sums.has_spread):
        return False
    room = NEGLIGIBLE * tally.unpaired.sd - effect
    return room > 0 and sums.margin < room
