"""Reading episodes back."""

from typing import Any

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import EPISODE_ID, Page, Request
from lessonledger.wire.episodes import (
    GET_EPISODE,
    LIST_EPISODES,
    Candidate,
    EpisodeDetail,
    EpisodeQuery,
)
from memory_service.ledger.facts import EpisodeOpened, episode_id, seq_of
from memory_service.ledger.log import Event, as_datetime
from memory_service.views.entries import standing_reports
from memory_service.views.episodes import EpisodeState
from memory_service.views.project import Views

from ..dispatch import handles
from ..paging import page_of
from ..project import Project
from .prompts import block


def handout(views: Views, event: Event) -> dict[str, Any]:
    """An episode's id, the lessons that it was given, and its prompt."""
    fact = event.fact
    assert isinstance(fact, EpisodeOpened)
    # In one fixed order, so that a lesson's place does not show whether it is under test.
    given = sorted([*fact.standing, *(c.lesson for c in fact.candidates if c.given)], key=seq_of)
    views.lessons.load(given)
    lessons, prompt = block([views.lessons[id] for id in given])
    return {"id": episode_id(event.seq), "lessons": lessons, "prompt": prompt}


@handles(GET_EPISODE, "read")
def get_episode(project: Project, _: Request, id: str) -> EpisodeDetail:
    with project.reading() as views:
        return _detail(views, find_episode(views, id))


@handles(LIST_EPISODES, "read", quick=lambda query: query.unit is not None)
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
        **handout(views, event),
        at=as_datetime(event.at),
        agent=fact.agent,
        model=fact.model,
        metric=fact.metric,
        task=event.prose.task,
        unit=fact.unit,
        conditions=fact.conditions,
        candidates=[Candidate(c.lesson, c.chance, c.given) for c in fact.candidates],
        held_out=fact.held_out,
        status=reports[-1].kind if reports else "open",
        value=values.pop(fact.metric, None),
        also=values,
    )
