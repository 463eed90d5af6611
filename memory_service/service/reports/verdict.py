"""What the gate says of all the evidence in a group."""

from typing import NamedTuple

from lessonledger.wire.common import Action, parse_where
from lessonledger.wire.decisions import Basis, Segment
from lessonledger.wire.reports import AnyTime, ReportQuery
from memory_service.evidence import gate
from memory_service.evidence.effect import interval
from memory_service.evidence.gate import Judgement, Kin
from memory_service.evidence.reasons import counted
from memory_service.evidence.tally import Tally

from ..decisions.situation import Situation
from .receivers import Receiver

_FAMILY_REASONS = {
    "act": "The family is proven to help, even without its best lesson.",
    "avoid": "The family is proven to do harm.",
    "inert": "Any benefit of the family is too small to matter.",
    "trial": "The family is not proven: that takes five lessons, and a proof without the best one.",
}


class Verdict(NamedTuple):
    action: Action | None
    basis: Basis | None
    reason: str
    any_time: AnyTime | None
    segments: list[Segment] = []


def verdict_of(receiver: Receiver, query: ReportQuery) -> Verdict:
    decider, lessons = receiver.decider, receiver.lessons
    if len(lessons) == 1 and query.family is None:
        decision = decider.decide(lessons[0], Situation(parse_where(query.where)))
        effect, evidence = decision.effect, decision.evidence
        any_time = AnyTime(
            estimate=effect.estimate,
            low=effect.low,
            high=effect.high,
            e_benefit=evidence.e_benefit,
            e_harm=evidence.e_harm,
        )
        return Verdict(
            decision.action, decision.basis, decision.reason, any_time, decision.segments
        )
    family, *others = {lesson.family for lesson in lessons}
    if family is None or others:
        reason = f"These {len(lessons):,} lessons are not one family, so each is decided alone."
        return Verdict(None, None, reason, None)
    kin = decider.kin(family)
    tally, judgement = kin.family.tally or Tally(), gate.judge_family(kin)
    estimate, low, high = interval(tally, decrease=decider.metric.goal == "decrease")
    e_benefit, e_harm = tally.e_values()
    any_time = AnyTime(estimate=estimate, low=low, high=high, e_benefit=e_benefit, e_harm=e_harm)
    reason = _family_reason(kin, judgement, narrowed=bool(query.where))
    return Verdict(judgement.action, judgement.basis, reason, any_time)


def _family_reason(kin: Kin, judgement: Judgement, *, narrowed: bool) -> str:
    conclusion = _FAMILY_REASONS[judgement.action]
    if judgement.loud_agent is not None:
        conclusion = (
            f"It is held back because the benefit rests on one agent, {judgement.loud_agent}."
        )
    reason = f"{kin.name} has evidence on {counted(kin.family.fit.members, 'lesson')}. {conclusion}"
    return reason + " A family is judged on all its evidence, under any conditions." * narrowed
