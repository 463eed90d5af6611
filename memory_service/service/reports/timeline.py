"""One lesson's evidence and decision through time, by running the gate over the log again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

from msgspec import structs

from lessonledger.wire.common import Action
from lessonledger.wire.decisions import Basis
from memory_service.evidence.effect import Interval, interval
from memory_service.evidence.family import Family
from memory_service.evidence.gate import Case, Kin, judge
from memory_service.evidence.pool import Pool
from memory_service.ledger.log import as_datetime
from memory_service.views import overview
from memory_service.views.entries import Entry
from memory_service.views.evidence import Pools
from memory_service.views.families import FamilyKey
from memory_service.views.fold import Fold
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views
from memory_service.views.records import entries_of

from ..deciding import Decider
from .pooled import family_wordings

# Each correction means folding everything again, so only the latest ones are replayed.
_MOST_CORRECTIONS = 12
_MOST_STOPS = 240
_NO_KIN = Kin(None, Family, Pool)
_PROJECT_WIDE = ("alias", "retest", "metric", "quarantine")


@dataclass(frozen=True)
class Moment:
    seq: int
    at: datetime
    action: Action
    basis: Basis | None
    effect: Interval
    trials: int
    episodes: int


def timeline(views: Views, lesson: str, on: tuple[str, str], until: int) -> list[Moment]:
    """The moments at which its evidence or its decision moved; a sample of them, if many."""
    moments: list[Moment] = []
    starts = _corrections(views, lesson, until)
    for start, following in zip(starts, [*starts[1:], until + 1], strict=True):
        replay = _Replay(views, lesson, on, following - 1)
        for moment in replay.moments(start, max(_MOST_STOPS * (following - start) // until, 40)):
            if not moments or _state(moment) != _state(moments[-1]):
                moments.append(moment)
    return moments


def _state(moment: Moment) -> tuple[object, ...]:
    return moment.action, moment.basis, moment.effect, moment.trials, moment.episodes


def _corrections(views: Views, lesson: str, until: int) -> list[int]:
    """The lesson's first event, then those that changed what its evidence is taken to mean."""
    first, wordings = views.lessons[lesson].seq, views.rulings.wordings(lesson)
    found = overview.newest_rulings(
        views.log, wordings, _PROJECT_WIDE, range(first, until + 1), _MOST_CORRECTIONS
    )
    return [first, *reversed(found)]


class _Replay:
    """The evidence part of the way through a fold, under the rulings in force at its end."""

    def __init__(self, views: Views, lesson: str, on: tuple[str, str], until: int) -> None:
        self.rulings = views.evidence_as_of(until if until < views.log.head.seq else None).rulings
        self._views = views
        self._on = on
        self._until = until
        self._lesson: LessonRecord = views.lessons[self.rulings.root(lesson)]
        self._fold = Fold(self.rulings)
        self._pools: dict[str, dict[tuple[str, str], Pool]] = {}

    def moments(self, start: int, stops: int) -> Iterator[Moment]:
        """At `start`, wherever its own evidence turns, and at about `stops` events besides."""
        entries = self._entries()
        for entry in entries:
            if entry.position[0] <= start:
                self._add(entry)
        yield self._moment(start)
        later = (entry for entry in entries if entry.position[0] > start)
        events = [(seq, list(at)) for seq, at in groupby(later, lambda entry: entry.position[0])]
        own = [seq for seq, at in events if any(map(self._is_own, at))]
        marked = _sample(own, stops) | _sample([seq for seq, _ in events], stops)
        alone = self._alone()
        for seq, at in events:
            for entry in at:
                self._add(entry)
            before, alone = alone, self._alone()
            if seq in marked or alone != before:
                yield self._moment(seq)

    def load(self, lessons: Iterable[str]) -> None:
        """They are all in memory."""

    def pools_of(self, lesson: str) -> Pools:
        return self._pools.get(lesson, {})

    def verdict_count(self, lesson: str, model: str) -> int:
        return self._fold.verdicts[lesson, model]

    def family(self, key: FamilyKey) -> Family:
        if key.name is not None:
            return Family.of(self._members(key).values(), named=True)
        # Lessons with no family can be a whole project, so the others are taken as they are now.
        fit = structs.replace(self._views.pools.family(key).fit)
        now, then = (
            each.pools_of(self._lesson.id).get(key[1:]) for each in (self._views.pools, self)
        )
        fit.replace([(now or Pool()).family_share.sums], [(then or Pool()).family_share.sums])
        return Family(fit)

    def best_of_family(self, key: FamilyKey) -> Pool:
        members = self._members(key)
        return members[max(members, key=lambda id: (members[id].family_share.sums.score, id))]

    def _members(self, key: FamilyKey) -> dict[str, Pool]:
        found = {id: pools.get(key[1:]) for id, pools in self._pools.items()}
        return {id: pool for id, pool in found.items() if pool and pool.own.sums.weight > 0}

    def _entries(self) -> list[Entry]:
        rulings, family = self.rulings, self._lesson.family
        wordings = set(rulings.wordings(self._lesson.id))
        if family is not None:
            wordings = family_wordings(self._views, rulings, family)
        names = rulings.model_names(rulings.model(self._on[0]))
        entries = entries_of(self._views.log, wordings, rulings.retracted, self._until)
        wanted = (entry for entry in entries if entry.metric and entry.fact.model in names)
        return sorted(wanted, key=lambda entry: (entry.position, entry.wording))

    def _is_own(self, entry: Entry) -> bool:
        return self.rulings.root(entry.wording) == self._lesson.id

    def _add(self, entry: Entry) -> None:
        if added := self._fold.add(entry):
            key = added[0]
            self._pools.setdefault(key.lesson, {})[key[1:]] = self._fold.pools[key]

    def _alone(self) -> list[object]:
        """What each pool says with no family to lean on, which is quick to ask at every event."""
        cases = [Case(pool, _NO_KIN) for pool in self.pools_of(self._lesson.id).values()]
        for case in cases:
            case.belief = 0.0
        return [judge(case, strict=True) for case in cases]

    def _moment(self, seq: int) -> Moment:
        decider = Decider(self._views, *self._on, until=seq, evidence=self)
        judgement, pool = decider.judge(self._lesson), decider.case(self._lesson).pool
        effect = interval(pool.own, decrease=decider.metric.goal == "decrease")
        at = as_datetime(self._views.log[seq].at)
        return Moment(seq, at, *judgement[:2], effect, pool.trials, pool.episodes)


def _sample(seqs: list[int], most: int) -> set[int]:
    """Evenly spaced, and always with the last."""
    return set(seqs[:: -(len(seqs) // (most + 1) + 1)])
