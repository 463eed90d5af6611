"""Bringing a project's index up to a snapshot, whichever process wrote the lessons in it.

This may run the encoder and may write, so it is never called from within a write.
"""

import numpy as np

from memory_service.ledger.facts import SERVICE, LessonCompared
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.sameness import MOST_RELATED
from memory_service.similarity.words import WordIndex
from memory_service.views import vectors
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views
from memory_service.views.vectors import Stored

from ..project import Project
from ..writing import append
from .neighbours import Draft, entries, first_wordings, identity, meet


def by_meaning(project: Project, views: Views, encoder: Encoder) -> LessonIndex:
    """Raises `ModelUnavailableError` if a vector is missing and the encoder cannot be loaded."""
    follower = project.meaning.follower(project.name, LessonIndex, vectors.erasures(views.log))
    with follower.lock:
        if follower.seq < views.log.head.seq:
            for page in vectors.changed_since(views.log, follower.seq, encoder.name):
                _add(project, views, encoder, follower.index, page)
            follower.seq = views.log.head.seq
    return follower.index


def by_words(project: Project, views: Views) -> WordIndex:
    follower = project.meaning.follower(project.name, WordIndex, vectors.erasures(views.log))
    with follower.lock:
        if follower.seq < views.log.head.seq:
            for page in vectors.changed_since(views.log, follower.seq, encoder=""):
                follower.index.add(entries(each.record for each in page))
            follower.seq = views.log.head.seq
    return follower.index


def _add(
    project: Project, views: Views, encoder: Encoder, index: LessonIndex, page: list[Stored]
) -> None:
    lacking = [record for record, vector in page if vector is None]
    made = encoder.encode([record.text for record in lacking]) if lacking else ()
    drafts = {
        record.id: Draft(record, identity(record.text, record.scope), vector)
        for record, vector in zip(lacking, made, strict=True)
    }
    rows = [drafts[record.id].vector if vector is None else vector for record, vector in page]
    index.add(entries(each.record for each in page), np.array(rows))
    if drafts:
        _catch_up(project, views, encoder, index, list(drafts.values()))


def _catch_up(
    project: Project, snapshot: Views, encoder: Encoder, index: LessonIndex, drafts: list[Draft]
) -> None:
    """Store new vectors, and log how the lessons that came with no model relate to the rest.

    Those may have evidence by now, so they are offered for review, and never merged unasked.
    """

    def unmet(draft: Draft, seqs: list[int]) -> list[LessonRecord | None]:
        others = first_wordings(snapshot, seqs)
        return [each if each and _has_not_met(draft.record, each) else None for each in others]

    late = list(meet([draft for draft in drafts if not draft.record.compared], index, unmet))
    erasures = vectors.erasures(snapshot.log)

    def work(views: Views) -> None:
        if vectors.erasures(views.log) != erasures:
            return
        for draft in drafts:
            vectors.save(views.log, draft.record.seq, encoder.name, draft.vector)
        for draft in late:
            _log_relations(views, draft)

    project.write(work)


def _has_not_met(lesson: LessonRecord, other: LessonRecord) -> bool:
    """A later lesson has usually found this one already, or will when it is compared in turn."""
    return other.seq < lesson.seq or (other.compared and lesson.id not in other.related)


def _log_relations(views: Views, draft: Draft) -> None:
    rivals = [near for near in draft.nearest()[:MOST_RELATED] if near.relation != "similar"]
    related = {near.record.id: near.relation for near in rivals}
    if related and not related.keys() <= views.lessons[draft.record.id].related.keys():
        append(views, LessonCompared(agent=SERVICE, lesson=draft.record.id, related=related))
