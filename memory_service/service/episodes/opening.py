"""Opening an episode: the service chooses the lessons, at random, and logs each chance."""

import secrets
import zlib

from lessonledger.wire.episodes import (
    OPEN_EPISODE,
    NewEpisode,
    OpenedEpisode,
)
from memory_service.evidence import allocation, gate
from memory_service.ledger.facts import Coin, EpisodeOpened, Prose
from memory_service.ledger.log import Event
from memory_service.views.lessons import LessonRecord
from memory_service.views.mentions import WHOLE_MEMORY
from memory_service.views.project import Views

from .. import lookup
from ..decisions.decider import Decider
from ..dispatch import handles
from ..metrics import use_metric
from ..project import Project
from ..writing import append
from .candidates import Selection
from .details import check_digits, handout
from .playbook import standing_lessons
from .shortlist import Relevant, relevant_to

_FEW = 30


def _is_quick(new: NewEpisode) -> bool:
    return new.task is None and new.limit <= _FEW


_MOST_FORECASTS = 16


@handles(OPEN_EPISODE, "write", quick=_is_quick, waits_for_models=True)
def open_episode(project: Project, request: NewEpisode) -> OpenedEpisode:
    relevant = relevant_to(project, request)

    def work(views: Views) -> OpenedEpisode:
        event = views.log.already_written(request)
        if event is None and request.unit and (known := views.episodes.of_unit(request.unit)):
            event = views.log[views.log.repeat(known.seq, request)]
        event = event or _start(views, request, relevant, project.settings.proven_chance)
        return OpenedEpisode(**handout(views, event))

    return project.write(work)


def _start(
    views: Views, request: NewEpisode, relevant: Relevant | None, proven_chance: float
) -> Event:
    use_metric(views, request.metric, request.agent, goal=request.goal)
    decider = Decider(views, request.model, request.metric)
    standing = standing_lessons(decider, request.conditions)
    selection = Selection(decider, request, standing)
    if relevant is None:
        chosen = selection.among(_named(views, request))
    else:
        shortlist = relevant.shortlist(views, request)
        chosen = selection.among(shortlist, relevant.nearest(views, request))
    seed = (request.unit or request.key or secrets.token_hex(), request.agent)
    held_out = not allocation.flip(1 - request.holdout, *seed, WHOLE_MEMORY)
    if held_out:
        chosen, standing = [], {id: r for id, r in standing.items() if id in views.rulings.pinned}
    chances = _chances(decider, chosen, proven_chance)
    fact = EpisodeOpened(
        agent=request.agent,
        model=request.model,
        metric=request.metric,
        unit=request.unit,
        conditions=request.conditions,
        standing=[id for id in standing if id not in chances],
        candidates=[Coin(id, p, allocation.flip(p, *seed, id)) for id, p in chances.items()],
        holdout=request.holdout,
        held_out=held_out,
        check=check_digits(request.key),
        expected=_forecasts(views, request),
        task_hash=zlib.crc32(request.task.encode()) % 2**20 if request.task else None,
    )
    return append(views, fact, Prose(task=request.task), request)


def _forecasts(views: Views, request: NewEpisode) -> dict[str, float]:
    """For the episode's own metric, and those that may be reported with it."""
    metrics = [request.metric, *views.rulings.metrics][:_MOST_FORECASTS]
    found = {
        name: views.episodes.stream(request.model, name).forecast.predict() for name in metrics
    }
    return {name: value for name, value in found.items() if value is not None}


def _named(views: Views, request: NewEpisode) -> list[str] | None:
    if request.lessons is None:
        return None
    views.lessons.load(request.lessons)
    return [lookup.by_id(views, id, "lessons").id for id in request.lessons]


def _chances(decider: Decider, chosen: list[LessonRecord], proven: float) -> dict[str, float]:
    gate.weigh_beliefs([decider.case(lesson) for lesson in chosen])
    former = decider.rulings.former.get((decider.model, decider.metric.name), {})
    return {
        lesson.id: allocation.chance(
            decider.case(lesson),
            decider.judge(lesson),
            incumbent=lesson.incumbent,
            before_retest=former.get(lesson.id),
            proven_chance=proven,
        )
        for lesson in chosen
    }
