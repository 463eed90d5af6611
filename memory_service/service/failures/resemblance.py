"""How much a failure's words resemble a lesson's. This runs the encoder, so it is never in a write.

Cosines are logged in hundredths, so that what they do to chances needs no encoder to repeat.
"""

from contextlib import suppress

import numpy as np

from lessonledger.wire.common import as_terms
from memory_service.evidence.precedents import LEAST_RESEMBLANCE
from memory_service.ledger.facts import EpisodeOpened, ReflectionBegun, lesson_id, seq_of
from memory_service.ledger.masking import masked
from memory_service.similarity import complaints
from memory_service.similarity.catalogue import Filter
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.topics import directions
from memory_service.views.failure_kinds import given_in
from memory_service.views.project import Views

from ..matching import indexing
from ..project import Project

_SEARCHED = 8
_AS_GOOD = 0.08
"""Cosines that differ by less than this do not tell two lessons apart."""


def subject_of(views: Views, encoder: Encoder, opening: EpisodeOpened | None) -> Vectors | None:
    """The direction of an episode's topic."""
    if opening is None or opening.topic is None:
        return None
    mean = views.topics.clusters(encoder.name).mean_of(opening.topic)
    return None if mean is None else directions(mean)


def lesson_concerned(
    project: Project,
    views: Views,
    encoder: Encoder,
    opening: EpisodeOpened,
    complaint: Vectors,
    subject: Vectors | None,
) -> tuple[str, int] | None:
    """The lesson that a complaint is about, if any, whether or not it was a candidate.

    Of two that say much the same, it is the one that was given: the advice was then not missing.
    """
    index, rulings = indexing.by_meaning(project, views, encoder), views.rulings
    complaint, given = complaints.beyond(subject, complaint), set(given_in(opening))
    hits = index.search(
        "", complaint[None], _SEARCHED, Filter(conditions=as_terms(opening.conditions))
    )
    ids = [
        id
        for id in sorted({*given, *(lesson_id(hit.id) for hit in hits)}, key=seq_of)
        if seq_of(id) in index.catalogue
        and seq_of(id) <= views.log.head.seq  # another thread may have taken the index further
        and rulings.root(id) not in rulings.archived
    ]
    if not ids:
        return None
    cosines = complaints.beyond(subject, index.vectors([*map(seq_of, ids)])) @ complaint
    least = max(cosines.max() - _AS_GOOD, LEAST_RESEMBLANCE)
    close = {id: float(cosine) for id, cosine in zip(ids, cosines, strict=True) if cosine >= least}
    best = max(close, key=lambda id: (rulings.root(id) in given, close[id]), default=None)
    return None if best is None else (best, round(100 * close[best]))


def to_failures(project: Project, lesson: str, reflection: int) -> int | None:
    """A new lesson's cosine with the second closest of the failures that its writer was shown.

    None if there are not two texts, or no encoder.
    """
    if (encoder := project.meaning.encoder) is None:
        return None
    with project.reading() as views:
        event = views.log.get(reflection)
        if event is None or not isinstance(begun := event.fact, ReflectionBegun):
            return None
        shown = []
        for seq in begun.shown:
            episode = views.failures.get(begun.failure, seq).episode
            opening = None if episode is None else views.log[episode].fact
            assert opening is None or isinstance(opening, EpisodeOpened)
            if text := views.log[seq].prose.signature:
                shown.append((text, subject_of(views, encoder, opening)))
    if len(shown) < 2:
        return None
    with suppress(ModelUnavailableError):
        clauses, cosines = complaints.encode_clauses(encoder, masked(lesson)), []
        for text, subject in shown:
            complaint = complaints.beyond(subject, complaints.encode(encoder, text, subject))
            cosines.append(np.max(complaints.beyond(subject, clauses) @ complaint))
        return round(100 * float(sorted(cosines)[-2]))
    return None
