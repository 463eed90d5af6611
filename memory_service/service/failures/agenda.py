"""Which kinds of failure are due for reflection, and what became of earlier lessons on each."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_service.evidence import gate
from memory_service.evidence.alternatives import PROOF
from memory_service.evidence.precedents import LEAST_RESEMBLANCE
from memory_service.evidence.targets import PROMISING, KindEvidence
from memory_service.ledger.facts import EpisodeOpened, ReflectionBegun, ReflectionEnded
from memory_service.ledger.log import Event, now
from memory_service.views.failure_kinds import Sighting
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider
from .listing import LATELY, label, lessons_against
from .observations import RIPE

LEASE_SECONDS = 600

Reach = Literal["local", "spread", "unknown"]
"""Whether a kind comes on similar tasks, or on all sorts, or its tasks do not tell."""

_FEWEST = 3
"""Fewer failures than this show no pattern."""
_WAITS: dict[Reach, tuple[int, float]] = {
    "local": (_FEWEST, 1.3),
    "spread": (RIPE, 2.0),
    "unknown": (RIPE, 1.6),
}
"""How many failures the first try waits for, and how that grows with each later one."""
_COMMON = 0.1
"""A lesson for any task takes room in every prompt, so a rarer kind than this waits longer."""
_SAMPLE = 20
_ALIKE = 0.5
"""The correlation from which two topics count as one sort of task."""
_Z_OF_LOCAL, _LEAST_VARIANCE = 2.5, 0.3
_MOST_ALIKE_IF_SPREAD = 0.2
"""As a share of the pairs of its failures."""
_TO_JUDGE, _TO_GIVE_UP, _TO_PERSIST = 6, 15, 20
"""How many more failures reject a lesson that does not help, shows no sign, or helps too little."""
_EPISODES_RECALLED = 3


class Attempt(NamedTuple):
    begun: Event
    ended: ReflectionEnded | None
    """Its answer, or else its release."""

    @property
    def is_answered(self) -> bool:
        return self.ended is not None and not self.ended.released


def attempts(events: Iterator[Event]) -> list[Attempt]:
    found: dict[int, Attempt] = {}
    for event in events:
        if isinstance(fact := event.fact, ReflectionEnded):
            found[fact.reflection] = found[fact.reflection]._replace(ended=fact)
        else:
            found[event.seq] = Attempt(event, None)
    return list(found.values())


class Agenda:
    """For one model and metric. It counts failures and never days, so a seeded run repeats."""

    def __init__(self, decider: Decider, encoder: str | None) -> None:
        self.decider, self.views, self._rulings = decider, decider.views, decider.rulings
        self._models, self._encoder = decider.rulings.model_names(decider.model), encoder

    @cached_property
    def _lately(self) -> dict[int, list[Sighting]]:
        """The latest failures by kind, newest first."""
        found: dict[int, list[Sighting]] = {}
        for each in self.views.failures.newest_on(self._models, self.decider.metric.name, LATELY):
            if each.stands(self._rulings):
                found.setdefault(each.kind, []).append(each)
        return found

    def commonest(self) -> list[int]:
        counts = Counter({kind: len(found) for kind, found in self._lately.items()})
        return [kind for kind, count in counts.most_common() if count >= _FEWEST]

    def reach(self, kind: int) -> Reach:
        """It counts the pairs of its failures on similar tasks, and compares that with luck."""
        topics = [each.task_topic for each in self._lately.get(kind, [])[:_SAMPLE]]
        if not any(topics):
            return "unknown"
        places, alike, usual = self._topics
        own = [places[topic] for topic in topics if topic in places]
        if len(own) < _FEWEST:
            return "unknown"
        pairs = len(own) * (len(own) - 1) / 2
        found = (alike[np.ix_(own, own)].sum() - len(own)) / 2
        expected = usual[own].mean() * pairs
        if found - expected >= _Z_OF_LOCAL * np.sqrt(expected + _LEAST_VARIANCE):
            return "local"
        return "spread" if found < _MOST_ALIKE_IF_SPREAD * pairs else "unknown"

    @cached_property
    def _topics(self) -> tuple[dict[int, int], NDArray[np.bool_], NDArray[np.float64]]:
        """Each topic's place, which pairs are alike, and the share of other failures like each."""
        topics = self.views.topics.clusters(self._encoder) if self._encoder else None
        ids, correlations = topics.correlations() if topics else ([], np.zeros((0, 0)))
        counts = Counter(each.task_topic for found in self._lately.values() for each in found)
        alike, failures = correlations >= _ALIKE, np.array([counts[id] for id in ids])
        usual = (alike @ failures - 1).clip(0) / max(failures.sum() - 1, 1)
        return {id: place for place, id in enumerate(ids)}, alike, usual

    def _wait(self, kind: int, tries: int) -> int:
        """How many new failures the next try needs.

        A kind that comes on similar tasks points to something that the agent does not know, which
        a lesson can tell it. One that comes everywhere is more often beyond any advice.
        """
        first, growth = _WAITS[reach := self.reach(kind)]
        if reach != "spread":
            return round(first * growth ** max(tries - 1, 0))
        share = len(self._lately[kind]) / sum(map(len, self._lately.values()))
        return round(first * growth**tries * max(_COMMON / share, 1))

    def sightings(self, kind: int, limit: int, after: int = 0) -> list[Sighting]:
        on = self._models, self.decider.metric.name
        found = self.views.failures.newest_of_kind_on(kind, *on, after, limit)
        return [each for each in found if each.stands(self._rulings)]

    def is_due(self, kind: int) -> bool:
        tries = [
            each for each in attempts(self.views.failures.reflections(kind)) if self._is_ours(each)
        ]
        last = tries[-1] if tries else None
        if last and last.ended is None and abs(now() - last.begun.at) < LEASE_SECONDS * 1e6:
            return False
        answered = [each.begun.seq for each in tries if each.is_answered]
        since = answered[-1] if answered else 0
        if not self._has_come(kind, self._wait(kind, len(answered)), since):
            return False
        # A question that the model keeps choking on must not hold up the other kinds.
        unanswered = [each.begun.seq for each in tries if each.begun.seq > since]
        if len(unanswered) > 1 and not self._has_come(kind, len(unanswered), unanswered[-1]):
            return False
        is_open = all(self.verdict(each, kind) for each in lessons_against(self.views, kind))
        return is_open and not self.cure(kind)

    def verdict(self, lesson: LessonRecord, kind: int) -> str | None:
        """Why a lesson is not the answer to a kind. None while it is, or may yet prove to be."""
        judgement, pool = self.decider.judge(lesson), self.decider.case(lesson).pool
        found = pool.failures.kinds.get(kind) or KindEvidence()
        if not lesson.text or judgement.basis == "archived":
            return "It was withdrawn."
        if self._rulings.awaits_approval(lesson):
            return None
        rises = pool.failures.named_rises(pool.own.sums, numeric=self.decider.is_numeric)
        if judgement.action != "act" and rises and rises[0].is_proven:
            return (
                f"It caused another failure: {label(self.views, rises[0].kind, self.decider.until)}"
            )
        if judgement.action == "avoid":
            return "It made results worse."
        if found.e_prevents >= PROMISING:
            if gate.trades_failures(pool, PROMISING) and found.count >= _TO_PERSIST:
                return "Other failures took the place of this one."
            persists = found.given >= max(_TO_PERSIST, found.withheld)
            return "It helped, but the failure still often comes with it." if persists else None
        if found.given >= _TO_JUDGE and found.e_prevents < 1:
            return f"It did not stop the failure, which came {found.given} more times with it."
        since = self.sightings(kind, 2 * _TO_GIVE_UP, lesson.seq)
        patience = _FEWEST if self._is_beside_the_point(lesson, kind) else _TO_GIVE_UP
        is_stale = sum(each.episode is not None for each in since) >= patience
        return "It showed no sign of stopping the failure." if is_stale else None

    def _is_beside_the_point(self, lesson: LessonRecord, kind: int) -> bool:
        """Whether a model wrote it, in words that have little to do with the failures' own."""
        aims = self.views.failures.aims([kind], self.decider.until)
        cosines = [a.resemblance for a in aims if self._rulings.root(a.lesson) == lesson.id]
        return all(each is not None and each < 100 * LEAST_RESEMBLANCE for each in cosines)

    def opening(self, sighting: Sighting) -> EpisodeOpened | None:
        fact = None if sighting.episode is None else self.views.log[sighting.episode].fact
        return fact if isinstance(fact, EpisodeOpened) else None

    def _is_ours(self, attempt: Attempt) -> bool:
        fact = attempt.begun.fact
        assert isinstance(fact, ReflectionBegun)
        return fact.model in self._models and fact.metric == self.decider.metric.name

    def _has_come(self, kind: int, times: int, after: int) -> bool:
        """One failure may be both reported and observed, so the two are counted apart."""
        since = Counter(each.episode is None for each in self.sightings(kind, 3 * times, after))
        return max(since.values(), default=0) >= times

    def cure(self, kind: int) -> LessonRecord | None:
        """A lesson that prevents it, whatever it was written for, and was withheld when it came."""
        openings = filter(None, map(self.opening, self.sightings(kind, _EPISODES_RECALLED)))
        coins = (coin for fact in openings for coin in fact.candidates if not coin.given)
        ids = {self._rulings.root(coin.lesson) for coin in coins}
        self.decider.evidence.load(ids)
        for lesson in map(self.views.lessons.__getitem__, sorted(ids)):
            found = self.decider.case(lesson).pool.failures.kinds.get(kind)
            if found and found.e_prevents >= PROOF and self.verdict(lesson, kind) is None:
                return lesson
        return None
