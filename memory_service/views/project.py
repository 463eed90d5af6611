"""All of one project's views within one transaction, and the one way in which events reach them."""

from collections.abc import Iterable
from itertools import groupby, islice

from msgspec import Struct, structs
from sqlalchemy import delete, select

from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log
from memory_service.ledger.sql import Statement, matching, upsert

from . import duplicates, entries, failures, mentions, ruling_store, tables
from .codec import pack, unpacker
from .consequences import lessons_affected
from .episodes import Episodes
from .evidence import Evidence, PastEvidence
from .lessons import Lessons
from .pools import StoredPools
from .rulings import Rulings

_REBUILD_CHUNK = 20_000


class Summary(Struct, frozen=True):
    """The little that every request needs to know."""

    rulings_stamp: str = ""
    scope_shapes: frozenset[tuple[str, ...]] = frozenset()
    """The sets of keys that lessons' scopes use."""
    due: int | None = None
    """No episode expires before this time. None when none is open."""


_SUMMARY = Statement(select(tables.projects.c.state).where(*matching(tables.projects, "project")))
_SAVE = upsert(tables.projects, "state")
_unpack = unpacker(Summary)


class Views:
    def __init__(self, log: Log) -> None:
        row = log.session.first(_SUMMARY, project=log.project)
        self.log = log
        self.summary = self._saved = Summary() if row is None else _unpack(row[0])
        self.lessons = Lessons(log)
        self.episodes = Episodes(log)
        self._stale: set[str] | None = None
        stamp = self.summary.rulings_stamp
        self.pools = StoredPools(log, self.lessons, ruling_store.load(log, stamp))

    @property
    def rulings(self) -> Rulings:
        return self.pools.rulings

    def evidence_as_of(self, seq: int | None) -> Evidence:
        if seq is None:
            return self.pools
        return PastEvidence(self.log, self.lessons, ruling_store.as_of(self.log, seq), seq)

    def apply(self, event: Event) -> None:  # noqa: C901 - a flat table
        mentions.add(self.log, event)
        before = self.rulings
        match fact := event.fact:
            case facts.TrialRun() | facts.VerdictGiven():
                self.pools.add(entries.of_statement(event.seq, fact))
            case facts.EpisodeOpened():
                self.episodes.open(event, fact)
                self._expire_by(event.at + int(self.rulings.metrics[fact.metric].window * 1e6))
            case facts.OutcomeReported() | facts.EpisodeExpired() | facts.EpisodeDiscarded():
                self._close_episode(event, fact)
            case facts.LessonWritten():
                self.lessons.add(event, fact)
                if fact.scope:
                    shapes = self.summary.scope_shapes | {tuple(sorted(fact.scope))}
                    self.summary = structs.replace(self.summary, scope_shapes=shapes)
            case facts.LessonCompared():
                self.lessons.relate(event, fact)
            case facts.FailureSeen():
                failures.add(self.log, event, fact)
            case facts.FailureClaimed():
                pass
            case facts.Redacted():
                self._blank(event.seq, fact)
            case facts.Merged():
                self.lessons.merge(fact.lesson, fact.into, event.seq)
                self._rule(event)
            case _:
                self._rule(event)
        duplicates.follow(self.log, self.lessons, before, self.rulings, event)

    def apply_all(self, events: Iterable[Event]) -> None:
        """As `apply` to each, except that retractions in a row refold their lessons only once."""
        for retracting, run in groupby(events, lambda e: isinstance(e.fact, facts.Retracted)):
            stale = self._stale = set[str]() if retracting else None
            for event in run:
                self.apply(event)
            self._stale = None
            if stale:
                self.pools.refold(sorted(stale), event.seq)

    def set_due(self, due: int | None) -> None:
        self.summary = structs.replace(self.summary, due=due)

    def save(self) -> None:
        self.pools.save()
        if self.summary != self._saved:
            if self.summary.rulings_stamp != self._saved.rulings_stamp:
                ruling_store.save(self.log, self.rulings)
            self.log.session.add(_SAVE, {"project": self.log.project, "state": pack(self.summary)})
            self._saved = self.summary

    def _expire_by(self, deadline: int) -> None:
        if self.summary.due is None or deadline < self.summary.due:
            self.set_due(deadline)

    def _blank(self, seq: int, redaction: facts.Redacted) -> None:
        for target in redaction.events:
            if isinstance(fact := self.log[target].fact, facts.LessonWritten):
                self.lessons.blank(fact.wording, seq)
            elif isinstance(fact, facts.FailureSeen):
                failures.blank(self.log, target)

    def _close_episode(self, event: Event, closing: facts.Closing) -> None:
        rulings, seq = self.rulings, event.seq
        for episode in self.episodes.close(seq, closing):
            opening = self.log[episode.seq]
            assert isinstance(opening.fact, facts.EpisodeOpened)
            lessons = {rulings.root(wording) for wording in mentions.named_by(self.log, opening)}
            if isinstance(closing, facts.EpisodeDiscarded) and episode.reports[0].entered < seq:
                self.pools.refold(lessons, seq)
                continue
            self.pools.load(lessons)
            self.lessons.load(lessons)
            counted = entries.of_episode(episode, opening.fact, rulings.retracted, seq)
            for entry in sorted(counted, key=lambda entry: entry.wording):
                if entry.position[0] == seq:
                    self.pools.add(entry)

    def _rule(self, event: Event) -> None:
        self.pools.flush()
        before = self.rulings
        after = self.pools.rulings = ruling_store.advance(self.log, before, event)
        self.summary = structs.replace(self.summary, rulings_stamp=event.hash)
        affected = lessons_affected(self.log, self.pools, before, after)
        if self._stale is None:
            self.pools.refold(sorted(affected), event.seq)
        else:
            self._stale |= affected
        for seq in before.retracted.keys() ^ after.retracted.keys():
            if isinstance(seen := self.log[seq].fact, facts.FailureSeen):
                failures.recount(self.log, seen, -1 if seq in after.retracted else +1)
        if isinstance(event.fact, facts.MetricDeclared) and self.summary.due is not None:
            self._expire_by(event.at)  # its window may have shrunk


def rebuild(log: Log) -> None:
    """Empty the project's views, and put the whole log through them again."""
    for table in tables.metadata.sorted_tables:
        clear = Statement(delete(table).where(*matching(table, "project")))
        log.session.execute(clear, project=log.project)
    ruling_store.forget(log)
    events = map(Event.of, log.records())
    while chunk := list(islice(events, _REBUILD_CHUNK)):
        views = Views(log)
        views.apply_all(chunk)
        views.save()
        log.session.flush()
