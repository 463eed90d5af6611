"""The latest described failures on tasks like this one, and what they say about each lesson."""

from collections import defaultdict
from collections.abc import Mapping

from memory_service.evidence import precedents
from memory_service.evidence.precedents import Sides
from memory_service.evidence.targets import Factors, FailureEvidence
from memory_service.views.failure_kinds import NO_TOPIC, Complaint
from memory_service.views.project import Views
from memory_service.views.rulings import Rulings

_LATEST = 40
_MOST_TOPICS = 6
_WEIGHS_FROM, _WEIGHS_FULLY = 0.45, 0.85
"""Correlations between topics. One failure can say much, so only close topics are listened to."""
_RESEMBLANCE_IF_UNKNOWN = 0.35
"""Of a lesson and its target, where a person named that or there was no encoder."""
_NONE = Sides()


def _weights(topics: Mapping[int, float]) -> dict[int, float]:
    nearest = sorted(topics, key=lambda topic: -topics[topic])[:_MOST_TOPICS]
    rises = {t: (topics[t] - _WEIGHS_FROM) / (_WEIGHS_FULLY - _WEIGHS_FROM) for t in nearest}
    return {topic: min(rise, 1) for topic, rise in rises.items() if rise > 0}


class Precedents:
    """For one model and metric, as of the event `until`.

    `topics` are those around the task, each with its correlation with the task's own.
    """

    def __init__(
        self,
        views: Views,
        rulings: Rulings,
        on: tuple[str, str],
        topics: Mapping[int, float],
        until: int,
    ) -> None:
        self._rulings, self._model, self._total = rulings, on[0], 0.0
        self._given, self._kinds = defaultdict[str, float](float), defaultdict[int, float](float)
        self._mentions = defaultdict[str, Sides](Sides)
        self._targets = defaultdict[str, Sides](Sides)
        self._resemblances: dict[str, float] = {}
        self._named: set[str] = set()

        weights = _weights(topics) or {NO_TOPIC: 1.0}
        found = views.failures.complaints(
            weights, rulings.model_names(on[0]), on[1], until, _LATEST
        )
        aimed_at = defaultdict[int, set[str]](set)
        for aim in views.failures.aims({each.kind for each, _ in found}, until) if found else ():
            aimed_at[aim.kind].add(lesson := rulings.root(aim.lesson))
            if aim.resemblance is not None:
                self._resemblances.setdefault(lesson, aim.resemblance / 100)
        for sighting, complaint in found:
            if sighting.stands(rulings):
                weight = weights[sighting.task_topic or NO_TOPIC]
                self._kinds[sighting.kind] += weight
                self._add(sighting.seq, complaint, weight, aimed_at[sighting.kind])

    def _add(self, seq: int, complaint: Complaint, weight: float, aimed: set[str]) -> None:
        given = set(map(self._rulings.root, complaint.given))
        self._total += weight
        for lesson in given:
            self._given[lesson] += weight
        for lesson in aimed:
            if self._counts_for(lesson, seq):
                self._targets[lesson].add(lesson in given, weight)
                self._note_named(lesson, self._resemblances.get(lesson, 0))
        if complaint.concerns is not None:
            lesson = self._rulings.root(complaint.concerns)
            if self._counts_for(lesson, seq):
                cosine = complaint.resemblance / 100
                self._mentions[lesson].add(lesson in given, weight, precedents.ratio(cosine))
                self._note_named(lesson, cosine)

    def _note_named(self, lesson: str, resemblance: float) -> None:
        if resemblance >= precedents.CLEAR_RESEMBLANCE:
            self._named.add(lesson)

    def _counts_for(self, lesson: str, seq: int) -> bool:
        return seq > self._rulings.retested_at(lesson, self._model)

    def called_for(self) -> list[str]:
        """The lessons that failures here point to, however far their words are from the task's."""
        least = precedents.LEAST_RESEMBLANCE
        aimed = (id for id in self._targets if self._resemblances.get(id, least) >= least)
        return sorted({*self._mentions, *aimed})

    def factors(self, lesson: str, record: FailureEvidence) -> Factors:
        if not self._total:
            return Factors()
        given = self._given.get(lesson, 0.0)
        sides = self._total - given, given
        mentions, silent = self._mentions.get(lesson, _NONE), precedents.silence(len(self._named))
        helps, harms = precedents.from_words(mentions, *sides, silent)
        if lesson in self._targets:
            resemblance = self._resemblances.get(lesson, _RESEMBLANCE_IF_UNKNOWN)
            helps += precedents.from_target(self._targets[lesson], *sides, resemblance)
        known = (self._kinds.keys() & record.kinds.keys()) - {record.target}
        by_kind = precedents.from_kinds((record.kinds[k], self._kinds[k]) for k in sorted(known))
        return Factors(helps, harms).times(by_kind)
