"""Which events concern which wording, so that a lesson's history is found without a scan."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from itertools import groupby, islice, starmap
from typing import Any

from sqlalchemy import ScalarSelect, Table, bindparam, insert, literal_column, select

from memory_service.ledger import facts
from memory_service.ledger.chain import Record
from memory_service.ledger.log import RECORDS, Event, Log
from memory_service.ledger.sql import Among, Statement, listed, matching
from memory_service.ledger.tables import events

from .tables import lessons, mentions

WHOLE_MEMORY = "memory"
"""Stands where a lesson's id would, for the coin that withholds all lessons at once."""

FILES = "files"
"""Stands where a lesson's id would, for the imports of rule files."""

IS_OWN = mentions.c.began.in_([literal_column("0"), mentions.c.seq])
"""Leaves out the later events that changed what an episode counts for."""

_ADD = Statement(insert(mentions))
_AFTER = Statement(
    select(mentions.c.seq)
    .where(*matching(mentions, "project", "lesson"), mentions.c.seq > bindparam("after"), IS_OWN)
    .order_by(mentions.c.seq)
    .limit(bindparam("limit"))
)
_HAS_EVIDENCE = select(mentions.c.seq).where(
    *matching(mentions, "project"), mentions.c.seq >= bindparam("since"), mentions.c.began > 0
)
_WITH_EVIDENCE = Statement(
    select(lessons.c.id).where(
        *matching(lessons, "project"),
        _HAS_EVIDENCE.where(mentions.c.lesson == lessons.c.id).exists(),
    )
)
_STRETCH = 500
_OF_KINDS = Statement(
    select(events.c.seq).where(
        *matching(events, "project"),
        events.c.seq.between(bindparam("first"), bindparam("last")),
        Among(events.c.kind, "kinds"),
    )
)
_NAMING = select(mentions.c.seq).where(
    *matching(mentions, "project"), Among(mentions.c.lesson, "wordings"), IS_OWN
)
_KEYED = Statement(
    RECORDS.where(
        *matching(events, "project"),
        events.c.seq.in_(_NAMING),
        events.c.key.like(bindparam("prefix")),
    )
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
        case facts.AuditOpened():
            return {rule.wording for rule in fact.rules}
        case facts.PairRun():
            return {*fact.first, *fact.second}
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
    if not isinstance(event.fact, facts.Closing | facts.PairRun):  # the reader indexes those
        for lesson in named_by(log, event):
            put(log, lesson, event.seq)


def put(log: Log, name: str, seq: int) -> None:
    log.session.add(_ADD, (log.project, name, seq, 0))


def with_evidence_since(log: Log, since: int) -> list[str]:
    rows = log.session.rows(_WITH_EVIDENCE, project=log.project, since=since)
    return [WHOLE_MEMORY, *(wording for (wording,) in rows)]


def of_kinds(log: Log, seqs: set[int], kinds: list[str]) -> list[int]:
    """Those of some events that are of these kinds, read a stretch of the log at a time."""
    found = []
    for _, stretch in groupby(sorted(seqs), lambda seq: seq // _STRETCH):
        first, *rest = stretch
        bounds = {"first": first, "last": max(rest, default=first), "kinds": listed(kinds)}
        found += log.session.rows(_OF_KINDS, project=log.project, **bounds)
    return [seq for (seq,) in found if seq in seqs]


def keyed_events(
    log: Log, wordings: Iterable[str], prefix: str, but: Collection[str | None]
) -> Iterator[Event]:
    """Those that name some wordings and whose keys begin with `prefix`, but for these keys."""
    named = {"wordings": listed(wordings), "prefix": f"{prefix}%"}
    rows = log.session.rows(_KEYED, project=log.project, **named)
    return (Event.of(record) for record in starmap(Record, rows) if record.key not in but)


def seqs(log: Log, wordings: Iterable[str], after: int, limit: int) -> list[int]:
    """The first events after `after` that name any of the wordings."""
    each = [
        log.session.rows(_AFTER, project=log.project, lesson=wording, after=after, limit=limit)
        for wording in wordings
    ]
    return [seq for (seq,), _ in islice(groupby(heapq.merge(*each)), limit)]
