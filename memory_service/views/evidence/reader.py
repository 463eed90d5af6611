"""The only way from the log to entries: what each event counts for, under some corrections."""

import heapq
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Text, bindparam, func, insert, literal_column, select, tuple_

from lessonledger.wire.common import as_term
from memory_service.evidence.pool import Position
from memory_service.evidence.segments import NOWHERE, Placement, placement
from memory_service.ledger.facts import Coin, EpisodeOpened, PairRun, TrialRun, VerdictGiven
from memory_service.ledger.log import FACT, Log, decode_fact
from memory_service.ledger.sql import Among, Row, Statement, listed, matching
from memory_service.ledger.tables import events

from ..codec import fingerprint
from ..episodes import NOT_YET, EpisodeState, OutcomeReport, Repair, price, unpack_episode
from ..mentions import WHOLE_MEMORY
from ..rulings import Rulings
from ..tables import datasets, episodes, mentions

Stated = TrialRun | VerdictGiven
Run = Stated | EpisodeOpened | PairRun
STATEMENTS = (TrialRun, VerdictGiven)

BLOCK = 8_192
"""How many events are stored together as columns."""
_PAGE = 2_000


class PoolKey(NamedTuple):
    lesson: str
    model: str
    metric: str


class Outcome(NamedTuple):
    """How one metric of an episode stands at some moment."""

    value: float | None
    """None for a failure that cannot be priced yet."""
    residual: float | None
    """None while it counts for nothing."""
    kind: str
    since: int
    """The event at which it was queued, or at which the episode first counted."""
    is_queued: bool
    in_outage: bool
    failure: int | None = None
    """The kind of failure, if it was one."""
    by_topic: bool = False


class Entry(Struct, gc=False):
    """One change to one lesson's evidence: a trial, a verdict, or a move in an outcome."""

    position: Position
    key: PoolKey
    """A verdict has no metric."""
    fact: Run
    is_superseded: bool
    """A retest has set it aside."""
    place: Placement = NOWHERE
    coin: Coin | None = None
    before: Outcome | None = None
    after: Outcome | None = None
    first_run: "Entry | None" = None
    outcomes: tuple[float, float] | None = None
    """Of an audit's pair: with the lesson, and without."""

    @property
    def dataset(self) -> tuple[PoolKey, str, bool] | None:
        """Of the trials that agree in this, only the first counts."""
        if isinstance(self.fact, TrialRun) and self.fact.dataset is not None:
            return self.key, dataset_key(self.fact.metric, self.fact.dataset), self.is_superseded
        return None


def _event(seq: ColumnElement[int]) -> list[ColumnElement[Any]]:
    """An event's fact, and its state if it is an episode. Subqueries leave planners no choice."""
    project = bindparam("project", type_=Text)
    state = select(episodes.c.state).where(episodes.c.project == project, episodes.c.seq == seq)
    fact = select(FACT).where(events.c.project == project, events.c.seq == seq)
    return [fact.scalar_subquery(), state.scalar_subquery()]


_ORDER = (mentions.c.seq, mentions.c.began)
_OF_WORDING = Statement(
    select(*_ORDER, *_event(mentions.c.began))
    .where(*matching(mentions, "project", "lesson"), mentions.c.began > 0)
    .where(tuple_(*_ORDER) > tuple_(bindparam("after"), bindparam("began")))
    .where(mentions.c.seq <= bindparam("until"))
    .order_by(*_ORDER)
    .limit(_PAGE)
)
_KINDS: list[ColumnElement[str]] = [literal_column("'trial'"), literal_column("'verdict'")]
_ALL_STATEMENTS = Statement(
    select(events.c.seq, FACT)
    .where(*matching(events, "project"), events.c.kind.in_(_KINDS))
    .where(events.c.seq > bindparam("after"), events.c.seq <= bindparam("until"))
    .order_by(events.c.seq)
)
_NAMING = select(mentions.c.began).where(
    *matching(mentions, "project"),
    Among(mentions.c.lesson, "wordings"),
    mentions.c.seq > bindparam("after"),
    mentions.c.seq <= bindparam("until"),
)
_STATING = _NAMING.where(mentions.c.began == mentions.c.seq)
_STATEMENTS_OF = Statement(
    _STATING.add_columns(_event(mentions.c.began)[0]).order_by(mentions.c.seq)
)
_COUNT_STATEMENTS = Statement(_STATING.with_only_columns(func.count()))
_EPISODES = (
    select(episodes.c.seq, _event(episodes.c.seq)[0], episodes.c.state)
    .where(*matching(episodes, "project"), episodes.c.seq > bindparam("after"))
    .where(episodes.c.seq <= bindparam("until"))
    .order_by(episodes.c.seq)
)
_ALL_EPISODES = Statement(_EPISODES.limit(_PAGE))
_EPISODES_OF = Statement(
    _EPISODES.where(episodes.c.seq.in_(_NAMING.where(mentions.c.began != mentions.c.seq)))
)
_ON_DATASET = Statement(
    select(datasets.c.seq, _event(datasets.c.seq)[0])
    .where(*matching(datasets, "project", "dataset"))
    .where(Among(datasets.c.lesson, "wordings"), Among(datasets.c.model, "models"))
    .where(datasets.c.seq > bindparam("after"), datasets.c.seq < bindparam("before"))
    .order_by(datasets.c.seq)
    .limit(4)
)
_INDEX = Statement(insert(mentions))
_INDEX_DATASET = Statement(insert(datasets))


def index(log: Log, at: int, seq: int, fact: Run) -> None:
    """Note that event `at` may have changed what the trial or episode of event `seq` counts for."""
    add, project = log.session.add, log.project
    if isinstance(fact, STATEMENTS):
        add(_INDEX, (project, wording := fact.wording or fact.lesson, at, seq))
        if isinstance(fact, TrialRun) and fact.dataset is not None:
            dataset = dataset_key(fact.metric, fact.dataset)
            add(_INDEX_DATASET, (project, wording, dataset, seq, fact.model))
        return
    if isinstance(fact, PairRun):
        wordings = [*fact.first, *fact.second]
    else:
        wordings = [coin.lesson for coin in _coins(fact) if 0 < coin.chance < 1]
    for wording in wordings:
        add(_INDEX, (project, wording, at, seq))


class Reader(Struct, gc=False):
    log: Log
    rulings: Rulings
    repairs: Sequence[Repair]

    def history(self, lesson: str, after: int, until: int) -> Iterator[Entry]:
        """A lesson's entries between two events, in the order in which they count."""
        each = [self._rows(wording, after, until) for wording in self.rulings.wordings(lesson)]
        rows = each[0] if len(each) == 1 else (row for row, _ in groupby(heapq.merge(*each)))
        for at, seq, body, state in rows:
            yield from self.entries(at, seq, *_decoded(body, state), only=lesson)

    def statements(
        self, wordings: Collection[str] | None, after: int, until: int
    ) -> list[tuple[int, Stated]]:
        """The trials and verdicts of some wordings, or of all, whether or not they count."""
        statement = _ALL_STATEMENTS if wordings is None else _STATEMENTS_OF
        rows = self._query(statement, wordings or (), after, until)
        found = ((seq, _decode(body)) for seq, body in rows)
        return [(seq, fact) for seq, fact in found if not isinstance(fact, PairRun)]

    def count_statements(self, wordings: Collection[str]) -> int:
        return int(self._query(_COUNT_STATEMENTS, wordings, 0, NOT_YET)[0][0])

    def episodes(
        self, wordings: Collection[str] | None, until: int
    ) -> Iterator[tuple[EpisodeOpened, EpisodeState]]:
        """Those that tested some wordings, or all, but for any that are set aside."""
        statement, after = _ALL_EPISODES if wordings is None else _EPISODES_OF, 0
        while rows := self._query(statement, wordings or (), after, until):
            for after, body, state in rows:
                if not self.rulings.sets_aside(after, (episode := unpack_episode(state)).model):
                    yield _decode(body), episode

    def entries(
        self, at: int, seq: int, fact: Run, episode: EpisodeState | None, only: str | None = None
    ) -> list[Entry]:
        """What event `at` changed in the trial, verdict or episode of event `seq`."""
        if self.rulings.sets_aside(seq, None if episode is None else episode.model):
            return []
        if isinstance(fact, STATEMENTS):
            entry = self.statement(seq, fact)
            if fact.conditions:
                entry.place = Placement(_terms(fact))
            if isinstance(fact, TrialRun) and fact.dataset is not None:
                entry.first_run = self.first_run(entry)
            return [entry]
        if isinstance(fact, PairRun):
            return self.pair(seq, fact, only)
        assert episode is not None
        before, after = self.outcomes(episode, fact, at - 1), self.outcomes(episode, fact, at)
        moved = [name for name in before | after if before.get(name) != after.get(name)]
        model, terms = self.rulings.model(fact.model), _terms(fact)
        return [
            Entry(
                (at, seq),
                PoolKey(lesson, model, metric),
                fact,
                seq < self.rulings.retested_at(coin.lesson, fact.model),
                placement(terms, fact.topic, coin.nearness),
                coin,
                before.get(metric),
                after.get(metric),
            )
            for lesson, coin in (self.coins(fact).items() if moved else ())
            if only in (None, lesson)
            for metric in moved
        ]

    def statement(self, seq: int, fact: Stated) -> Entry:
        rulings, wording = self.rulings, fact.wording or fact.lesson
        metric = fact.metric if isinstance(fact, TrialRun) else ""
        key = PoolKey(rulings.root(wording), rulings.model(fact.model), metric)
        return Entry((seq, seq), key, fact, seq < rulings.retested_at(wording, fact.model))

    def pair(self, seq: int, fact: PairRun, only: str | None = None) -> list[Entry]:
        rulings, model = self.rulings, self.rulings.model(fact.model)
        return [
            Entry(
                (seq, seq),
                PoolKey(lesson, model, metric),
                fact,
                seq < rulings.retested_at(wording, fact.model),
                outcomes=(first, second) if in_first else (second, first),
            )
            for lesson, (wording, in_first) in self.sides(fact).items()
            if only in (None, lesson) and fact.audit not in rulings.retracted
            for metric, (first, second) in fact.outcomes.items()
        ]

    def sides(self, fact: PairRun) -> dict[str, tuple[str, bool]]:
        """Each lesson that only one run had: a wording of it, and whether that was the first."""
        root = self.rulings.root
        first = {root(wording): (wording, True) for wording in fact.first}
        second = {root(wording): (wording, False) for wording in fact.second}
        return {
            id: side for id, side in (first | second).items() if (id in first) != (id in second)
        }

    def coins(self, fact: EpisodeOpened) -> dict[str, Coin]:
        """One for each lesson under test. It was given if any of its wordings was."""
        root, coins = self.rulings.root, dict[str, Coin]()
        for coin in _coins(fact):
            if (other := coins.get(lesson := root(coin.lesson))) is not None:
                chance = 1 - (1 - coin.chance) * (1 - other.chance)
                bands = {coin.nearness, other.nearness}
                nearness = max((band for band in bands if band is not None), default=None)
                given, target = coin.given or other.given, other.target or coin.target
                coin = Coin(other.lesson, chance, given, nearness, target)
            coins[lesson] = coin
        certain = set(map(root, fact.standing))
        return {id: coin for id, coin in coins.items() if 0 < coin.chance < 1 and id not in certain}

    def outcomes(self, episode: EpisodeState, fact: EpisodeOpened, at: int) -> dict[str, Outcome]:
        """Each metric's outcome as of event `at`.

        The first report counts, except that a real value replaces a crash, and any report replaces
        an expiry.
        """
        found: dict[str, Outcome] = {}
        for report in episode.unretracted_reports(self.rulings, at):
            if report.kind == "discarded":
                return {}
            for metric in dict.fromkeys([episode.metric, *report.values]):
                earlier = found.get(metric)
                if earlier is None or (earlier.kind, report.kind) in _REPLACEMENTS:
                    found[metric] = self._outcome(episode, fact, report, metric, earlier, at)
        return found

    def _outcome(
        self,
        episode: EpisodeState,
        fact: EpisodeOpened,
        report: OutcomeReport,
        metric: str,
        earlier: Outcome | None,
        at: int,
    ) -> Outcome:
        is_queued = report.counted_at > at
        fallback = report.forecasts if is_queued else episode.baselines
        expected, prices = fact.expected.get(metric, fallback.get(metric)), report.prices
        for repair in self.repairs:
            is_bent = episode.seq <= repair.last and report.seq >= repair.first
            if is_bent and (repair.model, repair.metric) == (episode.model, metric):
                expected, prices = repair.expected, repair.prices
        if (value := report.values.get(metric)) is None:
            value = price(self.rulings, metric, prices)
        residual = None if value is None else 0.0 if expected is None else value - expected
        since = report.seq if is_queued else report.counted_at
        if earlier and earlier.residual is not None and not is_queued:
            since = earlier.since
        in_outage = report.in_outage and not is_queued
        found = value, residual, report.kind, since, is_queued, in_outage
        if metric != episode.metric:
            return Outcome(*found)
        return Outcome(*found, report.failure, report.by_topic)

    def first_run(self, entry: Entry) -> Entry | None:
        """If a trial is a rerun of a dataset, the one that counts."""
        rulings, dataset, after = self.rulings, entry.dataset, 0
        if dataset is None:
            return None
        same = {
            "project": self.log.project,
            "dataset": dataset[1],
            "wordings": listed(rulings.wordings(entry.key.lesson)),
            "models": listed(rulings.model_names(entry.key.model)),
        }
        while rows := self.log.session.rows(
            _ON_DATASET, after=after, before=entry.position[1], **same
        ):
            for after, body in rows:
                earlier = self.statement(after, _decode(body))
                if after not in rulings.retracted and earlier.dataset == dataset:
                    return earlier
        return None

    def _query(
        self, statement: Statement, wordings: Iterable[str], after: int, until: int
    ) -> list[Row]:
        span = {"project": self.log.project, "after": after, "until": until}
        return self.log.session.rows(statement, wordings=listed(wordings), **span)

    def _rows(self, wording: str, after: int, until: int) -> Iterator[Row]:
        log, cursor = self.log, {"after": after, "began": NOT_YET}
        while True:
            rows = log.session.rows(
                _OF_WORDING, project=log.project, lesson=wording, until=until, **cursor
            )
            yield from rows
            if len(rows) < _PAGE:
                return
            cursor = {"after": rows[-1][0], "began": rows[-1][1]}


_REPLACEMENTS = {("expired", "reported"), ("expired", "failed"), ("failed", "reported")}
_decode: Any = decode_fact


def _decoded(body: str, state: bytes | None) -> tuple[Run, EpisodeState | None]:
    return _decode(body), None if state is None else unpack_episode(state)


def _coins(fact: EpisodeOpened) -> list[Coin]:
    return [*fact.candidates, Coin(WHOLE_MEMORY, 1 - fact.holdout, not fact.held_out)]


def _terms(fact: Stated | EpisodeOpened) -> list[tuple[str, str]]:
    return [(key, as_term(value)) for key, value in fact.conditions.items()]


@lru_cache(maxsize=1_024)
def dataset_key(metric: str, dataset: str) -> str:
    """People spell one dataset's name with other capitals and spaces."""
    return fingerprint(f"{metric}\n{' '.join(dataset.casefold().split())}")
