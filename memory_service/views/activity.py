"""How the tasks went: a row for each episode and metric, and their sums over time and by kind."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import add
from typing import Literal, NamedTuple

from sqlalchemy import (
    BigInteger,
    BindParameter,
    ColumnElement,
    Insert,
    and_,
    bindparam,
    delete,
    func,
    or_,
    select,
)

from lessonledger.wire.episodes import Ending
from memory_service.evidence import gain
from memory_service.ledger import facts
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Statement, listed, matching, upsert

from . import mentions
from .episodes import NOT_YET, Episodes, EpisodeState
from .evidence.reader import Reader
from .lessons import Lessons
from .rulings import Changes, Rulings
from .tables import activity, outcomes

BLOCK = 32
"""How many events make one step of the sums over time."""

Grouping = Literal["block", "topic", "failure"]


class Totals(NamedTuple):
    """Of the episodes that have an outcome, and are not set aside."""

    tasks: float = 0.0
    total: float = 0.0
    held_out: float = 0.0
    lessons: float = 0.0
    size: float = 0.0
    """The bytes of the lessons that were given."""
    exposure: float = 0.0
    score: float = 0.0
    weight: float = 0.0
    variance: float = 0.0

    @classmethod
    def of(cls, parts: Iterable[Sequence[float]]) -> "Totals":
        return cls(*map(sum, zip(*parts, strict=True)))

    @property
    def mean(self) -> float | None:
        return self.total / self.tasks if self.tasks else None

    @property
    def terms(self) -> gain.Terms:
        return gain.Terms(self.exposure, self.score, self.weight, self.variance)


class _Row(NamedTuple):
    seq: int
    metric: str
    model: str
    topic: int
    """0 if it has none."""
    status: str | None
    """None unless this is the episode's own metric."""
    aside: int
    value: float | None
    failure: int | None
    given: str
    withheld: str
    """Wordings by their `seq`, each between spaces."""
    held_out: int
    size: int
    exposure: float = 0.0
    score: float = 0.0
    weight: float = 0.0
    variance: float = 0.0


class Filter(NamedTuple):
    models: Sequence[str] = ()
    metric: str | None = None
    wordings: Sequence[str] = ()
    given: bool | None = None
    ending: Ending | None = None
    topic: int | None = None
    failure: int | None = None
    first: int = 0
    last: int = NOT_YET


_SPAN = (
    *matching(outcomes, "project"),
    outcomes.c.seq.between(bindparam("first"), bindparam("last")),
)
_IS_UNREPORTED = or_(outcomes.c.status == "failed", outcomes.c.status == "expired")
_BETWEEN = Statement(select(*(outcomes.c[name] for name in _Row._fields)).where(*_SPAN))
_UNREPORTED = Statement(select(outcomes.c.seq).where(*_SPAN, _IS_UNREPORTED))
_SAVE = upsert(outcomes, *_Row._fields[4:])
_FORGET = Statement(delete(outcomes).where(*matching(outcomes, "project", "seq", "metric")))
_ADD = Statement(
    Insert(activity),
    f" ON CONFLICT ({', '.join(column.name for column in activity.primary_key)}) DO UPDATE SET "
    + ", ".join(f"{name} = activity.{name} + excluded.{name}" for name in Totals._fields),
)
_STEP = (activity.c.number // bindparam("stride", type_=BigInteger)).label("step")
_SUMS = Statement(
    select(_STEP, *(func.sum(activity.c[name]) for name in Totals._fields))
    .where(*matching(activity, "project", "kind", "metric"), Among(activity.c.model, "models"))
    .group_by("step")
    .order_by("step")
)
_VALUES = Statement(
    select(outcomes.c.model, func.count(outcomes.c.value), func.sum(outcomes.c.value))
    .where(*matching(outcomes, "project", "metric"), Among(outcomes.c.seq, "seqs"))
    .where(outcomes.c.aside == 0, outcomes.c.value.is_not(None))
    .group_by(outcomes.c.model)
)
_CLOSINGS = ["outcome", "expired", "discard"]


class Activity:
    def __init__(self, log: Log, lessons: Lessons, episodes: Episodes) -> None:
        self._log, self._lessons, self._episodes = log, lessons, episodes
        self._unsaved = defaultdict[tuple[Grouping, str, str, int], Sequence[float]](Totals)

    def sums(
        self, kind: Grouping, models: Sequence[str], metric: str, stride: int = 1
    ) -> dict[int, Totals]:
        """By topic, by kind of failure, or by every `stride` blocks."""
        on = {"kind": kind, "models": listed(models), "metric": metric, "stride": stride}
        rows = self._log.session.rows(_SUMS, project=self._log.project, **on)
        return {step: Totals(*sums) for step, *sums in rows if sums[0] > 0}

    def mean(self, seqs: Sequence[int], models: Sequence[str] | None, metric: str) -> float | None:
        """The mean outcome of some episodes, on these models or on all."""
        on = {"project": self._log.project, "metric": metric, "seqs": listed(seqs)}
        rows = self._log.session.rows(_VALUES, **on)
        return Totals.of(row[1:] for row in rows if models is None or row[0] in models).mean

    def find(self, wanted: Filter, rulings: Rulings, limit: int, *, newest: bool) -> list[int]:
        """The events that opened the first such episodes, or the latest."""
        seqs = sorted(map(facts.seq_of, wanted.wordings))
        goals = {each.name: each.goal for each in rulings.metrics.values() if each.kind == "yes_no"}
        parameters = wanted._asdict() | {
            "first": max([wanted.first, *seqs[:1]]),
            "models": listed(wanted.models),
            **{f"wording_{place}": f"% {seq} %" for place, seq in enumerate(seqs)},
            **{
                goal: listed(name for name in goals if goals[name] == goal)
                for goal in ("increase", "decrease")
            },
        }
        equal = tuple(
            name for name in ("metric", "topic", "failure") if getattr(wanted, name) is not None
        )
        shape = (bool(wanted.models), equal, len(seqs), wanted.given, wanted.ending, newest)
        rows = self._log.session.rows(
            _search(*shape), project=self._log.project, limit=limit, **parameters
        )
        return [seq for (seq,) in rows]

    def open(self, seq: int, fact: facts.EpisodeOpened) -> None:
        self._log.session.add(_SAVE, (self._log.project, *self._opened(seq, fact)))

    def settle(
        self, reader: Reader, episode: EpisodeState, fact: facts.EpisodeOpened, at: int
    ) -> None:
        """Recompute an episode's rows, and update the sums by the difference."""
        old = {row.metric: row for row in self._rows(episode.seq, episode.seq)}
        own, found = old[fact.metric], reader.outcomes(episode, fact, at)
        reports = episode.unretracted_reports(reader.rulings)
        status = "discarded" if reports and not found else "open"
        kind = found[fact.metric].kind if fact.metric in found else None
        own = own._replace(failure=next((r.failure for r in reports if r.kind == kind), None))
        new = {fact.metric: own._replace(status=status, value=None, **gain.Terms()._asdict())}
        for metric, outcome in found.items():
            counts = outcome.residual is not None and not outcome.in_outage
            terms = gain.terms(fact.candidates if counts else (), outcome.residual or 0.0)
            new[metric] = own._replace(
                metric=metric,
                status=outcome.kind if metric == fact.metric else None,
                value=outcome.value,
                **terms._asdict(),
            )
        for metric in old | new:
            self._replace(old.get(metric), new.get(metric))

    def follow_ruling(self, reader: Reader, changes: Changes, at: int, *, repaired: bool) -> None:
        log, rulings = self._log, reader.rulings
        spans = [(span.first, span.last) for span in changes.spans]
        spans += [(seq, seq) for seq in mentions.of_kinds(log, changes.retractions, ["episode"])]
        for row in (row for span in spans for row in self._rows(*span)):
            self._replace(row, row._replace(aside=int(rulings.sets_aside(row.seq, row.model))))
        closings = (log[seq].fact for seq in mentions.of_kinds(log, changes.retractions, _CLOSINGS))
        stale = {facts.seq_of(each.episode) for each in closings if isinstance(each, facts.Closing)}
        if repaired or changes.reread_metrics:  # a crash may have another price
            rows = log.session.rows(_UNREPORTED, project=log.project, first=0, last=NOT_YET)
            stale.update(seq for (seq,) in rows)
        for seq in sorted(stale):
            episode, fact = self._episodes.get(seq), log[seq].fact
            if episode is not None and isinstance(fact, facts.EpisodeOpened):
                self.settle(reader, episode, fact, at)

    def save(self) -> None:
        for key, sums in self._unsaved.items():
            self._log.session.add(_ADD, (self._log.project, *key, *sums))
        self._unsaved.clear()

    def _opened(self, seq: int, fact: facts.EpisodeOpened) -> _Row:
        given = [*fact.standing, *(coin.lesson for coin in fact.candidates if coin.given)]
        withheld = [coin.lesson for coin in fact.candidates if not coin.given]
        self._lessons.load(given)
        return _Row(
            seq,
            fact.metric,
            fact.model,
            fact.topic or 0,
            status="open",
            aside=0,
            value=None,
            failure=None,
            given=_spaced(given),
            withheld=_spaced(withheld),
            held_out=int(fact.held_out),
            size=sum(len(self._lessons[id].text.encode()) for id in given),
        )

    def _replace(self, old: _Row | None, new: _Row | None) -> None:
        if old == new:
            return
        if new is not None:
            self._log.session.add(_SAVE, (self._log.project, *new))
        elif old is not None:
            where = {"seq": old.seq, "metric": old.metric}
            self._log.session.execute(_FORGET, project=self._log.project, **where)
        for sign, row in ((-1, old), (1, new)):
            if row is not None and row.value is not None and not row.aside:
                numbers = (1, row.value, row.held_out, row.given.count(" ") - 1, *row[-5:])
                change = [sign * number for number in numbers]
                groups: dict[Grouping, int] = {"block": row.seq // BLOCK, "topic": row.topic}
                if row.failure is not None:
                    groups["failure"] = row.failure
                for kind, number in groups.items():
                    key = kind, row.metric, row.model, number
                    self._unsaved[key] = list(map(add, self._unsaved[key], change))

    def _rows(self, first: int, last: int) -> list[_Row]:
        rows = self._log.session.rows(_BETWEEN, project=self._log.project, first=first, last=last)
        return list(map(_Row._make, rows))


def _spaced(wordings: list[str]) -> str:
    return " " + "".join(f"{id.removeprefix('les_')} " for id in wordings)


@lru_cache(maxsize=256)
def _search(
    by_model: bool,
    equal: tuple[str, ...],
    wordings: int,
    given: bool | None,
    ending: Ending | None,
    newest: bool,
) -> Statement:
    column = outcomes.c
    tests = [*_SPAN, *matching(outcomes, *equal)]
    if "metric" not in equal:
        tests.append(column.status.is_not(None))
    if by_model:
        tests.append(Among(column.model, "models"))
    if ending is not None:
        tests.append(_ended(ending))
    if wordings:
        sides = {True: [column.given], False: [column.withheld]}
        names: list[BindParameter[str]] = [
            bindparam(f"wording_{place}") for place in range(wordings)
        ]
        either = sides[given] if given is not None else [column.given, column.withheld]
        tests.append(or_(*(side.like(name) for side in either for name in names)))
        tests += [column.given.not_like(name) for name in names if given is False]
    order = column.seq.desc() if newest else column.seq
    return Statement(select(column.seq).where(*tests).order_by(order).limit(bindparam("limit")))


def _ended(ending: Ending) -> ColumnElement[bool]:
    column = outcomes.c
    if ending == "discarded":
        return or_(column.status == "discarded", column.aside == 1)

    def came_out(if_increasing: int) -> ColumnElement[bool]:
        return or_(
            and_(column.value == if_increasing, Among(column.metric, "increase")),
            and_(column.value == 1 - if_increasing, Among(column.metric, "decrease")),
        )

    tests = {
        "passed": came_out(1),
        "failed": or_(came_out(0), column.status == "failed"),
        "crashed": column.status == "failed",
        "expired": column.status == "expired",
        "open": column.status == "open",
    }
    return and_(column.aside == 0, tests[ending])
