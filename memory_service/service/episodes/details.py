"""Reading episodes back."""

import hashlib
import secrets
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
from memory_service.views import overview, scopes
from memory_service.views.activity import Filter
from memory_service.views.episodes import EpisodeState, price
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from .. import lookup
from ..dispatch import handles
from ..paging import page_of
from ..project import Project
from .prompts import block


def check_digits(key: str | None) -> int:
    """What ends an episode's id. The same key gives the same coins, and so the same digits."""
    digest = hashlib.sha256((key or secrets.token_hex()).encode()).digest()
    return 10_000_000 + int.from_bytes(digest) % 90_000_000


def handout(views: Views, event: Event, *, as_opened: bool = False) -> dict[str, Any]:
    """An episode's id, its lessons, and its prompt."""
    fact = event.fact
    assert isinstance(fact, EpisodeOpened)
    given = [*fact.standing, *(c.lesson for c in fact.candidates if c.given)]
    if not as_opened and views.rulings.last_event > event.seq:
        given = _as_corrected(views, event.seq, fact, given)
    views.lessons.load(given)
    # In one fixed order, so that a lesson's place does not show whether it is under test.
    lessons, prompt = block([views.lessons[id] for id in sorted(given, key=seq_of)])
    id = episode_id(event.seq, fact.check)
    return {"id": id, "topic": fact.topic, "lessons": lessons, "prompt": prompt}


def _as_corrected(views: Views, seq: int, fact: EpisodeOpened, given: list[str]) -> list[str]:
    """A unit may last for days, and a correction must not wait for it.

    The coins stay as they were logged, so this can dilute a lesson's effect but not make one up.
    """
    rulings, lessons = views.rulings, views.lessons
    lessons.load([*given, *rulings.pinned])
    pins = [
        lessons[id] for id in rulings.pinned if scopes.holds(lessons[id].scope, fact.conditions)
    ]
    new_pins = [pin for pin in pins if rulings.pinned[pin.id] > seq]
    kept = {pin.id: pin.id for pin in pins}
    for id in given:
        lesson, has_coin = lessons[rulings.root(id)], id not in fact.standing
        if not rulings.archived.keys().isdisjoint((id, lesson.id)):
            lesson, has_coin = _successor(views, lesson), False
            id = lesson.id
        if (
            (has_coin or lesson.incumbent)
            and id not in rulings.archived
            and scopes.holds(lesson.scope, fact.conditions)
            and not rulings.awaits_approval(lesson)
            and not any(rulings.are_rivals(lesson, pin) for pin in new_pins)
        ):
            kept.setdefault(lesson.id, id)
    return list(kept.values())


def _successor(views: Views, lesson: LessonRecord) -> LessonRecord:
    """The last of the lessons that superseded this one in turn, or itself."""
    seen = set()
    while lesson.id not in seen and (by := views.rulings.superseded_by.get(lesson.id)):
        seen.add(lesson.id)
        lesson = views.lessons[views.rulings.root(by)]
    return lesson


@handles(GET_EPISODE, "read")
def get_episode(project: Project, _: Request, id: str) -> EpisodeDetail:
    with project.reading() as views:
        return detail(views, find_episode(views, id))


@handles(LIST_EPISODES, "read")
def list_episodes(project: Project, query: EpisodeQuery) -> Page[EpisodeDetail]:
    with project.reading() as views:
        return episodes_in(views, query)


def episodes_in(views: Views, query: EpisodeQuery) -> Page[EpisodeDetail]:
    if query.unit is not None:
        found = [views.episodes.of_unit(query.unit)]
    else:
        wanted, newest = _filter(views, query), query.newest_first
        seqs = views.activity.find(wanted, views.rulings, query.limit + 1, newest=newest)
        found = list(map(views.episodes.get, seqs))
    return page_of([detail(views, each) for each in found if each], query.limit, lambda e: e.id)


def _filter(views: Views, query: EpisodeQuery) -> Filter:
    rulings, (first, last) = views.rulings, overview.span(views, query.since, query.until)
    if query.after is not None:
        seen = find_episode(views, query.after).seq
        first, last = (
            (first, min(last, seen - 1)) if query.newest_first else (max(first, seen + 1), last)
        )
    lesson = query.lesson and lookup.root_by_id(views, query.lesson).id
    return Filter(
        models=rulings.model_names(rulings.model(query.model)) if query.model else (),
        metric=query.metric,
        wordings=rulings.wordings(lesson) if lesson else (),
        given=query.given,
        ending=query.outcome,
        topic=query.topic,
        failure=query.failure,
        first=first,
        last=last,
    )


def find_episode(views: Views, id: str) -> EpisodeState:
    episode = views.episodes.get(seq_of(id)) if EPISODE_ID.fullmatch(id) else None
    has_check = id.count("_") == 2
    if episode is None or (has_check and id != views.log.episode_id(episode.seq)):
        why = ". It is another project's, or the store was restored without it" * has_check
        raise NotFoundError(f"{id[:60]!r} is not an episode of {views.log.project!r}{why}")
    return episode


def detail(views: Views, episode: EpisodeState) -> EpisodeDetail:
    event = views.log[episode.seq]
    fact = event.fact
    assert isinstance(fact, EpisodeOpened)
    rulings, reports = views.rulings, episode.unretracted_reports(views.rulings)
    last = max((each.seq for each in reports if each.kind != "discarded"), default=0)
    outcomes = views.pools.reader.outcomes(episode, fact, last)
    # A failure that came before any value is shown at the price that it would have now.
    worst = price(rulings, fact.metric, views.episodes.stream(fact.model, fact.metric).prices)
    values = {name: worst if each.value is None else each.value for name, each in outcomes.items()}
    kind = reports[-1].kind if reports else "open"
    if rulings.sets_aside(episode.seq, fact.model):
        kind = "discarded"
    failed = [each for each in reports if each.kind in ("reported", "failed")]
    failed = [each for each in failed if each.kind == "reported"][:1] or failed[:1]
    return EpisodeDetail(
        failure=views.log[failed[0].seq].prose.failure if failed else None,
        failure_kind=failed[0].failure if failed else None,
        **handout(views, event, as_opened=any(each.kind != "expired" for each in reports)),
        at=as_datetime(event.at),
        agent=fact.agent,
        model=fact.model,
        metric=fact.metric,
        task=event.prose.task,
        unit=fact.unit,
        conditions=fact.conditions,
        candidates=[Candidate(c.lesson, c.chance, c.given) for c in fact.candidates],
        held_out=fact.held_out,
        status="reported" if kind == "failed" else kind,
        value=values.pop(fact.metric, None),
        also={name: value for name, value in values.items() if value is not None},
    )
