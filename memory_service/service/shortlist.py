"""The lessons that are relevant to an episode's task."""

from dataclasses import replace
from itertools import islice, takewhile
from typing import NamedTuple

from lessonledger.wire.episodes import NewEpisode
from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.similarity.filters import Filter
from memory_service.similarity.ranking import widening
from memory_service.similarity.relevance import least_relevant
from memory_service.views import scopes
from memory_service.views.project import Views

from .neighbours import labels, scope_items
from .project import Project
from .searching import Ranker, ranker_by_meaning

_NEAR_IN_LIMITS = 3
_FAR_IN_LIMITS = 20


class Relevant(NamedTuple):
    near: list[str]
    """Best match first."""
    far: list[str] = []
    """Relevant too, but so many that they take turns."""
    promising: list[str] = []
    """Those whose evidence is good, however far down they rank."""

    def shortlist(self, views: Views, request: NewEpisode) -> list[str]:
        places = _places(request)
        start = _turn(views, request) * places % max(len(self.far), 1)
        in_scope = scopes.labels_within(request.conditions, views.summary.scope_shapes)
        lessons = {
            *self.near,
            *(self.far[start:] + self.far[:start])[:places],
            *self.promising,
            *views.lessons.for_any_task(in_scope),
            *(record.id for record in views.lessons.incumbents(in_scope)),
        }
        return sorted(lessons, key=seq_of)

    def nearest(self, views: Views, request: NewEpisode) -> list[str]:
        """The best matches, which skip the rotation. Over four turns, a quarter of any limit."""
        return self.near[: (request.limit + _turn(views, request) % 4) // 4]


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
    where = Filter(labels(request.family, []), conditions=scope_items(request.conditions))
    best = rank(size, where)
    least = least_relevant(best)
    hits = takewhile(lambda h: h.score >= least, widening(lambda n: rank(n, where), size, best))
    lessons = (rulings.root(lesson_id(hit.id)) for hit in hits)
    ranked = list(dict.fromkeys(islice((id for id in lessons if id not in rulings.archived), size)))
    if len(ranked) <= cut:
        return Relevant(ranked)
    pages = views.pools.promising(rulings.model(request.model), request.metric, size)
    among = [seq_of(each) for page in pages for id in page for each in rulings.wordings(id)]
    strong = rank(cut, replace(where, among=among)) if among else []
    promising = [lesson_id(hit.id) for hit in strong if hit.score >= least]
    return Relevant(ranked[:cut], ranked[cut:], promising)


def _places(request: NewEpisode) -> int:
    return max(request.limit, 10)


def _turn(views: Views, request: NewEpisode) -> int:
    return views.episodes.stream(request.model, request.metric).opened
