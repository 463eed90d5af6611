"""Which kinds of failure are due for reflection, and what became of earlier lessons on each."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from memory_service.evidence import gate
from memory_service.evidence.alternatives import PROOF
from memory_service.evidence.targets import KindEvidence
from memory_service.ledger.facts import EpisodeOpened, ReflectionBegun, ReflectionEnded
from memory_service.ledger.log import Event, now
from memory_service.views.failure_kinds import Sighting
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider
from .listing import LATELY, label, lessons_against
from .observations import RIPE

LEASE_SECONDS = 600
_BACK_OFF = 1.6
"""Each try at a kind waits for so many times more new failures than the one before."""
_TO_JUDGE, _TO_GIVE_UP, _TO_PERSIST = 6, 15, 20
_PROMISING = 3.0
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

    def __init__(self, decider: Decider) -> None:
        self.decider, self.views, self._rulings = decider, decider.views, decider.rulings
        self._models = decider.rulings.model_names(decider.model)

    def commonest(self) -> list[int]:
        lately = self.views.failures.newest_on(self._models, self.decider.metric.name, LATELY)
        counts = Counter(each.kind for each in lately if each.stands(self._rulings))
        return [kind for kind, count in counts.most_common() if count >= RIPE]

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
        if not self._has_come(kind, round(RIPE * _BACK_OFF ** max(len(answered) - 1, 0)), since):
            return False
        # A question that the model keeps choking on must not hold up the other kinds.
        unanswered = [each.begun.seq for each in tries if each.begun.seq > since]
        if len(unanswered) > 1 and not self._has_come(kind, len(unanswered), unanswered[-1]):
            return False
        is_open = all(self.verdict(each, kind) for each in lessons_against(self.views, kind))
        return is_open and not self._is_cured_by_another(kind)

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
        if found.e_prevents >= _PROMISING:
            if gate.trades_failures(pool) and found.count >= _TO_PERSIST:
                return "Other failures took the place of this one."
            persists = found.given >= max(_TO_PERSIST, found.withheld)
            return "It helped, but the failure still often comes with it." if persists else None
        if found.given >= _TO_JUDGE and found.e_prevents < 1:
            return f"It did not stop the failure, which came {found.given} more times with it."
        since = self.sightings(kind, 2 * _TO_GIVE_UP, lesson.seq)
        is_stale = sum(each.episode is not None for each in since) >= _TO_GIVE_UP
        return "It showed no sign of stopping the failure." if is_stale else None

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

    def _is_cured_by_another(self, kind: int) -> bool:
        """By a lesson that was written for something else, and was withheld when it came."""
        openings = filter(None, map(self.opening, self.sightings(kind, _EPISODES_RECALLED)))
        coins = (coin for fact in openings for coin in fact.candidates if not coin.given)
        ids = {self._rulings.root(coin.lesson) for coin in coins}
        self.decider.evidence.load(ids)
        for lesson in map(self.views.lessons.__getitem__, sorted(ids)):
            found = self.decider.case(lesson).pool.failures.kinds.get(kind)
            if found and found.e_prevents >= PROOF and self.verdict(lesson, kind) is None:
                return True
        return False
