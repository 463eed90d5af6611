"""Each kind of failure: when it was seen, which lessons aim at it, and who has reflected on it."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from sqlalchemy import ColumnElement, Text, bindparam, func, insert, null, or_, select, update

from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log
from memory_service.ledger.sql import Among, Row, Statement, listed, matching

from .codec import fingerprint, pack, unpacker
from .rulings import Rulings
from .tables import reflections, sightings, targets

NO_TOPIC = 0
_LOOK_BACK = 200_000
"""How many events are searched for the newest failures."""
_RESEMBLANCE_IF_UNLOGGED = 40


class Sighting(NamedTuple):
    """One failure: an outcome, an observation, or the text that a lesson named as its target."""

    kind: int
    seq: int
    fingerprint: str | None
    """Of its signature. None if it had no text, or that was redacted."""
    topic: int | None
    """Set where the kind is that of all the undescribed failures in a topic."""
    model: str | None
    """None for a lesson's target, which nobody saw happen."""
    episode: int | None
    task_topic: int | None
    """Set for an episode's failure that has a text."""

    def stands(self, rulings: Rulings) -> bool:
        if self.episode is None:
            return self.seq not in rulings.retracted
        is_withdrawn = self.seq in rulings.retracted or self.episode in rulings.retracted
        return not (is_withdrawn or rulings.sets_aside(self.episode, self.model))


class Complaint(Struct, array_like=True, gc=False):
    """What an episode's failure says about lessons."""

    given: list[str]
    concerns: str | None
    resemblance: int


class Aim(NamedTuple):
    """A wording that was written against a kind."""

    kind: int
    lesson: str
    resemblance: int | None
    """To the failures that it was written from, in hundredths, if a reflection wrote it."""


def _ordered(
    *where: ColumnElement[bool], newest: bool = True, also: Iterable[str] = ()
) -> Statement:
    rows = select(*(sightings.c[name] for name in [*Sighting._fields, *also]))
    order = sightings.c.seq.desc() if newest else sightings.c.seq
    rows = rows.where(*matching(sightings, "project"), *where)
    return Statement(rows.order_by(order).limit(bindparam("limit")))


_OF_KIND = matching(sightings, "kind")
_HAS_TEXT = sightings.c.fingerprint.is_not(None)
_ON = (
    Among(sightings.c.model, "models"),
    or_(sightings.c.metric.is_(None), *matching(sightings, "metric")),
)
_SINCE = sightings.c.seq > bindparam("after")
_NEWEST = _ordered(_SINCE)
_NEWEST_ON = _ordered(_SINCE, *_ON)
_NEWEST_OF_KIND = _ordered(*_OF_KIND)
_NEWEST_OF_KIND_ON = _ordered(*_OF_KIND, _SINCE, *_ON)
_ONE = _ordered(*matching(sightings, "kind", "seq"))
_FIRST_OF_KIND = _ordered(*_OF_KIND, newest=False)
_FIRST_WITH_TEXT = _ordered(*_OF_KIND, _HAS_TEXT, newest=False)
_WITH_SIGNATURE = _ordered(*matching(sightings, "fingerprint"), _HAS_TEXT)
_IN_TOPIC = _ordered(*matching(sightings, "topic"), sightings.c.topic.is_not(None))
_COMPLAINTS = _ordered(
    *matching(sightings, "task_topic"),
    sightings.c.task_topic.is_not(None),
    sightings.c.seq.between(bindparam("after"), bindparam("until")),
    *_ON,
    also=["complaint"],
)
_LAST_ID = Statement(
    select(func.max(sightings.c.kind)).where(*matching(sightings, "project"), sightings.c.kind > 0)
)
_COUNTS = Statement(
    select(sightings.c.kind, func.count(sightings.c.episode), func.count())
    .where(*matching(sightings, "project"), *_ON)
    .group_by(sightings.c.kind)
)
_CORRECTED = _ordered(
    *_ON,
    or_(
        Among(sightings.c.seq.cast(Text), "seqs"),
        Among(sightings.c.episode.cast(Text), "seqs"),
        sightings.c.episode.between(bindparam("first"), bindparam("last")),
    ),
)
_MODELS = Statement(select(sightings.c.model).where(*matching(sightings, "project")).distinct())
_AIMS = Statement(
    select(targets.c.kind, targets.c.lesson, targets.c.resemblance)
    .where(*matching(targets, "project"), Among(targets.c.kind, "kinds"))
    .where(targets.c.seq <= bindparam("until"))
    .order_by(targets.c.kind, targets.c.seq)
)
_REFLECTIONS = Statement(
    select(reflections.c.seq)
    .where(*matching(reflections, "project", "kind"))
    .order_by(reflections.c.seq)
)
_ADD, _ADD_TARGET, _ADD_REFLECTION = (
    Statement(insert(table)) for table in (sightings, targets, reflections)
)
_BLANK = Statement(
    update(sightings)
    .where(sightings.c.project == bindparam("name"), sightings.c.seq == bindparam("event"))
    .values(fingerprint=null())
)
_RATE_AIM = Statement(
    update(targets)
    .where(targets.c.project == bindparam("name"), targets.c.kind == bindparam("failure"))
    .where(targets.c.seq == bindparam("event"))
    .values(resemblance=bindparam("cosine"))
)
_unpack_complaint = unpacker(Complaint)


def _complaint(opening: facts.EpisodeOpened, outcome: facts.OutcomeReported) -> Complaint:
    return Complaint(
        given_in(opening), outcome.concerns, outcome.resemblance or _RESEMBLANCE_IF_UNLOGGED
    )


def given_in(opening: facts.EpisodeOpened) -> list[str]:
    return [*opening.standing, *(coin.lesson for coin in opening.candidates if coin.given)]


class FailureKinds:
    def __init__(self, log: Log) -> None:
        self._log = log

    def add(self, event: Event) -> None:
        """Take in any event, of which few name a kind."""
        fact, log = event.fact, self._log
        row = dict.fromkeys(["topic", "model", "metric", "episode", "task_topic", "complaint"])
        match fact:
            case facts.OutcomeReported(failure=int(kind)):
                opening = log[episode := facts.seq_of(fact.episode)].fact
                assert isinstance(opening, facts.EpisodeOpened)
                row.update(model=opening.model, metric=opening.metric, episode=episode)
                if fact.by_topic:
                    row["topic"] = opening.topic or NO_TOPIC
                else:
                    row["task_topic"] = opening.topic or NO_TOPIC
                    row["complaint"] = pack(_complaint(opening, fact))
            case facts.FailureSeen(failure=int(kind)):
                row["model"] = fact.model
            case facts.LessonWritten(prevents=int(kind)):
                target = {"project": log.project, "kind": kind, "seq": event.seq}
                log.session.add(
                    _ADD_TARGET, {**target, "lesson": fact.wording, "resemblance": None}
                )
                if not fact.describes_target:
                    return
            case facts.ReflectionBegun() | facts.ReflectionEnded():
                log.session.add(_ADD_REFLECTION, (log.project, fact.failure, event.seq))
                if isinstance(fact, facts.ReflectionEnded) and fact.resemblance is not None:
                    aim = {"name": log.project, "failure": fact.failure, "event": fact.written}
                    log.session.execute(_RATE_AIM, **aim, cosine=fact.resemblance)
                return
            case _:
                return
        signature = event.prose.signature
        row.update(kind=kind, seq=event.seq, fingerprint=signature and fingerprint(signature))
        log.session.add(_ADD, {"project": log.project, **row})

    def blank(self, seq: int) -> None:
        self._log.session.execute(_BLANK, name=self._log.project, event=seq)

    def last_id(self) -> int:
        return int(self._rows(_LAST_ID)[0][0] or 0)

    def newest(self, limit: int) -> list[Sighting]:
        return self._sightings(_NEWEST, after=self._log.head.seq - _LOOK_BACK, limit=limit)

    def newest_on(self, models: Sequence[str], metric: str, limit: int) -> list[Sighting]:
        on = {"models": listed(models), "metric": metric, "after": self._log.head.seq - _LOOK_BACK}
        return self._sightings(_NEWEST_ON, **on, limit=limit)

    def newest_of(self, kind: int, limit: int) -> list[Sighting]:
        return self._sightings(_NEWEST_OF_KIND, kind=kind, limit=limit)

    def newest_of_kind_on(
        self, kind: int, models: Sequence[str], metric: str, after: int, limit: int
    ) -> list[Sighting]:
        on = {"models": listed(models), "metric": metric, "after": after}
        return self._sightings(_NEWEST_OF_KIND_ON, kind=kind, **on, limit=limit)

    def complaints(
        self, topics: Iterable[int], models: Sequence[str], metric: str, until: int, limit: int
    ) -> list[tuple[Sighting, Complaint]]:
        """The latest failures with a text on the tasks of some topics, newest first."""
        on = {"models": listed(models), "metric": metric, "limit": limit}
        between = {"after": until - _LOOK_BACK, "until": until}
        rows = (
            row for t in topics for row in self._rows(_COMPLAINTS, task_topic=t, **on, **between)
        )
        latest = heapq.nlargest(limit, rows, key=lambda row: row[1])
        return [(Sighting(*row[:-1]), _unpack_complaint(row[-1])) for row in latest]

    def get(self, kind: int, seq: int) -> Sighting:
        return self._sightings(_ONE, kind=kind, seq=seq, limit=1)[0]

    def first_of(self, kind: int, limit: int) -> list[Sighting]:
        return self._sightings(_FIRST_OF_KIND, kind=kind, limit=limit)

    def with_signature(self, signature: str, limit: int) -> list[Sighting]:
        return self._sightings(_WITH_SIGNATURE, fingerprint=fingerprint(signature), limit=limit)

    def founder(self, kind: int) -> str | None:
        """The fingerprint of its first text that is left."""
        first = self._sightings(_FIRST_WITH_TEXT, kind=kind, limit=1)
        return first[0].fingerprint if first else None

    def of_topic(self, topic: int | None) -> int | None:
        found = self._sightings(_IN_TOPIC, topic=topic or NO_TOPIC, limit=1)
        return found[0].kind if found else None

    def text(self, sighting: Sighting) -> str:
        """Empty if it had none, or was redacted."""
        prose = self._log[sighting.seq].prose
        return prose.failure or prose.text or ""

    def models(self) -> list[str]:
        return [model for (model,) in self._rows(_MODELS) if model is not None]

    def counts(
        self, models: Sequence[str], metric: str, rulings: Rulings
    ) -> tuple[Counter[int], Counter[int]]:
        """Each kind's episodes and observations, less those that were retracted or set aside."""
        on = {"models": listed(models), "metric": metric}
        episodes, observations = Counter[int](), Counter[int]()
        for kind, in_episodes, in_all in self._rows(_COUNTS, **on):
            episodes[kind], observations[kind] = in_episodes, in_all - in_episodes
        first, last = rulings.extent_of_spans()
        suspects = {"seqs": listed(map(str, rulings.retracted)), "first": first, "last": last}
        for each in self._sightings(_CORRECTED, **on, **suspects, limit=self._log.head.seq):
            if not each.stands(rulings):
                (observations if each.episode is None else episodes)[each.kind] -= 1
        return episodes, observations

    def targeting(self, kind: int) -> list[str]:
        """The wordings that were written against it, oldest first."""
        return sorted(
            {aim.lesson for aim in self.aims([kind], self._log.head.seq)}, key=facts.seq_of
        )

    def aims(self, kinds: Collection[int], until: int) -> list[Aim]:
        return [Aim(*row) for row in self._rows(_AIMS, kinds=listed(kinds), until=until)]

    def reflections(self, kind: int) -> Iterator[Event]:
        return (self._log[seq] for (seq,) in self._rows(_REFLECTIONS, kind=kind))

    def _sightings(self, statement: Statement, **parameters: object) -> list[Sighting]:
        return [Sighting(*row) for row in self._rows(statement, **parameters)]

    def _rows(self, statement: Statement, **parameters: object) -> list[Row]:
        return self._log.session.rows(statement, project=self._log.project, **parameters)
