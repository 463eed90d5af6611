"""All of one project's views, and the one way in which events reach them."""

from collections.abc import Callable, Iterable
from itertools import groupby, islice

from msgspec import Struct, structs
from sqlalchemy import delete

from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log, now
from memory_service.ledger.sql import Statement, matching, upsert

from . import duplicates, entries, failures, mentions, ruling_store, tables, waypoints
from .codec import pack
from .consequences import to_refold
from .episodes import Episodes
from .evidence import Evidence, PastEvidence
from .lessons import Lessons
from .pools import StoredPools
from .ruling_store import Stamp
from .rulings import Changes, Rulings

_REBUILD_CHUNK = 20_000
_REBUILD_BYTES = 50_000_000


class Summary(Struct, frozen=True):
    """The little that every request needs to know."""

    stamp: Stamp = Stamp()
    scope_shapes: frozenset[tuple[str, ...]] = frozenset()
    """The sets of keys that lessons' scopes use."""
    due: int | None = None
    """No episode expires before this time. None when none is open."""


_SAVE = upsert(tables.summaries, "state")
_CLEAR = [
    Statement(delete(t).where(*matching(t, "project"))) for t in tables.metadata.sorted_tables
]


class Views:
    """Each part loads rows as they are needed, keeps them, and writes its changes in `save`."""

    def __init__(self, log: Log, summary: Summary) -> None:
        self.log = log
        self.summary = summary
        self._saved = summary if log.head.seq else None
        self.lessons = Lessons(log)
        self.episodes = Episodes(log)
        self.pools = StoredPools(log, self.lessons, ruling_store.load(log, summary.stamp))
        self._rulings_are_shared = True
        self._applied = log.head.seq
        self._stale_since: dict[str, int] = {}
        self._refolds_wait = False

    @property
    def rulings(self) -> Rulings:
        return self.pools.rulings

    @property
    def size(self) -> int:
        """About how many bytes of rows are held in memory."""
        return self.lessons.size + self.pools.size + self.episodes.size

    def evidence_as_of(self, seq: int | None) -> Evidence:
        if seq is None or seq == self.log.head.seq:
            return self.pools
        unchanged = seq >= self.summary.stamp.seq
        rulings = self.rulings if unchanged else ruling_store.as_of(self.log, seq)
        return PastEvidence(self.log, self.lessons, rulings, seq)

    def apply(self, event: Event) -> None:
        self._applied = event.seq
        mentions.add(self.log, event)
        match fact := event.fact:
            case facts.TrialRun() | facts.VerdictGiven():
                self.pools.add(entries.of_statement(event.seq, fact))
            case facts.EpisodeOpened():
                self.episodes.open(event, fact)
                self._expire_by(event.at + int(self.rulings.metrics[fact.metric].window * 1e6))
            case facts.OutcomeReported() | facts.EpisodeExpired() | facts.EpisodeDiscarded():
                self._close_episode(event, fact)
            case facts.LessonWritten():
                self._add_lesson(event, fact)
            case facts.LessonCompared():
                self.lessons.relate(event, fact)
                duplicates.follow_comparison(self.log, self.lessons, self.rulings, fact.lesson)
            case facts.FileImported():
                self.lessons.arrange(event, fact)
            case facts.FailureSeen():
                failures.add(self.log, event, fact)
            case facts.FailureClaimed():
                pass
            case facts.Redacted():
                self._blank(event.seq, fact)
            case _:
                self._rule(event)

    def apply_all(self, events: Iterable[Event]) -> None:
        """As `apply` to each, except that retractions in a row refold their lessons only once."""
        for retracting, run in groupby(events, lambda e: isinstance(e.fact, facts.Retracted)):
            self._refolds_wait = retracting
            for event in run:
                self.apply(event)
            self._refolds_wait = False
            self._refold()

    def set_due(self, due: int | None) -> None:
        self.summary = structs.replace(self.summary, due=due)

    def save(self) -> None:
        self.log.save()
        self.pools.save()
        self.episodes.save()
        if self.pools.waypoints_due:
            self.pools.save_waypoints(self._applied, self.episodes.settled(self._applied))
        if self.summary != self._saved:
            ruling_store.share(self.log, self.summary.stamp, self.rulings)
            self._rulings_are_shared = True
            self.log.session.add(_SAVE, (self.log.project, pack(self.summary)))
            self._saved = self.summary

    def _add_lesson(self, event: Event, fact: facts.LessonWritten) -> None:
        self.lessons.add(event, fact)
        if fact.wording == facts.lesson_id(event.seq):
            duplicates.follow_new(self.log, self.lessons, self.rulings, fact.wording)
        if fact.scope:
            shapes = self.summary.scope_shapes | {tuple(sorted(fact.scope))}
            self.summary = structs.replace(self.summary, scope_shapes=shapes)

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
            if episode.reports[0].entered < seq:  # it has counted before
                if isinstance(closing, facts.EpisodeDiscarded):
                    self._refold((lesson, episode.seq) for lesson in lessons)
                    continue
                waypoints.drop(self.log, lessons, episode.seq)
            self.pools.load(lessons)
            self.lessons.load(lessons)
            counted = entries.of_episode(episode, opening.fact, rulings.retracted, seq)
            for entry in sorted(counted, key=lambda entry: entry.wording):
                if entry.position[0] == seq:
                    self.pools.add(entry)

    def _rule(self, event: Event) -> None:
        log, own = self.log, self.rulings.copy() if self._rulings_are_shared else self.rulings
        self._rulings_are_shared = False
        self.pools.rulings, changes = ruling_store.advance(log, own, event)
        stamp = self.summary.stamp._replace(seq=event.seq, hash=event.hash)
        self.summary = structs.replace(self.summary, stamp=stamp)
        self._refold(to_refold(log, self.pools, changes, event.seq))
        duplicates.follow_ruling(log, self.rulings, changes)
        self._follow_in_lessons_and_failures(changes, event.seq)
        if isinstance(event.fact, facts.MetricDeclared) and self.summary.due is not None:
            self._expire_by(event.at)  # its window may have shrunk

    def _refold(self, stale: Iterable[tuple[str, int]] = ()) -> None:
        for lesson, since in stale:
            self._stale_since[lesson] = min(since, self._stale_since.get(lesson, since))
        if not self._refolds_wait:
            for lesson, since in sorted(self._stale_since.items()):
                self.pools.refold(lesson, since, self._applied)
            self._stale_since.clear()

    def _follow_in_lessons_and_failures(self, changes: Changes, seq: int) -> None:
        rulings, doubted = self.rulings, set(changes.regrouped)
        for lesson, into in changes.joined.items():
            self.lessons.merge(lesson, into, seq)
        for target in changes.retractions:
            if isinstance(fact := self.log[target].fact, facts.FailureSeen):
                failures.recount(self.log, fact, -1 if target in rulings.retracted else +1)
            elif isinstance(fact, facts.LessonWritten):
                doubted.add(fact.wording)
        for wording in doubted.union(map(rulings.root, doubted)):
            self.lessons.reconsider(rulings.wordings(wording), rulings.retracted, seq)


def rebuild(log: Log, progress: Callable[[int], object] = lambda _: None) -> None:
    """Empty the project's views, and put the whole log through them again."""
    for clear in _CLEAR:
        log.session.execute(clear, project=log.project)
    views = Views(log, Summary())
    views.summary = Summary(Stamp(rebuilt_at=now()))
    events = map(Event.of, log.records())
    while chunk := list(islice(events, _REBUILD_CHUNK)):
        views.apply_all(chunk)
        views.save()
        log.session.flush()
        progress(len(chunk))
        if views.size > _REBUILD_BYTES:
            views = Views(log, views.summary)
