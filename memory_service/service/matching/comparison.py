"""Comparing new lessons with the old and with each other.

The models run before the write lock is taken. Under it, only the lessons that other writers added
in between are compared, by their stored vectors.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np

from lessonledger.errors import ConflictError
from lessonledger.wire.common import as_terms
from lessonledger.wire.lessons import NewLesson, Relation
from memory_service.ledger.masking import masked
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.similarity.sameness import MOST_RELATED, may_merge, should_merge
from memory_service.views import vectors
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..project import Project
from . import indexing
from .neighbours import Draft, Identity, Near, entries, first_wordings, identity, meet


class UnjudgedError(Exception):
    """A lesson has just come that needs the entailment model: `judge`, then write again."""


class Comparison:
    """One request's lessons. With no encoder to be had, it has a draft for none of them."""

    def __init__(self, project: Project, lessons: Sequence[NewLesson]) -> None:
        self._entailment = project.meaning.entailment
        self._drafts: dict[Identity, Draft] = {}
        self._verdicts: dict[tuple[str, str], bool] = {}
        self._encoder_name, self._seen = "", 0
        self._new: list[Draft] = []
        self._unjudged: list[tuple[Draft, Near]] = []
        if encoder := project.meaning.encoder:
            with suppress(ModelUnavailableError), project.reading() as views:
                self._compare(project, views, encoder, _not_yet_written(views, lessons))

    def _compare(
        self, project: Project, views: Views, encoder: Encoder, lessons: list[NewLesson]
    ) -> None:
        records: dict[Identity, LessonRecord] = {}
        for seq, lesson in enumerate(lessons):
            # As it will be stored, so that no vector holds a trace of a secret.
            unsaved = LessonRecord(id="", text=masked(lesson.text), seq=seq, scope=lesson.scope)
            records.setdefault(identity(unsaved.text, unsaved.scope), unsaved)
        if not records:
            return
        rows = encoder.encode([record.text for record in records.values()])
        index = indexing.by_meaning(project, views, encoder)
        self._encoder_name, self._seen = encoder.name, views.log.head.seq
        drafts = list(map(Draft, records.values(), records, rows))
        self._drafts = {draft.identity: draft for draft in drafts}
        self._new = list(meet(drafts, index, lambda _, seqs: first_wordings(views, seqs)))
        self._drop_known(views)
        self._meet_each_other(views)

    def _meet_each_other(self, views: Views) -> None:
        """In order, as if each had been sent alone."""
        drafts: Iterable[Draft] = self._new
        apart: dict[int, LessonRecord] = {}
        if len(self._new) > 1:
            index = LessonIndex()
            index.add(entries(d.record for d in drafts), np.array([d.vector for d in drafts]))
            drafts = meet(self._new, index, lambda _, seqs: [apart.get(seq) for seq in seqs])
        for draft in drafts:
            verdicts = [self._judge(draft, near) for near in _mergeable(views, draft)]
            if not any(verdicts):
                apart[draft.record.seq] = draft.record

    def meet_newcomers(self, views: Views) -> None:
        """Call first in the write. Raises `UnjudgedError` rather than run a model."""
        if not self._drafts or views.log.head.seq == self._seen:
            return
        self._drop_known(views)
        had = [len(draft.near) for draft in self._new]
        for page in vectors.changed_since(views.log, self._seen, self._encoder_name):
            index, ready = LessonIndex(), [each for each in page if each.vector is not None]
            index.add(entries(each.record for each in ready), np.array([e.vector for e in ready]))
            list(meet([*self._drafts.values()], index, lambda _, seqs: first_wordings(views, seqs)))
        self._unjudged = [
            (draft, near)
            for draft, count in zip(self._new, had, strict=True)
            if len(draft.near) > count
            for near in _mergeable(views, draft)
            if (draft.record.text, near.record.text) not in self._verdicts
        ]
        if self._unjudged:
            raise UnjudgedError

    def judge(self) -> None:
        for draft, near in self._unjudged:
            self._judge(draft, near)

    def _judge(self, draft: Draft, near: Near) -> bool:
        pair = (draft.record.text, near.record.text)
        try:
            self._verdicts[pair] = should_merge(*pair, near.cosine, self._entailment)
        except ModelUnavailableError:
            self._verdicts[pair] = False  # it is still offered, as related
        return self._verdicts[pair]

    def _drop_known(self, views: Views) -> None:
        views.lessons.load_texts(draft.record.text for draft in self._new)
        self._new = [d for d in self._new if not views.lessons.same(d.record.text, d.record.scope)]

    def draft(self, lesson: NewLesson) -> Draft | None:
        if not self._drafts:
            return None
        return self._drafts.get(identity(masked(lesson.text), lesson.scope))

    def twin(self, views: Views, draft: Draft) -> str | None:
        """The lesson that a new text is to be merged into."""
        same = (
            n for n in draft.nearest() if self._verdicts.get((draft.record.text, n.record.text))
        )
        known = (_joinable(views, draft, near) for near in same)
        return next((record.id for record in known if record and record.id), None)

    def keep_vector(self, views: Views, seq: int, draft: Draft) -> None:
        vectors.save(views.log, seq, self._encoder_name, draft.vector)


def related(views: Views, draft: Draft, lesson: str) -> dict[str, Relation]:
    """The nearest others, by the ids that they have now."""
    found: dict[str, Relation] = {}
    for near in draft.nearest():
        other = views.rulings.root(_as_stored(views, near).id)
        if other not in ("", lesson) and len(found) < MOST_RELATED:
            found.setdefault(other, near.relation)
    return found


def _not_yet_written(views: Views, lessons: Sequence[NewLesson]) -> list[NewLesson]:
    views.log.load_keys(lessons)
    try:
        return [lesson for lesson in lessons if not views.log.already_written(lesson)]
    except ConflictError:
        return []  # the write refuses it, and names the item


def _mergeable(views: Views, draft: Draft) -> Iterator[Near]:
    """Those that only the entailment model could still keep apart."""
    for near in draft.nearest():
        if may_merge(draft.record.text, near.record.text, near.cosine) and _joinable(
            views, draft, near
        ):
            yield near


def _joinable(views: Views, draft: Draft, near: Near) -> LessonRecord | None:
    record, rulings = _as_stored(views, near), views.rulings
    closed = (rulings.merged_into, rulings.pinned, rulings.archived)
    in_scope = as_terms(record.scope) == draft.identity[1]
    return record if in_scope and not any(record.id in each for each in closed) else None


def _as_stored(views: Views, near: Near) -> LessonRecord:
    """A neighbour from the same request has an id only once it has been written."""
    record = near.record
    return record if record.id else views.lessons.same(record.text, record.scope) or record
