"""The lessons that are relevant to an episode's task."""

import math
from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from lessonledger.wire.common import as_terms
from lessonledger.wire.episodes import NewEpisode
from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.similarity.filters import Filter
from memory_service.similarity.ranking import widening
from memory_service.similarity.relevance import least_relevant
from memory_service.views import scopes
from memory_service.views.project import Views

from ..project import Project
from .neighbours import labels
from .search import Ranker, ranker_by_meaning

_NEAR_IN_LIMITS = 3
_FAR_IN_LIMITS = 20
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
        """The best matches, which skip the rotation. Over four turns, a quarter of any limit."""
        turn = _turn(views, request)
        best = self.near[: (request.limit + turn % 4) // 4]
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
    task = (request.task or "").strip()
    if not task or request.lessons is not None or project.meaning.encoder is None:
        return None
    with project.reading() as views:
        is_open = request.unit is not None and views.episodes.of_unit(request.unit)
        if is_open or views.log.already_written(request) or not views.lessons.exist():
            return Relevant([])
        rank = ranker_by_meaning(project, views, task)
        return _relevant(views, request, rank) if rank else None


def _relevant(views: Views, request: NewEpisode, rank: Ranker) -> Relevant:
    rulings, places = views.rulings, _places(request)
    size, cut = _FAR_IN_LIMITS * places, _NEAR_IN_LIMITS * places
    where = Filter(labels(request.family, []), conditions=as_terms(request.conditions))
    best = rank(size, where)
    least = least_relevant(best)
    hits = takewhile(lambda h: h.score >= least, widening(lambda n: rank(n, where), size, best))
    lessons = (rulings.root(lesson_id(hit.id)) for hit in hits)
    ranked = list(dict.fromkeys(islice((id for id in lessons if id not in rulings.archived), size)))
    if len(ranked) <= cut:
        return Relevant(ranked)
    among = [seq_of(each) for id in _promising(views, request) for each in rulings.wordings(id)]
    strong = rank(cut, replace(where, among=among)) if among else []
    promising = [lesson_id(hit.id) for hit in strong if hit.score >= least]
    return Relevant(ranked[:cut], ranked[cut:], promising)


def _for_any_task(views: Views, request: NewEpisode, in_scope: list[str]) -> list[str]:
    """All of them; or of a great many, the promising and a different share each turn."""
    lessons, most = views.lessons.for_any_task(in_scope), _FAR_IN_LIMITS * _places(request)
    if len(lessons) <= most:
        return lessons
    promising = set(lessons).intersection(_promising(views, request))
    return [*promising, *_in_turn(views, request, sorted(lessons), most)]


def _promising(views: Views, request: NewEpisode) -> list[str]:
    pages = views.pools.promising(views.rulings.model(request.model), request.metric, _PAGE)
    return [id for page in pages for id in page]


def _in_turn(views: Views, request: NewEpisode, lessons: list[str], count: int) -> list[str]:
    # An irrational stride cannot fall into step with a repeating pattern of tasks.
    start = int(_turn(views, request) * math.sqrt(3) % 1 * len(lessons))
    return (lessons[start:] + lessons[:start])[:count]


def _places(request: NewEpisode) -> int:
    return max(request.limit, 10)


def _turn(views: Views, request: NewEpisode) -> int:
    return views.episodes.stream(request.model, request.metric).opened
