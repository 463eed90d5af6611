"""Lessons sorted by what to do with them. No function here reads more than a few pages of them."""

from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple, get_args

from lessonledger.wire.common import Action
from lessonledger.wire.decisions import Basis
from memory_service.evidence import gate
from memory_service.evidence.effect import Interval, interval
from memory_service.evidence.pool import Pool
from memory_service.evidence.sums import Sums
from memory_service.ledger.facts import seq_of
from memory_service.views import overview
from memory_service.views.lessons import LessonRecord
from memory_service.views.mentions import WHOLE_MEMORY
from memory_service.views.project import Views

from ..decisions.decider import Decider

_NEWEST = 200
_STRONGEST = 20


class Line(NamedTuple):
    """One lesson on one model, as the gate has it."""

    lesson: LessonRecord
    action: Action
    basis: Basis | None
    pool: Pool
    decrease: bool
    awaits_approval: bool

    @property
    def effect(self) -> Interval:
        return interval(self.pool.own, decrease=self.decrease)


class Board(NamedTuple):
    lines: dict[Action, list[Line]]
    is_whole: bool
    """False if the project has more lessons than its newest and strongest, which these are."""


class Gain(NamedTuple):
    """With a holdout, what all the lessons did. Without, the mean effect of those to follow."""

    measured: bool
    effect: Interval
    based_on: int
    """How many episodes if it was measured, else how many lessons."""
    action: Action | None = None


def lines_of(decider: Decider, wordings: Iterable[str]) -> list[Line]:
    ids = dict.fromkeys(map(decider.rulings.root, wordings))
    decider.views.lessons.load(ids)
    decider.evidence.load(ids)
    records = [decider.views.lessons[id] for id in ids]
    cases = [decider.case(record) for record in records]
    gate.weigh_beliefs([case for case in cases if case.pool.own.sums.has_enough])
    decrease, waits = decider.metric.goal == "decrease", decider.rulings.awaits_approval
    return [
        Line(record, *decider.judge(record)[:2], case.pool, decrease, waits(record))
        for record, case in zip(records, cases, strict=True)
    ]


def board_of(decider: Decider) -> Board:
    log = decider.views.log
    newest = overview.newest_wordings(log, log.head.seq + 1, _NEWEST + 1)
    notable = [id for action in (True, False) for id in _notable(decider, action, 0, _STRONGEST)]
    lines = lines_of(decider, [*notable, *newest])
    by_action = {action: [x for x in lines if x.action == action] for action in get_args(Action)}
    by_action["trial"].sort(key=lambda line: -max(line.pool.e_benefit, line.pool.e_harm))
    return Board(by_action, len(newest) <= _NEWEST)


def page_of_lines(
    decider: Decider, action: Action | None, cursor: int, size: int
) -> tuple[list[Line], int | None]:
    """One page, and the cursor of the next. Under a filter a page may be short, or empty."""
    if action in ("act", "avoid"):
        ids = _notable(decider, action == "avoid", cursor, size + 1)
        found = [line for line in lines_of(decider, ids[:size]) if line.action == action]
        return found, cursor + size if len(ids) > size else None
    ids, older = page_of_lessons(decider.views, cursor, _NEWEST if action else size)
    found = [line for line in lines_of(decider, ids) if action in (None, line.action)]
    return found[:size], found[size - 1].lesson.seq if len(found) > size else older


def page_of_lessons(views: Views, before: int, size: int) -> tuple[list[str], int | None]:
    """Newest first, without the wordings that were merged into others."""
    ids = overview.newest_wordings(views.log, before or views.log.head.seq + 1, size + 1)
    roots = [id for id in ids[:size] if id not in views.rulings.merged_into]
    return roots, seq_of(ids[size - 1]) if len(ids) > size else None


def gain_of(decider: Decider, followed: Sequence[Line]) -> Gain | None:
    decrease = decider.metric.goal == "decrease"
    whole = LessonRecord(id=WHOLE_MEMORY, text="")
    if (holdout := decider.case(whole).pool).own.sums.smaller_arm:
        effect = interval(holdout.own, decrease=decrease)
        return Gain(True, effect, holdout.episodes, decider.judge(whole).action)
    shares = [line.pool.family_share.sums for line in followed if line.pool.own.sums.weight]
    if not shares:
        return None
    # No interval: these lessons were picked for their results, and one would not allow for that.
    benefit = sum(shares, Sums()).benefit
    return Gain(False, Interval(-benefit if decrease else benefit, None, None), len(shares))


def _notable(decider: Decider, harmful: bool, offset: int, count: int) -> list[str]:
    """Those that a person pinned, or archived; then those that the evidence singles out."""
    ruled = decider.rulings.archived if harmful else decider.rulings.pinned
    first = list(islice(reversed(ruled), offset, offset + count))
    start = max(0, offset - len(ruled))
    places = range(start, start + count - len(first))
    on = (decider.model, decider.metric.name)
    return first + overview.ranked(decider.views.log, on, places, harmful=harmful)
