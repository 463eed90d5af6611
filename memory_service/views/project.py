"""All of one project's views, and the one way in which events reach them."""

from collections.abc import Callable
from datetime import datetime
from itertools import chain, islice, zip_longest
from typing import cast

from msgspec import Struct, structs
from sqlalchemy import delete

from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log, now
from memory_service.ledger.sql import Statement, matching, upsert

from . import audits, duplicates, failures, invalidation, mentions, ruling_store, tables
from .activity import Activity
from .codec import pack
from .decisions import Decisions
from .episodes import Episodes, EpisodeState, Repair
from .evidence import reader
from .evidence.reader import PoolKey, Reader
from .evidence.replay import EvidenceSource, PastEvidence
from .evidence.store import StoredEvidence
from .failure_kinds import FailureKinds
from .invalidation import HeadStart, LongReplayError
from .lessons import Lessons
from .ruling_store import Stamp
from .rulings import Changes, Rulings
from .topics import TopicViews

_REBUILD_CHUNK = 2 * reader.BLOCK
_REBUILD_BYTES = 120_000_000
"""Rows held at once, as stored. That is enough for 10,000 lessons on three models."""
_MOST_REWINDS = 32


class Summary(Struct, frozen=True):
    """The little that every request needs to know."""

    stamp: Stamp = Stamp()
    scope_shapes: frozenset[tuple[str, ...]] = frozenset()
    """The sets of keys that lessons' scopes use."""
    due: int | None = None
    """No episode expires before this time. None when none is open."""
    repairs: tuple[Repair, ...] = ()
    replayed: int = 0
    """The last event that made any lesson stale."""
    rewinds: tuple[int, ...] = ()
    """The latest events that came before a clock was put back."""
    fractional: frozenset[str] = frozenset()
    """The metrics that have had a value other than 0 and 1."""


_SAVE = upsert(tables.summaries, "state")
_CLEAR = [
    Statement(delete(t).where(*matching(t, "project"))) for t in tables.metadata.sorted_tables
]


class Views:
    """Each part loads rows as they are needed, keeps them, and writes its changes in `save`."""

    def __init__(self, log: Log, summary: Summary, last_time: int | None = None) -> None:
        self.log = log
        self.summary = summary
        self._saved = summary if log.head.seq else None
        self.lessons = Lessons(log)
        self.episodes = Episodes(log)
        self.activity = Activity(log, self.lessons, self.episodes)
        self.topics = TopicViews(log)
        self.failures = FailureKinds(log)
        rulings = ruling_store.load(log, summary.stamp)
        self.pools = StoredEvidence(Reader(log, rulings, summary.repairs), self.lessons)
        self.decisions = Decisions(log, self.lessons, self.pools)
        self.head_start: HeadStart | None = None
        """If set, the next correction that would replay much raises `LongReplayError`."""
        self._rulings_are_shared = True
        self._last_time = log.head.at if last_time is None else last_time
        self._stale: invalidation.Stale = {}
        self._put_off: list[Event] = []

    @property
    def rulings(self) -> Rulings:
        return self.pools.rulings

    @property
    def size(self) -> int:
        """About how many bytes of rows are held in memory."""
        parts = (self.lessons, self.pools, self.episodes, self.decisions, self.topics)
        return sum(part.size for part in parts)

    def seq_at(self, moment: int | datetime) -> int:
        return self.log.seq_at(moment, self.summary.rewinds)

    def evidence_as_of(
        self, seq: int | None, earlier: EvidenceSource | None = None
    ) -> EvidenceSource:
        """The evidence at an event. It takes over the replays of `earlier`, so discard that."""
        if seq is None or seq == self.log.head.seq:
            return self.pools
        past = earlier if isinstance(earlier, PastEvidence) and earlier.until <= seq else None
        rulings = self.rulings
        if seq < self.summary.stamp.seq:
            rulings = ruling_store.as_of(self.log, seq, past.rulings if past else None)
        repairs = [repair for repair in self.summary.repairs if repair.last <= seq]
        return PastEvidence(Reader(self.log, rulings, repairs), seq, past)

    def apply(self, event: Event, *, retracts_next: bool = False) -> None:
        """Update every view for one event. With `retracts_next`, a long replay is put off."""
        if isinstance(event.fact, reader.STATEMENTS):
            self.put_off(event)
            self.catch_up()
            return
        self.catch_up()
        self._note_time(event)
        mentions.add(self.log, event)
        self.failures.add(event)
        self._take_in(event)
        if self._stale:
            self._replay(event.seq, may_wait=retracts_next)
        self._end_event(event.seq)

    def put_off(self, statement: Event) -> None:
        """Keep a trial or a verdict for `catch_up`. It changes no lesson and no ruling."""
        self._put_off.append(statement)

    def catch_up(self) -> None:
        """Count what was put off. Many go faster a stage at a time, and share their reads."""
        if not self._put_off:
            return
        events, self._put_off, pools = self._put_off, [], self.pools
        runs = [(event.seq, cast(reader.Stated, event.fact)) for event in events]
        for seq, fact in runs:
            reader.index(self.log, seq, seq, fact)
        entries = [pools.reader.entries(seq, seq, fact, None) for seq, fact in runs]
        pools.prepare(list(chain.from_iterable(entries)))
        pools.fresh_statements += runs
        self.decisions.load({entry.key.lesson for own in entries for entry in own})
        for event, own in zip(events, entries, strict=True):
            self._note_time(event)
            pools.add(own)
            self._end_event(event.seq)
        trials = (fact for _, fact in runs if isinstance(fact, facts.TrialRun))
        self._note_fractional({t.metric for t in trials if t.treated and t.treated.count is None})

    def _note_time(self, event: Event) -> None:
        if event.at < self._last_time:
            self._update(rewinds=(*self.summary.rewinds, event.seq - 1)[-_MOST_REWINDS:])
        self._last_time = event.at

    def _end_event(self, seq: int) -> None:
        if (families := self.pools.end_event(seq)) or self.pools.touched:
            self.decisions.follow(seq, families)

    def _take_in(self, event: Event) -> None:  # noqa: C901 - a flat table
        match fact := event.fact:
            case facts.EpisodeOpened():
                self.episodes.open(event, fact)
                self.activity.open(event.seq, fact)
                if fact.topic is not None:
                    self.topics.add(event.seq, fact.topic)
                self._expire_by(event.at + int(self.rulings.metrics[fact.metric].window * 1e6))
            case facts.OutcomeReported() | facts.EpisodeExpired() | facts.EpisodeDiscarded():
                self._close_episode(event, fact)
            case facts.PairRun():
                audits.add(self.log, event)
                self._count(event.seq, event.seq, fact, None)
                self._note_fractional({k for k, v in fact.outcomes.items() if not set(v) <= {0, 1}})
            case facts.AuditOpened() | facts.AuditEnded():
                audits.add(self.log, event)
            case facts.LessonWritten():
                self._add_lesson(event, fact)
            case facts.LessonCompared():
                self.lessons.relate(event, fact)
                duplicates.follow_comparison(self.log, self.lessons, self.rulings, fact.lesson)
            case facts.FileImported():
                self.lessons.arrange(event, fact)
            case facts.FailureSeen():
                failures.add(self.log, event, fact)
            case facts.FailureClaimed() | facts.ReflectionBegun() | facts.ReflectionEnded():
                pass
            case facts.Redacted():
                self._blank(event.seq, fact)
            case _:
                self._rule(event)

    def set_due(self, due: int | None) -> None:
        self._update(due=due)

    def save(self) -> None:
        self.catch_up()
        self.log.save()
        self.pools.save()
        self.episodes.save()
        self.activity.save()
        if self.summary != self._saved:
            ruling_store.share(self.log, self.summary.stamp, self.rulings)
            self._rulings_are_shared = True
            self.log.session.add(_SAVE, (self.log.project, pack(self.summary)))
            self._saved = self.summary

    def _add_lesson(self, event: Event, fact: facts.LessonWritten) -> None:
        is_guarded = self.rulings.approval_required is not None
        self.lessons.add(event, fact, may_widen=not is_guarded)
        if is_guarded and self.lessons.would_add(fact.lesson, event):
            self._reconsider({fact.wording}, event.seq)
        if fact.wording == facts.lesson_id(event.seq):
            duplicates.follow_new(self.log, self.lessons, self.rulings, fact.wording)
        if fact.scope:
            self._update(scope_shapes=self.summary.scope_shapes | {tuple(sorted(fact.scope))})

    def _update(self, **fields: object) -> None:
        self.summary = structs.replace(self.summary, **fields)

    def _note_fractional(self, metrics: set[str]) -> None:
        if not metrics <= self.summary.fractional:
            self._update(fractional=self.summary.fractional | metrics)

    def _expire_by(self, deadline: int) -> None:
        if self.summary.due is None or deadline < self.summary.due:
            self.set_due(deadline)

    def _blank(self, seq: int, redaction: facts.Redacted) -> None:
        for target in redaction.events:
            self.failures.blank(target)
            if isinstance(fact := self.log[target].fact, facts.LessonWritten):
                self.lessons.blank(fact.wording, seq)
            elif isinstance(fact, facts.FailureSeen):
                failures.blank(self.log, target)

    def _count(self, at: int, seq: int, fact: reader.Run, episode: EpisodeState | None) -> None:
        reader.index(self.log, at, seq, fact)
        self.pools.prepare(entries := self.pools.reader.entries(at, seq, fact, episode))
        self.pools.add(entries)

    def _close_episode(self, event: Event, closing: facts.Closing) -> None:
        for episode in self.episodes.close(event.seq, closing, self.rulings):
            opening = self.log[episode.seq].fact
            assert isinstance(opening, facts.EpisodeOpened)
            self._count(event.seq, episode.seq, opening, episode)
            self.activity.settle(self.pools.reader, episode, opening, event.seq)
            values = episode.reports[-1].values
            self._note_fractional({name for name in values if values[name] not in (0, 1)})
            if self._next_is_set_aside(episode):
                self._expire_by(event.at)

    def _next_is_set_aside(self, closed: EpisodeState) -> bool:
        rulings = self.rulings
        if not (rulings.spans or rulings.retracted):
            return False
        first = self.episodes.first_in_queue(closed.model, closed.metric)
        return first is not None and rulings.sets_aside(first.seq, first.model)

    def _rule(self, event: Event) -> None:
        log, own = self.log, self.rulings.copy() if self._rulings_are_shared else self.rulings
        self._rulings_are_shared = False
        rulings, changes = ruling_store.advance(log, own, event)
        retest, repairs = isinstance(event.fact, facts.Retested), []
        if changes.retractions or changes.spans or retest:
            repairs = list(self.episodes.repair(rulings, event.seq, retest=retest))
        stamp = self.summary.stamp._replace(seq=event.seq, hash=event.hash)
        self._update(stamp=stamp, repairs=(*self.summary.repairs, *repairs))
        self.pools.reader = Reader(log, rulings, self.summary.repairs)
        invalidation.stale_lessons(self.pools, changes, repairs, event.seq, self._stale)
        duplicates.follow_ruling(log, rulings, changes)
        self.activity.follow_ruling(self.pools.reader, changes, event.seq, repaired=bool(repairs))
        self._follow_in_lessons_and_failures(changes, event)
        self._rejudge(changes)
        if self.summary.due is not None:
            self._expire_by(event.at)  # a window may have shrunk, or an open episode be set aside

    def _rejudge(self, changes: Changes) -> None:
        evidence = self.pools
        if changes.rejudges_all:
            evidence.touched.update(key for key in evidence.all_keys() if key.metric)
        evidence.load(lessons := set(map(self.rulings.root, changes.ruled_on)))
        evidence.touched.update(PoolKey(id, *on) for id in lessons for on in evidence.pools_of(id))

    def _replay(self, seq: int, *, may_wait: bool) -> None:
        head_start, self.head_start = self.head_start, None
        if head_start and head_start.seq < self.summary.replayed:
            head_start = HeadStart()  # another correction has come in between
        try:
            invalidation.replay(
                self.pools, self._stale, seq, HeadStart() if may_wait else head_start
            )
        except LongReplayError:
            if not may_wait:
                raise
        else:
            self._stale = {}
        self._update(replayed=seq)

    def _follow_in_lessons_and_failures(self, changes: Changes, event: Event) -> None:
        rulings, doubted = self.rulings, set(changes.regrouped)
        for lesson, into in changes.joined.items():
            if rulings.approval_required is None:
                self.lessons.merge(lesson, into, event.seq)
            else:
                doubted.add(lesson)
        if isinstance(event.fact, facts.Approved):
            doubted.update(rulings.wordings(rulings.root(event.fact.lesson)))
        kinds = ["observation", "lesson", "approve", "require_approval"]
        for target in mentions.of_kinds(self.log, changes.retractions, kinds):
            match fact := self.log[target].fact:
                case facts.FailureSeen():
                    failures.recount(self.log, fact, -1 if target in rulings.retracted else +1)
                case facts.LessonWritten():
                    doubted.add(fact.wording)
                case facts.Approved():
                    doubted.update(rulings.wordings(rulings.root(fact.lesson)))
                case facts.ApprovalRequired():
                    doubted.update(record.id for page in self.lessons.after(0) for record in page)
        self._reconsider(doubted, event.seq)

    def _reconsider(self, wordings: set[str], seq: int) -> None:
        rulings = self.rulings

        def awaits_approval(writing: Event) -> bool:
            """Whether this is an unapproved repeat. A first wording is approved as a lesson."""
            assert isinstance(writing.fact, facts.LessonWritten)
            own = writing.fact.wording
            root = rulings.root(own)
            if rulings.approval_required is None or root == facts.lesson_id(writing.seq):
                return False
            approvals = (rulings.approved.get(id, 0) for id in (own, root))
            return writing.seq > max(rulings.approval_required, *approvals)

        for wording in wordings.union(map(rulings.root, wordings)):
            group = rulings.wordings(wording)
            self.lessons.reconsider(group, rulings.retracted, seq, awaits_approval)


def rebuild(log: Log, progress: Callable[[int], object] = lambda _: None) -> None:
    """Empty the project's views, and put the whole log through them again."""
    for clear in _CLEAR:
        log.session.execute(clear, project=log.project)
    views = Views(log, Summary(), last_time=0)
    views.summary = Summary(Stamp(rebuilt_at=now()))
    events = map(Event.of, log.records())
    while chunk := list(islice(events, _REBUILD_CHUNK)):
        for event, following in zip_longest(chunk, chunk[1:]):
            if isinstance(event.fact, reader.STATEMENTS):
                views.put_off(event)
            else:
                retracts = following is not None and isinstance(following.fact, facts.Retracted)
                views.apply(event, retracts_next=retracts)
        views.save()
        log.session.flush()
        progress(len(chunk))
        if views.size > _REBUILD_BYTES:
            views = Views(log, views.summary, last_time=chunk[-1].at)
