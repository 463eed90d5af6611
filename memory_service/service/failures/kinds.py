"""Telling a failure's kind: by its signature where that repeats, and otherwise by its meaning.

`read` runs the encoder, so it comes before any transaction. `kind_of` runs inside a write.
"""

import copy
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from lessonledger.caller import ends
from lessonledger.errors import NotFoundError
from lessonledger.wire.common import EPISODE_ID
from memory_service.ledger.facts import EpisodeOpened, seq_of
from memory_service.ledger.masking import masked
from memory_service.similarity import complaints
from memory_service.similarity.encoder import Encoder
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.topics import Topics, directions
from memory_service.views.project import Views

from ..matching.tasks import Restored, restore
from ..project import Project
from . import resemblance
from .signatures import is_error, signature

_LONGEST_TEXT = 4_000
_LATELY = 100
_MOST_ONE_OFFS = 24
"""With this many lately, errors differ by more than signatures take out, and go by meaning."""
_REPEATS, _OF_LATEST = 4, 10
"""A comment that makes up this much of its kind is a fixed message, and no mere rewording."""
_TEXTS_TO_RESTORE_A_KIND = 8
_TO_KNOW_BOILERPLATE = 10
"""A sentence that the first few failures share is more likely their fault than a preamble."""
_MOST_KINDS = 128
# One kind may be most of the failures. Taking out all of the mean would then leave only its noise.
_clustering = partial(Topics, bar=0.36, most=_MOST_KINDS, centring=0.3)


@dataclass
class Failure:
    text: str
    """As it will be stored."""
    signature: str
    cache: str | None = None
    """Names the clusters that its vector belongs among. None if it has no vector."""
    vector: Vectors | None = None
    restored: Restored | None = None
    concerns: str | None = None
    """The lesson that it seems to be about."""
    resemblance: int | None = None


def read(project: Project, text: str | None, episode: str = "") -> Failure | None:
    """None if there is no text."""
    if not (text := (text or "").strip()):
        return None
    safe = masked(text)
    failure = Failure(ends(safe, _LONGEST_TEXT), signature(safe))
    if (encoder := project.meaning.encoder) is not None:
        with suppress(ModelUnavailableError):
            _encode(project, failure, encoder, episode)
    return failure


def _encode(project: Project, failure: Failure, encoder: Encoder, episode: str) -> None:
    cache = f"failures of {encoder.name}"
    with project.reading() as views:
        event = views.log.get(seq_of(episode)) if EPISODE_ID.fullmatch(episode) else None
        opening = event.fact if event and isinstance(event.fact, EpisodeOpened) else None
        is_settled = _by_signature(views, failure) is not None
        if is_settled and not (opening and views.lessons.exist()):
            return
        subject = resemblance.subject_of(views, encoder, opening)
        boilerplate = copy.copy(views.topics.boilerplate(cache))
        earlier = {} if boilerplate.tasks or is_settled else _texts_by_kind(views)
    restored = restore(encoder, earlier, complaints.gist) if earlier else None
    text, boilerplate = failure.signature, restored.boilerplate if restored else boilerplate
    if boilerplate.tasks >= _TO_KNOW_BOILERPLATE:
        text = boilerplate.strip(text)
    vector = complaints.encode(encoder, text, subject)
    failure.vector, failure.cache, failure.restored = vector, cache, restored
    if opening is None:
        return
    with project.reading() as views:
        if not is_settled:
            vector = _in_context(vector, views.topics.clusters(cache, _clustering))
        found = resemblance.lesson_concerned(project, views, encoder, opening, vector, subject)
    failure.concerns, failure.resemblance = found or (None, None)


def _in_context(vector: Vectors, clusters: Topics) -> Vectors:
    """Other failures of its kind say the same in other words. What all failures say is noise."""
    if not clusters:
        return vector
    kind = clusters.find(vector)
    if kind is not None and (mean := clusters.mean_of(kind)) is not None:
        vector = directions(vector + mean)
    return vector - clusters.geometry()[0]


def kind_of(views: Views, failure: Failure) -> int | None:
    """None if it is like no other, and there are too many kinds to start one for it."""
    if (kind := _by_signature(views, failure)) is not None:
        return kind
    new = views.failures.last_id() + 1
    if failure.cache is None or failure.vector is None:
        is_repeat = bool(views.failures.with_signature(failure.signature, 1))
        return new if is_repeat or _has_room(views) else None
    cached, cache, restored = views.topics, failure.cache, failure.restored
    is_lost = restored and not cached.boilerplate(cache).tasks
    if restored and is_lost and all(views.log[seq].prose.signature for seq in restored.events):
        cached.restore(cache, restored.clusters, copy.copy(restored.boilerplate), _clustering)
    clusters = cached.clusters(cache, _clustering)
    clusters.last_id = new - 1
    kind = clusters.add(failure.vector)
    cached.boilerplate(cache).observe(failure.signature)
    cached.save(cache)
    return kind


def kind_of_topic(views: Views, topic: int | None) -> int:
    """The kind of a failure that has no text."""
    return views.failures.of_topic(topic) or views.failures.last_id() + 1


def target(views: Views, prevents: int | str | None, failure: Failure | None) -> int | None:
    """The kind that a lesson names, by its id or by a text. A text that is like none starts one."""
    if failure is not None:
        return kind_of(views, failure) or views.failures.last_id() + 1
    return require(views, prevents) if isinstance(prevents, int) else None


def require(views: Views, kind: int) -> int:
    if not views.failures.first_of(kind, 1):
        raise NotFoundError(f"{views.log.project!r} has no kind of failure {kind}")
    return kind


def _by_signature(views: Views, failure: Failure) -> int | None:
    """The kind that this signature began, or a new one if it is to have its own."""
    kinds, looks_like_error = views.failures, is_error(failure.signature)
    same = kinds.with_signature(failure.signature, 1)
    if not same:
        return kinds.last_id() + 1 if looks_like_error and _has_room(views) else None
    kind, fingerprint = same[0].kind, same[0].fingerprint
    if same[0].topic is None and kinds.founder(kind) == fingerprint:
        return kind
    repeats = sum(each.fingerprint == fingerprint for each in kinds.newest_of(kind, _OF_LATEST))
    return kinds.last_id() + 1 if looks_like_error or repeats >= _REPEATS else None


def _has_room(views: Views) -> bool:
    counts = Counter(each.kind for each in views.failures.newest(_LATELY))
    return sum(count == 1 for count in counts.values()) < _MOST_ONE_OFFS


def _texts_by_kind(views: Views) -> dict[tuple[int, int], dict[int, str]]:
    """The latest signatures of the kinds that go by meaning, by each one's id and size."""
    found: dict[int, list[int]] = {}
    for each in views.failures.newest(10 * _LATELY):
        if each.fingerprint and each.topic is None:
            found.setdefault(each.kind, []).append(each.seq)
    texts = {}
    for kind, seqs in list(found.items())[:_MOST_KINDS]:
        own = {s: views.log[s].prose.signature or "" for s in seqs[:_TEXTS_TO_RESTORE_A_KIND]}
        if len(set(own.values())) > 1 or not is_error(own[seqs[0]]):
            texts[kind, len(seqs)] = own
    return texts
