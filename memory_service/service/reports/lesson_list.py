"""Lessons sorted by what to do with them. No function here judges more than a few pages of them."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, get_args

from lessonledger.wire.common import Action
from lessonledger.wire.decisions import Basis
from memory_service.evidence import gate
from memory_service.evidence.effect import Interval, interval
from memory_service.evidence.gate import Case, Judgement
from memory_service.evidence.pool import Pool
from memory_service.ledger.facts import seq_of
from memory_service.views import overview
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..decisions.decider import Decider
from .beliefs import believed_effects, loaded, on


class Line(NamedTuple):
    """One lesson on one model, as the gate has it."""

    lesson: LessonRecord
    judgement: Judgement
    case: Case
    effect: Interval
    """While nothing is proven its estimate is shrunken, since extreme ones are mostly luck."""
    measured: float | None
    """The estimate before it was shrunken."""
    awaits_approval: bool

    @property
    def action(self) -> Action:
        return self.judgement.action

    @property
    def basis(self) -> Basis | None:
        return self.judgement.basis

    @property
    def pool(self) -> Pool:
        return self.case.pool

    @property
    def is_harmful_pin(self) -> bool:
        return is_harmful_pin(self.case)


def is_harmful_pin(case: Case) -> bool:
    return case.pinned and (case.pool.harms or case.harmed_guardrail is not None)


def lines_of(decider: Decider, wordings: Iterable[str]) -> list[Line]:
    records = loaded(decider, wordings)
    cases = [decider.case(record) for record in records]
    gate.weigh_beliefs([case for case in cases if case.pool.own.sums.has_enough])
    believed = believed_effects(decider, [(record, None) for record in records])
    lines = []
    for record, case, (_, _, shrunken) in zip(records, cases, believed, strict=True):
        judgement, pool = decider.judge(record), case.pool
        effect = interval(pool.own, decrease=decider.metric.goal == "decrease")
        measured = effect.estimate
        is_settled = pool.helps or pool.harms or judgement.action == "inert"
        if effect.estimate is not None and not is_settled:
            effect = effect._replace(estimate=sorted((0.0, shrunken, effect.estimate))[1])
        awaits_approval = decider.rulings.awaits_approval(record)
        lines.append(Line(record, judgement, case, effect, measured, awaits_approval))
    return lines


def counts(decider: Decider) -> tuple[dict[Action, int], int]:
    """How many lessons have each action, and how many of those under test have no evidence."""
    views, rulings = decider.views, decider.rulings
    found = dict.fromkeys(get_args(Action), 0) | views.decisions.counts(*on(decider))
    for action in ("act", "avoid"):
        found[action] += len(overview.untested(views.log, on(decider), _ruled(decider, action)))
    untried = overview.count_wordings(views.log) - len(rulings.merged_into) - sum(found.values())
    found["trial"] += untried
    return found, untried


def with_action(decider: Decider, action: Action) -> list[str]:
    """Of a decided action: strongest evidence first, then those that a person ruled on."""
    found = overview.decided(decider.views.log, on(decider), action)
    ruled = _ruled(decider, action)
    by_evidence = sorted(found.keys() - ruled, key=lambda id: (-(found[id] or 0), -seq_of(id)))
    return [*by_evidence, *sorted(ruled, key=lambda id: (-ruled[id], seq_of(id)))]


def page_of_lessons(
    decider: Decider, action: Action | None, cursor: int, size: int
) -> tuple[list[str], int | None]:
    """A page, which is full unless it is the last, and the cursor of the next."""
    if action not in (None, "trial"):
        ids = with_action(decider, action)
        return ids[cursor : cursor + size], cursor + size if len(ids) > cursor + size else None
    others = {
        id for each in ("act", "avoid", "inert") if action for id in with_action(decider, each)
    }
    ids = list(islice((id for id in newest(decider.views, cursor) if id not in others), size + 1))
    return ids[:size], seq_of(ids[size - 1]) if len(ids) > size else None


def newest(views: Views, before: int | None = None) -> Iterator[str]:
    """Without the wordings that were merged into others."""
    merged = views.rulings.merged_into
    return (id for id in overview.newest_wordings(views.log, before) if id not in merged)


def by_effect(lines: Sequence[Line], decider: Decider) -> list[str]:
    """Best first, and those with no estimate last."""
    sign = 1 if decider.metric.goal == "decrease" else -1
    ranked = sorted(
        lines, key=lambda x: (x.effect.estimate is None, sign * (x.effect.estimate or 0))
    )
    return [line.lesson.id for line in ranked]


def _ruled(decider: Decider, action: str) -> dict[str, int]:
    pinned, archived = decider.rulings.pinned, decider.rulings.archived
    if action == "avoid":
        return {id: seq for id, seq in archived.items() if id not in pinned}
    return pinned if action == "act" else {}
