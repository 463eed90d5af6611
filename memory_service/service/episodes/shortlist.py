"""The lessons that are relevant to an episode's task."""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import NamedTuple

from lessonledger.wire.common import as_terms
from lessonledger.wire.episodes import NewEpisode
from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.similarity.catalogue import Filter
from memory_service.similarity.index import LessonIndex
from memory_service.similarity.loading import ModelUnavailableError
from memory_service.similarity.ranking import Hit, widening
from memory_service.similarity.relevance import relevant
from memory_service.views import scopes
from memory_service.views.project import Views

from ..matching import indexing
from ..matching.neighbours import labels
from ..matching.search import Ranker
from ..project import Project
from .candidates import rotated

# How many lessons are always considered, and how many take turns, for each place in an episode.
_NEAR_PER_PLACE = 3
_FAR_PER_PLACE = 20
_PAGE = 256


class Relevant(NamedTuple):
    near: list[str]
    """Best match first."""
    far: list[str] = []
    """Relevant too, but so many that they take turns."""
    promising: list[str] = []
    """Those whose evidence is good, however far down they rank."""

    def shortlist(self, views: Views, request: NewEpisode) -> list[str]:
        in_scope = scopes.labels_within(request.conditions, views.summary.scope_shapes)
        lessons = {
            *self.near,
            *_in_turn(views, request, self.far, _places(request)),
            *self.promising,
            *_for_any_task(views, request, in_scope),
            *(record.id for record in views.lessons.incumbents(in_scope)),
        }
        return sorted(lessons, key=seq_of)

    def nearest(self, views: Views, request: NewEpisode) -> list[str]:
        """The best matches, which skip the rotation. They get a quarter of the places."""
        turn = _turn(views, request)
        best = self.near[: (request.limit + turn % 4) // 4]  # rounded up and down by turns
        if turn * math.sqrt(5) % 1 < 0.5:
            return best
        # Half the time those with a rival wait their turn, or the rival would never be tested.
        views.lessons.load(self.near)
        near, are_rivals = [views.lessons[id] for id in self.near], views.rulings.are_rivals
        return [id for id in best if not any(are_rivals(views.lessons[id], r) for r in near)]


def relevant_to(project: Project, request: NewEpisode) -> Relevant | None:
    """None when every lesson is relevant: there is no task, or no model to read it.

    This runs the encoder, so it comes before the write.
    """
    task, encoder = (request.task or "").strip(), project.meaning.encoder
    if not task or request.lessons is not None or encoder is None:
        return None
    with project.reading() as views:
        is_open = request.unit is not None and views.episodes.of_unit(request.unit)
        if is_open or views.log.already_written(request) or not views.lessons.exist():
            return Relevant([])
    with suppress(ModelUnavailableError):
        vectors = encoder.encode_query(task)  # may wait for a download, so it holds no connection
        with project.reading() as views:
            index = indexing.by_meaning(project, views, encoder)
            return _relevant(views, request, index, partial(index.search, task, vectors))
    return None


def _relevant(views: Views, request: NewEpisode, index: LessonIndex, rank: Ranker) -> Relevant:
    reach, near = _FAR_PER_PLACE * _places(request), _NEAR_PER_PLACE * _places(request)
    where = Filter(labels(request.family, []), conditions=as_terms(request.conditions))
    hits = widening(lambda size: rank(size, where), reach)
    best = dict(islice(_best_wordings(views, hits), reach))
    promising = set(_promising(views, request) if len(best) > near else ())
    if len(best) == reach and promising:  # a proven lesson may rank below the reach
        among = [seq_of(each) for id in promising for each in views.rulings.wordings(id)]
        best |= _best_wordings(views, rank(near, replace(where, among=among)))
    kept = relevant(list(best.values()), index, index.count(where))
    ranked = [views.rulings.root(lesson_id(hit.id)) for hit in kept]
    return Relevant(ranked[:near], ranked[near:], [id for id in ranked if id in promising][:near])


def _best_wordings(views: Views, hits: Iterable[Hit]) -> Iterator[tuple[str, Hit]]:
    """Each lesson that is not archived, with its first hit."""
    rulings, seen = views.rulings, set[str]()
    for hit in hits:
        lesson = rulings.root(lesson_id(hit.id))
        if lesson not in seen and lesson not in rulings.archived:
            seen.add(lesson)
            yield lesson, hit


def _for_any_task(views: Views, request: NewEpisode, in_scope: list[str]) -> list[str]:
    """All of them; or of a great many, the promising and a different share each turn."""
    lessons, most = views.lessons.for_any_task(in_scope), _FAR_PER_PLACE * _places(request)
    if len(lessons) <= most:
        return lessons
    promising = set(lessons).intersection(_promising(views, request))
    return [*promising, *_in_turn(views, request, sorted(lessons), most)]


def _promising(views: Views, request: NewEpisode) -> list[str]:
    pages = views.pools.promising(views.rulings.model(request.model), request.metric, _PAGE)
    return [id for page in pages for id in page]


def _in_turn(views: Views, request: NewEpisode, lessons: list[str], count: int) -> list[str]:
    return rotated(lessons, _turn(views, request), stride=math.sqrt(3))[:count]


def _places(request: NewEpisode) -> int:
    return max(request.limit, 10)


def _turn(views: Views, request: NewEpisode) -> int:
    return views.episodes.stream(request.model, request.metric).opened
