"""Reading lessons back."""

from collections.abc import Iterator, Sequence
from itertools import chain, islice
from typing import Any

from lessonledger.errors import NotFoundError
from lessonledger.wire.common import Page, Request, parse_where
from lessonledger.wire.lessons import (
    GET_LESSON,
    GET_SKILL,
    LIST_LESSONS,
    LessonDetail,
    LessonQuery,
    ListedLesson,
    SkillFiles,
    Wording,
)
from memory_service.ledger.facts import LessonWritten
from memory_service.ledger.log import as_datetime
from memory_service.views import duplicates, scopes
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from . import lookup
from .decisions.decider import Decider
from .dispatch import handles
from .matching.search import ranker_for, search
from .paging import lessons_after, page_of
from .project import Project

_MOST_CROSS_REFERENCED = 30
"""With more decisions than this, each naming all the other models would swamp the answer."""


@handles(LIST_LESSONS, "read", waits_for_models=True)
def list_lessons(project: Project, query: LessonQuery) -> Page[ListedLesson]:
    text = (query.q or "").strip()
    ranker_in = ranker_for(project, text) if text else None
    with project.reading() as views:
        if ranker_in is not None:
            found = list(describe(views, search(views, query, ranker_in(views)), query))
        else:
            records = islice(_in_order(views, query), query.limit + 1)
            found = list(describe(views, [(record, None) for record in records], query))
        return page_of(found, query.limit, lambda lesson: lesson.id)


def _in_order(views: Views, query: LessonQuery) -> Iterator[LessonRecord]:
    where = {} if query.all_scopes else parse_where(query.where)
    return (
        record
        for page in lessons_after(views, query.after, query.family)
        for record in page
        if (query.tag is None or query.tag in record.tags)
        and (not where or scopes.holds(record.scope, where))
    )


def describe(
    views: Views, scored: Sequence[tuple[LessonRecord, float | None]], query: LessonQuery
) -> Iterator[ListedLesson]:
    decider = Decider(views, query.model, query.metric) if query.model else None
    if decider:
        views.pools.load(record.id for record, _ in scored)
    opposites = _opposites(views, [record.id for record, _ in scored])
    for record, score in scored:
        action = decider.judge(record).action if decider else None
        yield ListedLesson(**_fields(views, record, opposites), action=action, score=score)


@handles(GET_LESSON, "read")
def get_lesson(project: Project, _: Request, id: str) -> LessonDetail:
    with project.reading() as views:
        record = lookup.root_by_id(views, id)
        tested, rulings = sorted(views.pools.pools_of(record.id)), views.rulings
        return LessonDetail(
            **_fields(views, record, _opposites(views, [record.id])),
            superseded_by=rulings.superseded_by.get(record.id),
            examples=views.lessons.examples(rulings.wordings(record.id), rulings.retracted),
            wordings=_wordings(views, record.id),
            decisions=[
                Decider(views, *on).decide(record, alone=len(tested) > _MOST_CROSS_REFERENCED)
                for on in tested
            ],
        )


@handles(GET_SKILL, "read")
def get_skill(project: Project, _: Request, id: str) -> SkillFiles:
    with project.reading() as views:
        prose = views.log[lookup.by_id(views, id).seq].prose
        if prose.skill is None:
            raise NotFoundError(f"{id} is not a skill")
        return SkillFiles(name=prose.skill, files=prose.files, binaries=prose.binaries)


def _opposites(views: Views, lessons: list[str]) -> dict[str, list[str]]:
    return duplicates.opposites(views.log, views.lessons, views.rulings, lessons)


def _fields(views: Views, record: LessonRecord, opposites: dict[str, list[str]]) -> dict[str, Any]:
    return {
        "id": record.id,
        "text": record.text,
        "agent": record.agent,
        "at": as_datetime(record.at),
        "family": record.family,
        "tags": record.tags,
        "scope": record.scope,
        "any_task": record.any_task,
        "incumbent": record.incumbent,
        "pinned": record.id in views.rulings.pinned,
        "archived": record.id in views.rulings.archived,
        "awaits_approval": views.rulings.awaits_approval(record),
        "proposed": record.proposed,
        "metadata": record.metadata,
        "parent": record.parent,
        "contradicts": opposites[record.id],
        "prevents": record.prevents,
        "context": record.context,
        "number": record.number,
        "skill": record.skill,
    }


def _wordings(views: Views, lesson: str) -> list[Wording]:
    written = chain.from_iterable(map(views.lessons.writings, views.rulings.wordings(lesson)))
    return [
        Wording(
            id=fact.wording,
            seq=event.seq,
            at=as_datetime(event.at),
            text=event.prose.text or "",
            agent=fact.agent,
            model=fact.model,
            metadata=event.prose.metadata,
        )
        for event in sorted(written, key=lambda event: event.seq)
        if isinstance(fact := event.fact, LessonWritten)
    ]
