"""Comparing new lessons with the old and with each other.

The encoder runs before the write lock is taken. Under it, only the lessons that other writers added
in between are compared, by their stored vectors.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from lessonledger.errors import ConflictError
from lessonledger.wire.common import as_terms
from lessonledger.wire.lessons import NewLesson, Relation
from memory_service.ledger.masking import masked
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.similarity.sameness import MOST_RELATED
from memory_service.views import vectors
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..project import Project
from . import indexing
from .neighbours import Draft, Identity, entries, first_wordings


class Comparison:
    """One request's lessons. With no encoder to be had, it has a draft for none of them."""

    def __init__(self, project: Project, lessons: Sequence[NewLesson]) -> None:
        self._drafts: list[Draft] = []
        self._seq = 0
        if (encoder := project.meaning.encoder) is None:
            return
        with suppress(ModelUnavailableError):
            # A single retry is rare and cheap, so only an array is worth a look at its keys.
            new = lessons if len(lessons) == 1 else _not_yet_written(project, lessons)
            if drafts := _drafts(encoder, new):
                with project.reading() as views:
                    self._compare(views, drafts, indexing.by_meaning(project, views, encoder))
                    self._drafts, self._seq = drafts, views.log.head.seq

    def _compare(self, views: Views, drafts: list[Draft], stored: LessonIndex) -> None:
        """In order, as if each had been sent alone."""
        earlier = LessonIndex()
        views.lessons.load_texts(draft.record.text for draft in drafts)
        for draft in drafts:
            draft.find_neighbours(stored, partial(first_wordings, views))
            if _is_known(views, draft):
                continue
            if earlier.catalogue:
                draft.find_neighbours(earlier, lambda ids: (drafts[id].record for id in ids))
            if draft is not drafts[-1] and not any(_twins(views, draft)):
                earlier.add(entries([draft.record]), draft.vector[None])

    def drafts_for(self, views: Views) -> dict[Identity, Draft]:
        """Call it first in the write."""
        drafts = self._drafts
        if drafts and views.log.head.seq > self._seq:
            drafts = _with_newcomers(views, drafts, self._seq)
        return {draft.identity: draft for draft in drafts}


def twin(views: Views, draft: Draft) -> str | None:
    """The lesson that a new text is to be merged into."""
    return next(filter(None, (_id(views, other) for other in _twins(views, draft))), None)


def related(views: Views, draft: Draft, lesson: str) -> dict[str, Relation]:
    """The nearest others, by the ids that they have now."""
    found: dict[str, Relation] = {}
    for other, _, relation, _ in draft.nearest():
        root = views.rulings.root(_id(views, other))
        if root not in ("", lesson) and len(found) < MOST_RELATED:
            found.setdefault(root, relation)
    return found


def _not_yet_written(project: Project, lessons: Sequence[NewLesson]) -> list[NewLesson]:
    with suppress(ConflictError), project.reading() as views:
        views.log.load_keys(lessons)
        return [lesson for lesson in lessons if not views.log.already_written(lesson)]
    return []  # the write refuses the array, and names the item


def _drafts(encoder: Encoder, lessons: Sequence[NewLesson]) -> list[Draft]:
    """One for each wording. Its record has no id, and its place in the list for a `seq`."""
    records: dict[Identity, LessonRecord] = {}
    for lesson in lessons:
        text = masked(lesson.text)  # as it will be stored, so that no vector holds a secret
        unsaved = LessonRecord(id="", text=text, seq=len(records), scope=lesson.scope)
        records.setdefault(Identity.of(text, lesson.scope), unsaved)
    rows = encoder.encode([record.text for record in records.values()]) if records else ()
    return [
        Draft(record, identity, encoder.name, vector)
        for (identity, record), vector in zip(records.items(), rows, strict=True)
    ]


def _with_newcomers(views: Views, drafts: list[Draft], seq: int) -> list[Draft]:
    """Compare copies of the drafts with the lessons written since `seq`.

    The drafts themselves are left alone, because this write may be undone and run again.
    """
    newcomers = LessonIndex()
    for page in vectors.changed_since(views.log, seq, drafts[0].encoder):
        ready = [each for each in page if each.vector is not None]
        newcomers.add(entries(each.record for each in ready), np.array([e.vector for e in ready]))
    if not newcomers.catalogue:
        return drafts
    copies = [replace(draft, neighbours={}) for draft in drafts]
    for copy, draft in zip(copies, drafts, strict=True):
        copy.find_neighbours(newcomers, partial(first_wordings, views))
        copy.neighbours = draft.neighbours | copy.neighbours
    return copies


def _is_known(views: Views, draft: Draft) -> bool:
    return views.lessons.same(draft.record.text, draft.record.scope) is not None


def _twins(views: Views, draft: Draft) -> Iterator[LessonRecord]:
    for other, _, _, is_same in draft.nearest():
        if is_same and _can_join(views, draft, other):
            yield other


def _can_join(views: Views, draft: Draft, other: LessonRecord) -> bool:
    id, rulings = _id(views, other), views.rulings
    is_closed = id in rulings.merged_into or id in rulings.pinned or id in rulings.archived
    # Under a heading, the same words may mean the opposite.
    is_closed = is_closed or bool(other.context or other.skill)
    return not is_closed and as_terms(other.scope) == draft.identity.scope


def _id(views: Views, record: LessonRecord) -> str:
    """A neighbour from the same request has an empty id until it has been written."""
    if record.id:
        return record.id
    written = (
        r
        for r in views.lessons.with_text(record.text)
        if as_terms(r.scope) == as_terms(record.scope)
    )
    return max(written, key=lambda each: each.seq, default=record).id
