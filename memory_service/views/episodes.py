"""The queue in which episodes wait, so that outcomes count in the order the episodes started.

In order of arrival, a useless lesson that only slows an agent down would look good.
"""

import copy
import statistics
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct, field
from sqlalchemy import BigInteger, bindparam, case, func, select

from lessonledger.wire.common import as_term
from lessonledger.wire.decisions import Waiting
from memory_service.evidence.baseline import Baseline, Forecast
from memory_service.evidence.failures import OutageDetector, prices
from memory_service.evidence.segments import placement
from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log
from memory_service.ledger.sql import Among, Statement, listed, matching, upsert

from .codec import pack, unpacker
from .rulings import Rulings
from .tables import episodes, streams

NOT_YET = 2**62
_BYTES_A_STREAM = 300
_RECENT = 1_000
_QUARTILE_RANGES_TO_A_TYPO = 50


class OutcomeReport(Struct, array_like=True):
    """One outcome, crash, expiry or discard of an episode."""

    seq: int
    kind: Literal["reported", "failed", "expired", "discarded"]
    values: dict[str, float] = {}
    """A failure has none on the episode's own metric."""
    prices: tuple[float, float] | None = None
    """What a failure would count as under each goal, going by the values before it."""
    forecasts: dict[str, float] = {}
    """Each metric's forecast when this arrived. They are used only while it is queued."""
    counted_at: int = NOT_YET
    in_outage: bool = False
    failure: int | None = None
    """The kind of failure, if it was one."""
    by_topic: bool = False


class EpisodeState(Struct, array_like=True):
    seq: int
    at: int
    model: str
    metric: str
    unit: str | None
    reports: list[OutcomeReport] = []
    baselines: dict[str, float] = {}
    """Each metric's `Baseline` when this episode's turn came."""

    def unretracted_reports(self, rulings: Rulings, until: int = NOT_YET) -> list[OutcomeReport]:
        return [r for r in self.reports if r.seq <= until and r.seq not in rulings.retracted]


class Seen(NamedTuple):
    value: float
    episode: int
    report: int


class Stream(Struct, array_like=True):
    """One model's outcomes on one metric."""

    queued: int = 0
    """The episodes that do not count yet: the open ones, and any that wait behind them."""
    baseline: Baseline = field(default_factory=Baseline)
    forecast: Forecast = field(default_factory=Forecast)
    outage: OutageDetector = field(default_factory=OutageDetector)
    extremes: tuple[Seen, Seen] | None = None

    @property
    def prices(self) -> tuple[float, float] | None:
        return self.extremes and prices(self.extremes[0].value, self.extremes[1].value)


class Repair(NamedTuple):
    """A range of events whose forecasts and failure prices were skewed by a withdrawn value."""

    model: str
    metric: str
    first: int
    last: int
    expected: float | None
    prices: tuple[float, float] | None


_STATES = select(episodes.c.state).where(*matching(episodes, "project"))
_ONE = Statement(_STATES.where(*matching(episodes, "seq")))
_OF_UNIT = Statement(_STATES.where(*matching(episodes, "unit")))
_AFTER = Statement(
    _STATES.where(episodes.c.seq > bindparam("after"))
    .order_by(episodes.c.seq)
    .limit(bindparam("limit"))
)
_NEWEST = Statement(
    _STATES.where(episodes.c.seq < NOT_YET, episodes.c.model + "" == bindparam("model"))
    .order_by(episodes.c.seq.desc())
    .limit(_RECENT)
)
_FIRST_IN_QUEUE = Statement(
    _STATES.where(*matching(episodes, "model", "metric"), episodes.c.counted == NOT_YET)
    .order_by(episodes.c.seq)
    .limit(1)
)
_until = bindparam("until", type_=BigInteger)
_WAITING = Statement(
    select(func.count(case((episodes.c.closed <= _until, 1))), func.min(episodes.c.seq)).where(
        *matching(episodes, "project", "metric"),
        Among(episodes.c.model, "models"),
        episodes.c.counted > _until,
        # The sum keeps planners off the primary key, which would scan every past episode.
        episodes.c.seq + 0 <= _until,
    )
)
_IS_CLOSED = (
    *matching(episodes, "project", "metric"),
    Among(episodes.c.model, "models"),
    episodes.c.seq >= bindparam("since"),
    episodes.c.closed < NOT_YET,
)
_COUNT_CLOSED = Statement(select(func.count()).where(*_IS_CLOSED))
_CLOSED_UNTIL = Statement(
    select(episodes.c.seq, episodes.c.model).where(*_IS_CLOSED, episodes.c.seq <= bindparam("last"))
)
_STREAM = Statement(select(streams.c.state).where(*matching(streams, "project", "model", "metric")))
_STREAMS = Statement(select(streams.c.model, streams.c.metric).where(*matching(streams, "project")))
_SAVE = upsert(episodes, "closed", "counted", "state")
_SAVE_STREAM = upsert(streams, "state")

unpack_episode = unpacker(EpisodeState)
_unpack_stream = unpacker(Stream)


def price(rulings: Rulings, metric: str, known: tuple[float, float] | None) -> float | None:
    """What a failure counts as. Before a numeric metric's first value, that is unknown."""
    declared = rulings.metrics[metric]
    known = known if declared.kind == "numeric" else (0.0, 1.0)
    return known and known[declared.goal == "decrease"]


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

    def first_in_queue(self, model: str, metric: str) -> EpisodeState | None:
        if not self.stream(model, metric).queued:
            return None
        return next(self._query(_FIRST_IN_QUEUE, model=model, metric=metric), None)

    def stream_keys(self) -> list[tuple[str, str]]:
        self.save()
        return sorted(self._log.session.rows(_STREAMS, project=self._log.project))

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
        return Waiting(count, self._log.episode_id(first)) if count else None

    def count_closed(self, models: Sequence[str], metric: str, since: int, rulings: Rulings) -> int:
        """Less those in a span that was set aside."""
        on = {"project": self._log.project, "models": listed(models), "metric": metric}
        (first, last), rows = rulings.extent_of_spans(), self._log.session.rows
        suspects = rows(_CLOSED_UNTIL, since=max(since, first), last=last, **on)
        gone = sum(rulings.sets_aside(seq, model) for seq, model in suspects)
        return int(rows(_COUNT_CLOSED, since=since, **on)[0][0]) - gone

    def open(self, event: Event, fact: facts.EpisodeOpened) -> None:
        stream = self._changing(fact.model, fact.metric)
        stream.queued += 1
        self._save(EpisodeState(event.seq, event.at, fact.model, fact.metric, fact.unit))

    def close(self, seq: int, fact: facts.Closing, rulings: Rulings) -> Iterator[EpisodeState]:
        """Take in a report, and yield each episode that may now count for something else."""
        (episode,) = self._query(_ONE, seq=facts.seq_of(fact.episode))
        episode.reports.append(self._report(seq, fact, episode, rulings))
        key = episode.model, episode.metric
        if episode.reports[0].counted_at != NOT_YET or self.stream(*key).queued == 1:
            yield self._count(episode, seq, rulings)
            return
        self._save(episode)
        while (first := self.first_in_queue(*key)) and first.reports:
            yield self._count(first, seq, rulings)
        if first and first.seq < episode.seq:
            yield episode

    def repair(self, rulings: Rulings, seq: int, *, retest: bool) -> Iterator[Repair]:
        """Forget extreme values that no longer stand, and at a retest, those that must be typos."""
        for model, metric in self.stream_keys():
            extremes = self.stream(model, metric).extremes
            if extremes is None or rulings.metrics[metric].kind != "numeric":
                continue
            if not retest and all(_stands(rulings, model, each) for each in extremes):
                continue
            stream, seen = self._changing(model, metric), self._recent(model, metric)
            kept = [each for each in seen if _stands(rulings, model, each)]
            kept = _without_typos(kept) if retest else kept
            dropped = [each for each in extremes if not _stands(rulings, model, each)]
            dropped += set(seen).difference(kept)
            if dropped:
                stream.extremes = (min(kept), max(kept)) if kept else None
            if outliers := [each for each in dropped if _is_far(each.value, stream.extremes)]:
                stream.baseline, stream.forecast = Baseline(), Forecast()
                for each in kept:
                    stream.baseline.observe(each.value)
                    stream.forecast.observe(each.value)
                first = seq if retest else min(each.episode for each in outliers)
                yield Repair(model, metric, first, seq, stream.baseline.mean, stream.prices)

    def save(self) -> None:
        for key, stream in self._unsaved.items():
            self._log.session.add(_SAVE_STREAM, (self._log.project, *key, pack(stream)))
        self._unsaved.clear()

    def _report(
        self, seq: int, fact: facts.Closing, episode: EpisodeState, rulings: Rulings
    ) -> OutcomeReport:
        if isinstance(fact, facts.EpisodeDiscarded):
            return OutcomeReport(seq, "discarded")
        metric = rulings.metrics[episode.metric]
        if isinstance(fact, facts.EpisodeExpired):
            report, has_failed = OutcomeReport(seq, "expired"), metric.default is None
        else:
            report = OutcomeReport(seq, "failed" if fact.failed else "reported", dict(fact.also))
            report.failure, report.by_topic = fact.failure, fact.by_topic
            has_failed = fact.failed
        if not has_failed and fact.value is not None:
            report.values = {metric.name: fact.value, **report.values}
        elif known := self.stream(episode.model, metric.name).prices:
            low, high = report.prices = known
            if (logged := fact.value) is not None:
                report.prices = (low, logged) if metric.goal == "decrease" else (logged, high)
        opening = self._log[episode.seq].fact
        assert isinstance(opening, facts.EpisodeOpened)
        terms = [(key, as_term(value)) for key, value in opening.conditions.items()]
        segments = placement(terms, opening.topic).segments
        for name, value in self._priced(episode, report, rulings).items():
            stream = self._changing(episode.model, name)
            report.forecasts[name] = stream.forecast.mean if stream.forecast.count else value
            if report.kind != "expired":
                if name in report.values:
                    self._widen(stream, Seen(value, episode.seq, seq))
                if stream.extremes and not stream.outage.is_on:
                    stream.forecast.observe(value, segments)
        return report

    @staticmethod
    def _widen(stream: Stream, seen: Seen) -> None:
        if stream.extremes is None and seen.value not in (0, 1):
            stream.baseline = Baseline()  # any failures so far were taken for a yes or a no
        lowest, highest = stream.extremes or (seen, seen)
        stream.extremes = min(lowest, seen), seen if seen.value > highest.value else highest

    def _count(self, episode: EpisodeState, seq: int, rulings: Rulings) -> EpisodeState:
        """Count an episode's new reports. It is first in the queue, or has already left it."""
        first, own = episode.reports[0], self._changing(episode.model, episode.metric)
        if first.counted_at == NOT_YET:
            own.queued -= 1
            if first.kind != "discarded":
                value, metric = first.values.get(episode.metric), rulings.metrics[episode.metric]
                is_a_no = metric.kind != "numeric" and value == price(rulings, metric.name, None)
                crashed = value is None
                first.in_outage = own.outage.observe(failed=crashed or is_a_no, crashed=crashed)
        for report in episode.reports:
            if report.counted_at == NOT_YET:
                report.counted_at = seq
                report.in_outage |= first.in_outage and episode.metric not in report.values
                self._set_baselines(episode, report, rulings)
        self._save(episode)
        return episode

    def _set_baselines(
        self, episode: EpisodeState, report: OutcomeReport, rulings: Rulings
    ) -> None:
        for name, value in self._priced(episode, report, rulings).items():
            if name not in episode.baselines:
                baseline = self._changing(episode.model, name).baseline
                is_numeric = rulings.metrics[name].kind == "numeric"
                if report.in_outage or (is_numeric and report.seq in rulings.retracted):
                    baseline = copy.copy(baseline)  # so that this value does not move it
                episode.baselines[name] = baseline.observe(value)

    @staticmethod
    def _priced(episode: EpisodeState, report: OutcomeReport, rulings: Rulings) -> dict[str, float]:
        if report.kind == "discarded" or episode.metric in report.values:
            return report.values
        worst = price(rulings, episode.metric, report.prices)
        return report.values if worst is None else {episode.metric: worst, **report.values}

    def _recent(self, model: str, metric: str) -> list[Seen]:
        return sorted(
            (
                Seen(report.values[metric], episode.seq, report.seq)
                for episode in self._query(_NEWEST, model=model)
                for report in episode.reports
                if metric in report.values and report.kind != "expired"
            ),
            key=lambda seen: seen.report,
        )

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
            "counted": first.counted_at if first else NOT_YET,
            "state": pack(episode),
        }
        self._log.session.add(_SAVE, row)

    def _query(self, statement: Statement, **parameters: object) -> Iterator[EpisodeState]:
        rows = self._log.session.rows(statement, project=self._log.project, **parameters)
        return (unpack_episode(state) for (state,) in rows)


def _stands(rulings: Rulings, model: str, seen: Seen) -> bool:
    return seen.report not in rulings.retracted and not rulings.sets_aside(seen.episode, model)


def _without_typos(seen: list[Seen]) -> list[Seen]:
    if len(seen) < 2:
        return seen
    low, middle, high = statistics.quantiles((each.value for each in seen), method="inclusive")
    reach = _QUARTILE_RANGES_TO_A_TYPO * max(high - low, abs(middle) / 10, 0.1)
    return [each for each in seen if abs(each.value - middle) <= reach]


def _is_far(value: float, extremes: tuple[Seen, Seen] | None) -> bool:
    if extremes is None:
        return True
    low, high = extremes[0].value, extremes[1].value
    return abs(value - (low + high) / 2) > high - low
