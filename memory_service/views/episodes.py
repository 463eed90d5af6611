"""The line in which episodes wait, so that outcomes count in the order the episodes started.

In order of arrival, a useless lesson that only slows an agent down would look good. Nothing here
depends on corrections, so correcting one episode never changes what another counted for.
"""

from collections.abc import Iterator, Sequence
from typing import Literal

from msgspec import Struct, field
from sqlalchemy import BigInteger, bindparam, case, func, select

from lessonledger.wire.decisions import Waiting
from memory_service.evidence.baseline import Baseline
from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log
from memory_service.ledger.sql import Among, Statement, listed, matching, upsert

from .codec import pack, unpacker
from .tables import episodes, streams

NOT_YET = 2**62
_BYTES_A_STREAM = 200


class Report(Struct, array_like=True):
    """One outcome, expiry or discard of an episode."""

    seq: int
    kind: Literal["reported", "expired", "discarded"]
    values: dict[str, float]
    entered: int = NOT_YET
    """The event at which it came to count."""
    residuals: dict[str, float] = {}


class EpisodeState(Struct, array_like=True):
    seq: int
    at: int
    model: str
    metric: str
    unit: str | None
    reports: list[Report] = []
    expected: dict[str, float] = {}
    """Each metric's running mean when this episode's turn came."""


class Stream(Struct, array_like=True):
    """One model's episodes on one metric."""

    opened: int = 0
    in_line: int = 0
    """Those that do not count yet: the open ones, and any that wait behind them."""
    baseline: Baseline = field(default_factory=Baseline)


_STATES = select(episodes.c.state).where(*matching(episodes, "project"))
_ONE = Statement(_STATES.where(*matching(episodes, "seq")))
_OF_UNIT = Statement(_STATES.where(*matching(episodes, "unit")))
_AFTER = Statement(
    _STATES.where(episodes.c.seq > bindparam("after"))
    .order_by(episodes.c.seq)
    .limit(bindparam("limit"))
)
_FIRST_IN_LINE = Statement(
    _STATES.where(*matching(episodes, "model", "metric"), episodes.c.entered == NOT_YET)
    .order_by(episodes.c.seq)
    .limit(1)
)
_until = bindparam("until", type_=BigInteger)
_WAITING = Statement(
    select(func.count(case((episodes.c.closed <= _until, 1))), func.min(episodes.c.seq)).where(
        *matching(episodes, "project", "metric"),
        Among(episodes.c.model, "models"),
        episodes.c.entered > _until,
        # The sum keeps planners off the primary key, which would scan every past episode.
        episodes.c.seq + 0 <= _until,
    )
)
_STREAM = Statement(select(streams.c.state).where(*matching(streams, "project", "model", "metric")))
_STREAMS = Statement(select(streams.c.model, streams.c.metric).where(*matching(streams, "project")))
_SAVE = upsert(episodes, "closed", "entered", "state")
_SAVE_STREAM = upsert(streams, "state")
unpack_episode = unpacker(EpisodeState)
_unpack_stream = unpacker(Stream)


class Episodes:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._streams: dict[tuple[str, str], Stream] = {}
        self._unsaved: dict[tuple[str, str], Stream] = {}

    @property
    def size(self) -> int:
        return _BYTES_A_STREAM * len(self._streams)

    def get(self, seq: int) -> EpisodeState | None:
        return next(self._query(_ONE, seq=seq), None)

    def of_unit(self, unit: str) -> EpisodeState | None:
        return next(self._query(_OF_UNIT, unit=unit), None)

    def after(self, seq: int, limit: int) -> list[EpisodeState]:
        return list(self._query(_AFTER, after=seq, limit=limit))

    def first_in_line(self, model: str, metric: str) -> EpisodeState | None:
        if not self.stream(model, metric).in_line:
            return None
        return next(self._query(_FIRST_IN_LINE, model=model, metric=metric), None)

    def lines(self) -> list[tuple[str, str]]:
        self.save()
        return sorted(self._log.session.rows(_STREAMS, project=self._log.project))

    def settled(self, now: int) -> int:
        """The last event before any episode that is still in line."""
        firsts = (self.first_in_line(*line) for line in self.lines())
        return min((first.seq - 1 for first in firsts if first), default=now)

    def stream(self, model: str, metric: str) -> Stream:
        if (model, metric) not in self._streams:
            log = self._log
            row = log.session.first(_STREAM, project=log.project, model=model, metric=metric)
            self._streams[model, metric] = Stream() if row is None else _unpack_stream(row[0])
        return self._streams[model, metric]

    def waiting(self, models: Sequence[str], metric: str, until: int) -> Waiting | None:
        [(count, first)] = self._log.session.rows(
            _WAITING, project=self._log.project, models=listed(models), metric=metric, until=until
        )
        return Waiting(count, facts.episode_id(first)) if count else None

    def open(self, event: Event, fact: facts.EpisodeOpened) -> None:
        stream = self._changing(fact.model, fact.metric)
        stream.opened += 1
        stream.in_line += 1
        self._save(EpisodeState(event.seq, event.at, fact.model, fact.metric, fact.unit))

    def close(self, seq: int, fact: facts.Closing) -> Iterator[EpisodeState]:
        """Take in a report, and yield each episode that has something new to count."""
        (episode,) = self._query(_ONE, seq=facts.seq_of(fact.episode))
        episode.reports.append(_report(seq, fact, episode.metric))
        has_counted = episode.reports[0].entered != NOT_YET
        if has_counted or self.stream(episode.model, episode.metric).in_line == 1:
            yield self._enter(episode, seq)
            return
        self._save(episode)
        while (first := self.first_in_line(episode.model, episode.metric)) and first.reports:
            yield self._enter(first, seq)

    def save(self) -> None:
        for key, stream in self._unsaved.items():
            self._log.session.add(_SAVE_STREAM, (self._log.project, *key, pack(stream)))
        self._unsaved.clear()

    def _enter(self, episode: EpisodeState, seq: int) -> EpisodeState:
        if episode.reports[0].entered == NOT_YET:
            self._changing(episode.model, episode.metric).in_line -= 1
        for report in episode.reports:
            if report.entered == NOT_YET:
                report.entered = seq
                report.residuals = {
                    metric: value - self._expected(episode, metric, value)
                    for metric, value in report.values.items()
                }
        self._save(episode)
        return episode

    def _expected(self, episode: EpisodeState, metric: str, value: float) -> float:
        if metric not in episode.expected:
            episode.expected[metric] = self._changing(episode.model, metric).baseline.observe(value)
        return episode.expected[metric]

    def _changing(self, model: str, metric: str) -> Stream:
        stream = self._unsaved[model, metric] = self.stream(model, metric)
        return stream

    def _save(self, episode: EpisodeState) -> None:
        first = episode.reports[0] if episode.reports else None
        row = {
            "project": self._log.project,
            "seq": episode.seq,
            "model": episode.model,
            "metric": episode.metric,
            "unit": episode.unit,
            "closed": first.seq if first else NOT_YET,
            "entered": first.entered if first else NOT_YET,
            "state": pack(episode),
        }
        self._log.session.add(_SAVE, row)

    def _query(self, statement: Statement, **parameters: object) -> Iterator[EpisodeState]:
        rows = self._log.session.rows(statement, project=self._log.project, **parameters)
        return (unpack_episode(state) for (state,) in rows)


def _report(seq: int, fact: facts.Closing, metric: str) -> Report:
    if isinstance(fact, facts.EpisodeDiscarded):
        return Report(seq, "discarded", {})
    values = {} if fact.value is None else {metric: fact.value}
    if isinstance(fact, facts.EpisodeExpired):
        return Report(seq, "expired", values)
    return Report(seq, "reported", values | fact.also)
