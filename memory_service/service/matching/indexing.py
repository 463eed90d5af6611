"""Bringing a project's index up to a snapshot, whichever process wrote the lessons in it.

This may run the encoder and may write, so it is never called from within a write.
"""

import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np

from lessonledger.errors import UnavailableError
from memory_service.ledger.facts import SERVICE, LessonCompared
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.index import ExampleIndex, LessonIndex
from memory_service.similarity.sameness import MOST_RELATED
from memory_service.similarity.word_index import WordIndex
from memory_service.views import vectors
from memory_service.views.lessons import GIST, LessonRecord
from memory_service.views.project import Views
from memory_service.views.vectors import Stored

from ..project import Project
from ..writing import append
from .meaning import Follower, Index
from .neighbours import Draft, Identity, entries, first_wordings

_NEXT_EXAMPLE = 2**48
"""In the index, the id of a wording's example number n is its `seq` plus n times this."""


def by_meaning(project: Project, views: Views, encoder: Encoder) -> LessonIndex:
    """Raises `ModelUnavailableError` if a vector is missing and the encoder cannot be loaded."""
    follower = project.meaning.follower(project.name, LessonIndex)
    return _follow(follower, views, encoder.name, partial(_add, project, views, encoder))


def by_examples(project: Project, views: Views, encoder: Encoder) -> LessonIndex:
    def is_outdated(record: LessonRecord, index: LessonIndex) -> bool:
        return record.seq + len(record.examples) * _NEXT_EXAMPLE in index.catalogue

    follower, name = (
        project.meaning.follower(project.name, ExampleIndex),
        f"{encoder.name}+examples",
    )
    return _follow(
        follower, views, name, partial(_add_examples, project, encoder, name), is_outdated
    )


def wording_of(hit: int) -> int:
    return hit % _NEXT_EXAMPLE


def by_words(project: Project, views: Views) -> WordIndex:
    def add(index: WordIndex, page: list[Stored]) -> None:
        index.add(entries(each.record for each in page))

    return _follow(project.meaning.follower(project.name, WordIndex), views, "", add)


def _was_redacted(record: LessonRecord, index: LessonIndex | WordIndex) -> bool:
    return not record.text and record.seq in index.catalogue


def _follow(
    follower: Follower[Index],
    views: Views,
    encoder: str,
    add: Callable[[Index, list[Stored]], None],
    is_outdated: Callable[[LessonRecord, Index], bool] = _was_redacted,
) -> Index:
    with follower.lock:
        if views.log.has_lost(follower.read_to):
            follower.start_afresh()
        while (seq := follower.read_to.seq) < views.log.head.seq:
            for page in vectors.changed_since(views.log, seq, encoder):
                if any(is_outdated(record, follower.index) for record, _ in page):
                    follower.start_afresh()  # to keep no trace of a text that has been redacted
                    break
                add(follower.index, [each for each in page if each.record.text])
            else:
                follower.read_to = views.log.bookmark()
        return follower.index


def _add(
    project: Project, views: Views, encoder: Encoder, index: LessonIndex, page: list[Stored]
) -> None:
    lacking = [record for record, vector in page if vector is None]
    made = encoder.encode([record.text[:GIST] for record in lacking]) if lacking else ()
    drafts = {
        record.id: Draft(record, Identity.of(record.text, record.scope), encoder.name, vector)
        for record, vector in zip(lacking, made, strict=True)
    }
    rows = [drafts[record.id].vector if vector is None else vector for record, vector in page]
    index.add(entries(each.record for each in page), np.array(rows))
    if drafts:
        _catch_up(project, views, index, list(drafts.values()))


def _add_examples(
    project: Project, encoder: Encoder, name: str, index: LessonIndex, page: list[Stored]
) -> None:
    """A wording's examples are cached together, and end with a checksum, since they may change."""
    made = {}
    for record, cached in page:
        if record.examples:
            checksum = zlib.crc32("\0".join(record.examples).encode()) % 2**24
            if cached is None or cached[-1] != checksum:
                cached = made[record.id] = np.append(encoder.encode(record.examples), checksum)
            (entry,) = entries([record])
            examples = [
                entry._replace(id=record.seq + number * _NEXT_EXAMPLE, text=text)
                for number, text in enumerate(record.examples)
            ]
            index.add(examples, cached[:-1].reshape(len(examples), -1))

    def work(views: Views) -> None:
        views.lessons.load(made)
        for id, numbers in made.items():
            if views.lessons[id].examples:  # it may have been redacted meanwhile
                vectors.save(views.log, views.lessons[id].seq, name, numbers)

    if made:
        with suppress(UnavailableError):
            project.write(work)


def _catch_up(project: Project, snapshot: Views, index: LessonIndex, drafts: list[Draft]) -> None:
    """Store new vectors, and log how the lessons that came with no model relate to the rest.

    Those may have evidence by now, so they are offered for review, and never merged unasked.
    """

    def unmet(lesson: LessonRecord, seqs: list[int]) -> list[LessonRecord | None]:
        others = first_wordings(snapshot, seqs)
        return [other if other and _has_not_met(lesson, other) else None for other in others]

    def work(views: Views) -> None:
        views.lessons.load(draft.record.id for draft in drafts)
        for draft in drafts:
            if views.lessons[draft.record.id].text:  # it may have been redacted meanwhile
                vectors.save(views.log, draft.record.seq, draft.encoder, draft.vector)
                _log_relations(views, draft)

    for draft in drafts:
        if not draft.record.compared:
            draft.find_neighbours(index, partial(unmet, draft.record))
    # A search must work on a full disk too. The next process to lack these makes them again.
    with suppress(UnavailableError):
        project.write(work)


def _has_not_met(lesson: LessonRecord, other: LessonRecord) -> bool:
    """A later lesson has usually found this one already, or will when it is compared in turn."""
    return other.seq < lesson.seq or (other.compared and lesson.id not in other.related)


def _log_relations(views: Views, draft: Draft) -> None:
    nearest = draft.nearest()[:MOST_RELATED]
    rivals = [each for each in nearest if each.relation != "similar"]
    related = {each.record.id: each.relation for each in rivals}
    if related and not related.keys() <= views.lessons[draft.record.id].related.keys():
        append(views, LessonCompared(agent=SERVICE, lesson=draft.record.id, related=related))
