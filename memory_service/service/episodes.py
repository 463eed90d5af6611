"""Opening an episode: the service chooses the lessons, at random, and logs each chance."""

import secrets
from typing import Any

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import EPISODE_ID, Page, Request
from lessonledger.wire.episodes import (
    GET_EPISODE,
    LIST_EPISODES,
    OPEN_EPISODE,
    Candidate,
    EpisodeDetail,
    EpisodeQuery,
    NewEpisode,
    OpenedEpisode,
)
from memory_service.evidence import allocation, gate
from memory_service.ledger.facts import EpisodeOpened, Prose, episode_id, seq_of
from memory_service.ledger.log import Event, as_datetime
from memory_service.views.entries import standing_reports
from memory_service.views.episodes import EpisodeState
from memory_service.views.lessons import LessonRecord
from memory_service.views.mentions import WHOLE_MEMORY
from memory_service.views.project import Views

from . import lookup
from .deciding import Decider
from .dispatch import handles
from .matching.candidates import Selection
from .matching.shortlist import Relevant, relevant_to
from .metrics import use_metric
from .paging import page_of
from .playbook import standing_lessons
from .project import Project
from .prompts import block
from .writing import append

_FEW = 30


@handles(
    OPEN_EPISODE, quick=lambda new: new.task is None and new.limit <= _FEW, waits_for_models=True
)
def open_episode(project: Project, request: NewEpisode) -> OpenedEpisode:
    relevant = relevant_to(project, request)

    def work(views: Views) -> OpenedEpisode:
        event = views.log.already_written(request)
        if event is None and request.unit and (known := views.episodes.of_unit(request.unit)):
            event = views.log[views.log.repeat(known.seq, request)]
        event = event or _start(views, request, relevant, project.settings.proven_chance)
        return OpenedEpisode(**_handout(views, event))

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
        candidates=[Candidate(id, p, allocation.flip(p, *seed, id)) for id, p in chances.items()],
        holdout=request.holdout,
        held_out=held_out,
    )
    return append(views, fact, Prose(task=request.task), request)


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


def _handout(views: Views, event: Event) -> dict[str, Any]:
    fact = event.fact
    assert isinstance(fact, EpisodeOpened)
    # In one fixed order, so that a lesson's place does not show whether it is under test.
    given = sorted([*fact.standing, *(c.lesson for c in fact.candidates if c.given)], key=seq_of)
    views.lessons.load(given)
    lessons, prompt = block([views.lessons[id] for id in given])
    return {"id": episode_id(event.seq), "lessons": lessons, "prompt": prompt}


@handles(GET_EPISODE)
def get_episode(project: Project, _: Request, id: str) -> EpisodeDetail:
    with project.reading() as views:
        return _detail(views, find_episode(views, id))


@handles(LIST_EPISODES, quick=lambda query: query.unit is not None)
def list_episodes(project: Project, query: EpisodeQuery) -> Page[EpisodeDetail]:
    with project.reading() as views:
        if query.unit is not None:
            found = [episode] if (episode := views.episodes.of_unit(query.unit)) else []
        else:
            after = find_episode(views, query.after).seq if query.after else 0
            found = views.episodes.after(after, query.limit + 1)
        return page_of([_detail(views, each) for each in found], query.limit, lambda e: e.id)


def find_episode(views: Views, id: str) -> EpisodeState:
    episode = views.episodes.get(seq_of(id)) if EPISODE_ID.fullmatch(id) else None
    if episode is None:
        raise NotFoundError(f"{id[:60]!r} is not an episode of {views.log.project!r}")
    return episode


def _detail(views: Views, episode: EpisodeState) -> EpisodeDetail:
    event = views.log[episode.seq]
    fact = event.fact
    assert isinstance(fact, EpisodeOpened)
    reports = standing_reports(episode, views.rulings.retracted, views.log.head.seq)
    values = {name: value for report in reports for name, value in report.values.items()}
    return EpisodeDetail(
        **_handout(views, event),
        at=as_datetime(event.at),
        agent=fact.agent,
        model=fact.model,
        metric=fact.metric,
        task=event.prose.task,
        unit=fact.unit,
        conditions=fact.conditions,
        candidates=fact.candidates,
        held_out=fact.held_out,
        status=reports[-1].kind if reports else "open",
        value=values.pop(fact.metric, None),
        also=values,
    )
