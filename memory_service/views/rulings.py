"""The metrics and corrections in force: what the raw evidence is to be taken to mean."""

import copy
from collections.abc import Iterable, Sequence

from msgspec import Struct

from lessonledger.wire.common import Action
from lessonledger.wire.metrics import Metric
from memory_service.ledger import facts
from memory_service.ledger.facts import Fact

from .lessons import LessonRecord

ANY = ""
"""In a retest: every lesson, or every model."""


class Rulings(Struct):
    """Shared between threads once saved, so change only a `copy`."""

    metrics: dict[str, Metric] = {}
    retracted: dict[int, int] = {}
    """Each retracted event, and the event that retracted it."""
    merged_into: dict[str, str] = {}
    merged_from: dict[str, tuple[str, ...]] = {}
    distinct: set[tuple[str, str]] = set()
    aliases: dict[str, str] = {}
    pinned: dict[str, int] = {}
    archived: dict[str, int] = {}
    superseded_by: dict[str, str | None] = {}
    retests: dict[tuple[str, str], int] = {}
    """For a wording and a model, the event before which evidence no longer counts."""
    former: dict[tuple[str, str], dict[str, Action]] = {}
    """For a model and a metric, each lesson's action before it was retested."""

    approval_required: int | None = None
    """Lessons written after this event wait for approval."""
    approved: dict[str, int] = {}

    @classmethod
    def replay(cls, history: Sequence[tuple[int, Fact]]) -> "Rulings":
        rulings = cls()
        # Backwards, because a retraction that was itself retracted has no effect.
        for seq, fact in reversed(history):
            if seq not in rulings.retracted:
                rulings.retracted.update(dict.fromkeys(facts.retracted_by(fact), seq))
        for seq, fact in history:
            if seq not in rulings.retracted:
                rulings.apply(seq, fact)
        return rulings

    def copy(self) -> "Rulings":
        return Rulings(*(copy.copy(getattr(self, name)) for name in self.__struct_fields__))

    def root(self, wording: str) -> str:
        """The lesson that a wording belongs to."""
        while wording in self.merged_into:
            wording = self.merged_into[wording]
        return wording

    def wordings(self, lesson: str) -> list[str]:
        found = [lesson]
        for wording in found:
            found.extend(self.merged_from.get(wording, ()))
        return found

    def model(self, name: str) -> str:
        return self.aliases.get(name, name)

    def model_names(self, model: str) -> list[str]:
        return [model, *(name for name, target in self.aliases.items() if target == model)]

    def awaits_approval(self, lesson: LessonRecord) -> bool:
        if self.approval_required is None or lesson.seq < self.approval_required:
            return False
        return not any(lesson.id in ruled for ruled in (self.approved, self.pinned, self.archived))

    def are_distinct(self, lesson: str, other: str) -> bool:
        return _pair(lesson, other) in self.distinct

    def are_rivals(self, lesson: LessonRecord, other: LessonRecord) -> bool:
        """Whether two lessons contradict each other, or may be one and nobody has ruled on it."""
        return any(
            self.root(wording) == second.id
            and (relation == "contradicts" or not self.are_distinct(first.id, second.id))
            for first, second in ((lesson, other), (other, lesson))
            for wording, relation in first.related.items()
            if relation != "similar"
        )

    def is_superseded_by_retest(self, wording: str, model: str, seq: int) -> bool:
        return bool(self.retests) and any(
            self.retests.get(scope, 0) > seq
            for scope in ((wording, model), (wording, ANY), (ANY, model))
        )

    def apply(self, seq: int, fact: Fact) -> None:  # noqa: C901 - a flat table
        for target in facts.retracted_by(fact):
            self.retracted.setdefault(target, seq)
        match fact:
            case facts.MetricDeclared():
                self.metrics[fact.name] = metric_of(seq, fact)
            case facts.Merged():
                self._merge(self.root(fact.lesson), self.root(fact.into))
            case facts.SplitOff():
                self._split(fact.lesson)
            case facts.RuledDistinct():
                self.distinct.add(_pair(fact.lesson, fact.other))
            case facts.Aliased():
                self._alias(self.model(fact.model), self.model(fact.into))
            case facts.Pinned():
                self.pinned[self.root(fact.lesson)] = seq
            case facts.Archived():
                self.archived[self.root(fact.lesson)] = seq
                self.superseded_by[self.root(fact.lesson)] = fact.by
            case facts.Retested():
                self._retest(seq, fact)
            case facts.Quarantined():
                self.archived = dict.fromkeys(fact.lessons, seq) | self.archived
            case facts.ApprovalRequired():
                self.approval_required = self.approval_required or seq
            case facts.Approved():
                self.approved[self.root(fact.lesson)] = seq

    def _merge(self, lesson: str, into: str) -> None:
        # A retraction can leave a merge with nothing to do, or about to hide a pinned lesson.
        if lesson != into and lesson not in self.pinned and lesson not in self.archived:
            self.merged_into[lesson] = into
            self.merged_from[into] = (*self.merged_from.get(into, ()), lesson)

    def _split(self, lesson: str) -> None:
        if (parent := self.merged_into.pop(lesson, None)) is not None:
            self.merged_from[parent] = tuple(w for w in self.merged_from[parent] if w != lesson)
            self.distinct.add(_pair(lesson, self.root(parent)))

    def _alias(self, model: str, into: str) -> None:
        if model != into:
            self.aliases.update(dict.fromkeys(self.model_names(model), into))

    def _retest(self, seq: int, fact: facts.Retested) -> None:
        if fact.follows is None:
            lessons: Iterable[str] = self.wordings(self.root(fact.lesson)) if fact.lesson else [ANY]
            models = self.model_names(self.model(fact.model)) if fact.model else [ANY]
            self.retests.update({(lesson, model): seq for lesson in lessons for model in models})
        changed: dict[tuple[str, str], dict[str, Action]] = {}
        for was in fact.former:
            changed.setdefault((was.model, was.metric), {})[was.lesson] = was.action
        self.former.update({key: self.former.get(key, {}) | new for key, new in changed.items()})


def metric_of(seq: int, fact: facts.MetricDeclared) -> Metric:
    return Metric(fact.name, fact.goal, fact.values, fact.window, fact.default, fact.guardrail, seq)


def _pair(lesson: str, other: str) -> tuple[str, str]:
    return min(lesson, other), max(lesson, other)
