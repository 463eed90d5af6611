"""The metrics and corrections in force: what the raw evidence is to be taken to mean."""

import copy
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct

from lessonledger.wire.common import Action
from lessonledger.wire.lessons import Relation
from lessonledger.wire.metrics import Metric
from memory_service.ledger import facts
from memory_service.ledger.facts import Fact

from .lessons import LessonRecord

ANY = ""
"""In a retest: every lesson, or every model."""


class Span(NamedTuple):
    first: int
    last: int
    model: str | None

    def holds(self, seq: int, model: str) -> bool:
        return self.first <= seq <= self.last and self.model in (None, model)


class Changes(Struct):
    """What a ruling changed, so that other views can follow it without looking at all the rest."""

    joined: dict[str, str] = {}
    """A lesson that was merged, and the one that took it in."""
    regrouped: set[str] = set()
    """Wordings that left a lesson or moved in any other way, and those lessons."""
    ruled_on: set[str] = set()
    """Lessons that were pinned, archived, approved or ruled distinct, or that no longer are."""
    retractions: set[int] = set()
    """Events that were retracted, or put back."""
    retests: set[tuple[str, str]] = set()
    renamed_models: set[str] = set()
    reread_metrics: set[str] = set()
    """Those whose goal or kind changed."""
    spans: set[Span] = set()
    rejudges_all: bool = False
    """A guardrail or the need for approval came or went."""


class Rulings(Struct):
    """Shared between threads once saved, so change only a `copy`."""

    metrics: dict[str, Metric] = {}
    retracted: dict[int, int] = {}
    """Each retracted event, and the event that retracted it."""
    spans: set[Span] = set()
    """The episodes that began in these are set aside."""
    tentative: set[str] = set()
    """Metrics that are yes/no only until another number comes."""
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
    follows: dict[str, str] = {}
    """For a model, the one whose beliefs set its first chances."""

    holdout: float = 0.0
    """The share of the project's episodes that get no lessons."""

    approval_required: int | None = None
    """Lessons written after this event wait for approval."""
    approved: dict[str, int] = {}

    last_event: int = 0
    events: int = 0
    """How many ruling events these result from."""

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
        rulings.events = len(history)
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

    def exclude_each_other(self, lesson: LessonRecord, other: LessonRecord) -> bool:
        """Whether they are versions of one lesson, or contradict and are not of one file."""
        return lesson.is_version_of(other) or (
            self._are_related(lesson, other, "contradicts")
            and not (lesson.place and lesson.place[:1] == other.place[:1])
        )

    def are_rivals(self, lesson: LessonRecord, other: LessonRecord) -> bool:
        """Whether they exclude each other, or may be one lesson."""
        return self.exclude_each_other(lesson, other) or self._are_related(
            lesson, other, "likely_same"
        )

    def _are_related(self, lesson: LessonRecord, other: LessonRecord, how: Relation) -> bool:
        return bool(lesson.related or other.related) and any(
            self.root(wording) == second.id and not self.are_distinct(first.id, second.id)
            for first, second in ((lesson, other), (other, lesson))
            for wording, relation in first.related.items()
            if relation == how
        )

    def sets_aside(self, seq: int, episode_model: str | None) -> bool:
        """Whether an event is retracted or, being an episode on that model, in a span."""
        return seq in self.retracted or (
            episode_model is not None and any(span.holds(seq, episode_model) for span in self.spans)
        )

    def extent_of_spans(self) -> tuple[int, int]:
        """The first and last event that any span holds, or zeros."""
        first = min((span.first for span in self.spans), default=0)
        return first, max((span.last for span in self.spans), default=0)

    def retested_at(self, wording: str, model: str) -> int:
        """The event before which a wording's evidence on a model no longer counts."""
        scopes = (wording, model), (wording, ANY), (ANY, model)
        return max(self.retests.get(scope, 0) for scope in scopes) if self.retests else 0

    def apply(self, seq: int, fact: Fact) -> Changes:  # noqa: C901 - a flat table
        """Take in one more ruling. One that retracts another needs a `replay` instead."""
        self.last_event, self.events = seq, self.events + 1
        changes = Changes(retractions=set(facts.retracted_by(fact)).difference(self.retracted))
        self.retracted.update(dict.fromkeys(changes.retractions, seq))
        match fact:
            case facts.MetricDeclared():
                self._declare(metric_of(seq, fact), changes)
                (self.tentative.add if fact.tentative else self.tentative.discard)(fact.name)
            case facts.SpanSetAside():
                models = self.model_names(self.model(fact.model)) if fact.model else [None]
                changes.spans = {Span(fact.first, fact.last, model) for model in models}
                self.spans |= changes.spans
            case facts.Merged():
                self._merge(self.root(fact.lesson), self.root(fact.into), changes)
            case facts.SplitOff():
                self._split(fact.lesson, changes)
            case facts.RuledDistinct():
                self.distinct.add(_pair(fact.lesson, fact.other))
                changes.ruled_on.add(fact.lesson)
            case facts.Aliased():
                self._alias(self.model(fact.model), self.model(fact.into), changes)
            case facts.Pinned():
                self.pinned[self.root(fact.lesson)] = seq
                changes.ruled_on.add(fact.lesson)
            case facts.Archived():
                self.archived[self.root(fact.lesson)] = seq
                self.superseded_by[self.root(fact.lesson)] = fact.by
                changes.ruled_on.add(fact.lesson)
            case facts.Restored():
                self.archived.pop(self.root(fact.lesson), None)
                self.superseded_by.pop(self.root(fact.lesson), None)
                changes.ruled_on.add(fact.lesson)
            case facts.Retested():
                self._retest(seq, fact, changes)
            case facts.Quarantined():
                changes.ruled_on = set(fact.lessons).difference(self.archived)
                self.archived.update(dict.fromkeys(changes.ruled_on, seq))
            case facts.HoldoutSet():
                self.holdout = fact.share
            case facts.ApprovalRequired():
                self.approval_required = self.approval_required or seq
            case facts.Approved():
                self.approved[self.root(fact.lesson)] = seq
                changes.ruled_on.add(fact.lesson)
        return changes

    def changes_since(self, old: "Rulings") -> Changes:
        """After a `replay`, which can change anything but the metrics."""
        ruled_on = (old.pinned.keys() ^ self.pinned) | (old.archived.keys() ^ self.archived)
        return Changes(
            regrouped=set().union(*(old.merged_into.items() ^ self.merged_into.items())),
            ruled_on=ruled_on.union(
                old.approved.keys() ^ self.approved, *(old.distinct ^ self.distinct)
            ),
            spans=old.spans ^ self.spans,
            rejudges_all=old.approval_required != self.approval_required,
            retractions=old.retracted.keys() ^ self.retracted,
            retests={scope for scope, _ in old.retests.items() ^ self.retests.items()},
            renamed_models=set().union(*(old.aliases.items() ^ self.aliases.items())),
        )

    def _declare(self, metric: Metric, changes: Changes) -> None:
        old = self.metrics.get(metric.name, metric)
        self.metrics[metric.name] = metric
        changes.rejudges_all = old.guardrail != metric.guardrail
        if old.goal != metric.goal or (old.kind == "numeric") != (metric.kind == "numeric"):
            changes.reread_metrics.add(metric.name)

    def _merge(self, lesson: str, into: str, changes: Changes) -> None:
        # A retraction can leave a merge with nothing to do, or about to hide a pinned lesson.
        if lesson != into and lesson not in self.pinned and lesson not in self.archived:
            self.merged_into[lesson] = changes.joined[lesson] = into
            self.merged_from[into] = (*self.merged_from.get(into, ()), lesson)

    def _split(self, lesson: str, changes: Changes) -> None:
        if (parent := self.merged_into.pop(lesson, None)) is not None:
            self.merged_from[parent] = tuple(w for w in self.merged_from[parent] if w != lesson)
            self.distinct.add(_pair(lesson, self.root(parent)))
            changes.regrouped = {lesson, parent}

    def _alias(self, model: str, into: str, changes: Changes) -> None:
        if model != into:
            self.aliases.update(dict.fromkeys(self.model_names(model), into))
            changes.renamed_models.add(model)

    def _retest(self, seq: int, fact: facts.Retested, changes: Changes) -> None:
        if fact.follows is None:
            lessons: Iterable[str] = self.wordings(self.root(fact.lesson)) if fact.lesson else [ANY]
            models = self.model_names(self.model(fact.model)) if fact.model else [ANY]
            changes.retests = {(lesson, model) for lesson in lessons for model in models}
            self.retests.update(dict.fromkeys(changes.retests, seq))
        elif fact.model is not None:
            self.follows[self.model(fact.model)] = fact.follows
        actions: dict[tuple[str, str], dict[str, Action]] = {}
        for was in fact.former:
            actions.setdefault((was.model, was.metric), {})[was.lesson] = was.action
        self.former.update({key: self.former.get(key, {}) | new for key, new in actions.items()})


def metric_of(seq: int, fact: facts.MetricDeclared) -> Metric:
    return Metric(fact.name, fact.goal, fact.values, fact.window, fact.default, fact.guardrail, seq)


def _pair(lesson: str, other: str) -> tuple[str, str]:
    return min(lesson, other), max(lesson, other)
