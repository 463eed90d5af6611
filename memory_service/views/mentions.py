"""Which events concern which wording, so that a lesson's history is found without a scan."""

import heapq
from collections.abc import Iterable
from itertools import groupby, islice
from typing import Any

from sqlalchemy import ScalarSelect, Table, bindparam, insert, select

from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log
from memory_service.ledger.sql import Statement, matching
from memory_service.ledger.tables import events

from .tables import mentions

WHOLE_MEMORY = "memory"
"""Stands where a lesson's id would, for the coin that withholds all lessons at once."""

FILES = "files"
"""Stands where a lesson's id would, for the imports of rule files."""

_ADD = Statement(insert(mentions))
_AFTER = Statement(
    select(mentions.c.seq)
    .where(*matching(mentions, "project", "lesson"), mentions.c.seq > bindparam("after"))
    .order_by(mentions.c.seq)
    .limit(bindparam("limit"))
)


def event_column(index: Table, name: str) -> ScalarSelect[Any]:
    """A column of the event that a row points to. Unlike a join, it leaves a planner no choice."""
    same_event = (events.c.project == index.c.project, events.c.seq == index.c.seq)
    return select(events.c[name]).where(*same_event).scalar_subquery()


def named_by(log: Log, event: Event) -> set[str]:
    """The wordings whose history an event belongs to."""
    match fact := event.fact:
        case facts.TrialRun() | facts.VerdictGiven() | facts.LessonWritten():
            return {fact.wording or fact.lesson}
        case facts.FileImported():
            return {FILES}
        case facts.EpisodeOpened():
            whole = [WHOLE_MEMORY] if fact.holdout else []
            return {*whole, *(candidate.lesson for candidate in fact.candidates)}
        case facts.OutcomeReported() | facts.EpisodeExpired() | facts.EpisodeDiscarded():
            return named_by(log, log[facts.seq_of(fact.episode)])
        case facts.Retracted():
            while isinstance(event.fact, facts.Retracted):
                event = log[event.fact.target]
            return named_by(log, event)
        case facts.Quarantined():
            return set(fact.lessons)
    names = (getattr(fact, field, None) for field in ("lesson", "into", "other", "by"))
    return set() if isinstance(fact, facts.Aliased) else {name for name in names if name}


def add(log: Log, event: Event) -> None:
    # An episode's outcome is found through its episode, which saves a row for each candidate.
    if not isinstance(event.fact, facts.Closing):
        for lesson in named_by(log, event):
            log.session.add(_ADD, (log.project, lesson, event.seq))


def seqs(log: Log, wordings: Iterable[str], after: int, limit: int) -> list[int]:
    """The first events after `after` that name any of the wordings."""
    each = [
        log.session.rows(_AFTER, project=log.project, lesson=wording, after=after, limit=limit)
        for wording in wordings
    ]
    return [seq for (seq,), _ in islice(groupby(heapq.merge(*each)), limit)]
