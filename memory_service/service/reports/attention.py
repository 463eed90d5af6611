"""What needs a person."""

from itertools import takewhile
from typing import NamedTuple

from lessonledger.wire.decisions import Waiting
from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.ledger.log import now
from memory_service.views import duplicates, overview
from memory_service.views.episodes import NOT_YET
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from .. import deliveries
from ..decisions.decider import Decider
from . import lesson_list
from .beliefs import loaded, on

# Agents that work side by side always leave a few outcomes waiting, for a moment.
_MANY_WAITING = 25
_LONG_WAIT = 3_600 * 10**6


class Attention(NamedTuple):
    harmful_pins: list[str]
    held_back: list[str]
    stuck: Waiting | None
    approvals: list[str]
    contradictions: int
    duplicates: int
    undelivered: list[str]


def attention(decider: Decider) -> Attention:
    views, rulings, log = decider.views, decider.rulings, decider.views.log
    pins = loaded(decider, rulings.pinned)
    views.lessons.load(disputed := overview.disputed(log))
    records = [views.lessons[id] for id in disputed]
    proposing = (rulings.root(record.id) for record in records if record.proposed)
    contradictions, alike = _pairs(views, disputed)
    return Attention(
        harmful_pins=[pin.id for pin in pins if lesson_list.is_harmful_pin(decider.case(pin))],
        held_back=[
            lesson.id
            for lesson in loaded(decider, overview.held_back(log, on(decider)))
            if decider.judge(lesson).held_back
        ],
        stuck=_stuck(decider),
        approvals=list(dict.fromkeys([*_unapproved(views), *proposing])),
        contradictions=contradictions,
        duplicates=alike,
        undelivered=deliveries.problems(log.session, log.project),
    )


def _stuck(decider: Decider) -> Waiting | None:
    views, models = decider.views, decider.rulings.model_names(decider.model)
    waiting = views.episodes.waiting(models, decider.metric.name, decider.until)
    if waiting is None or waiting.outcomes >= _MANY_WAITING:
        return waiting
    return waiting if now() - views.log[seq_of(waiting.on)].at > _LONG_WAIT else None


def _unapproved(views: Views) -> list[str]:
    rulings = views.rulings
    if (since := rulings.approval_required) is None:
        return []
    later = takewhile(lambda id: seq_of(id) > since, lesson_list.newest(views))
    return [id for id in later if rulings.awaits_approval(LessonRecord(id, "", seq_of(id)))]


def _pairs(views: Views, disputed: list[str]) -> tuple[int, int]:
    """How many of the pairs that wait for a ruling are contradictions, and how many duplicates."""
    waiting, seqs = duplicates.waiting(views.log, (0, 0), NOT_YET), set(map(seq_of, disputed))
    suspects = [pair for pair in waiting if seqs.intersection(pair)]
    views.lessons.load(lesson_id(seq) for pair in suspects for seq in pair)
    opposed = sum(duplicates.is_contradiction(views.lessons, pair) for pair in suspects)
    return opposed, len(waiting) - opposed
