"""Handing a kind of failure to one agent's model, and keeping the lesson that comes back."""

from typing import Any

from msgspec import structs

from lessonledger.errors import InvalidInputError
from lessonledger.wire.common import Write
from lessonledger.wire.lessons import MOST_EXAMPLES, NewLesson, Revision
from lessonledger.wire.reflections import (
    BEGIN_REFLECTION,
    END_REFLECTION,
    Assignment,
    NewReflection,
    Reflected,
    Reflection,
    ReflectionAnswer,
)
from memory_service.ledger.facts import FailureSeen, ReflectionBegun, ReflectionEnded
from memory_service.ledger.log import NO_PROSE, Event
from memory_service.ledger.masking import masked
from memory_service.views.failure_kinds import Sighting
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views

from ..decisions.decider import Decider
from ..dispatch import handles
from ..matching.comparison import Comparison, twin
from ..matching.neighbours import Draft, Identity
from ..matching.remember import remembered, write_lesson
from ..project import Project
from ..revisions import Editor, write_revision
from ..writing import append
from . import question, resemblance
from .agenda import Agenda, Attempt, attempts
from .listing import label


@handles(BEGIN_REFLECTION, "write")
def begin_reflection(project: Project, request: NewReflection) -> Assignment:
    def work(views: Views) -> Assignment:
        agenda = _agenda(project, views, request)
        if (event := views.log.already_written(request) or _begin(agenda, request)) is None:
            return Assignment(None)
        fact = event.fact
        assert isinstance(fact, ReflectionBegun)
        return Assignment(
            Reflection(
                id=event.seq,
                kind=fact.failure,
                label=label(views, fact.failure, event.seq),
                prompt=question.prompt(agenda, fact.failure, _shown(views, fact), request.context),
                is_answered=_attempt(views, event.seq)[0].is_answered,
            )
        )

    return project.write(work)


def _agenda(project: Project, views: Views, on: NewReflection | ReflectionBegun) -> Agenda:
    encoder = project.meaning.encoder
    return Agenda(Decider(views, on.model, on.metric), encoder.name if encoder else None)


def _begin(agenda: Agenda, request: NewReflection) -> Event | None:
    views, seen = agenda.views, request.observation
    for kind in agenda.commonest() if seen is None else _observed(views, seen):
        if agenda.is_due(kind) and (shown := question.varied(agenda, kind)):
            fact = ReflectionBegun(
                agent=request.agent,
                failure=kind,
                model=request.model,
                metric=agenda.decider.metric.name,
                shown=[each.seq for each in shown],
            )
            return append(views, fact, NO_PROSE, request)
    return None


def _observed(views: Views, seq: int) -> list[int]:
    """An observation's kind, unless release 0.1 wrote a lesson for its signature."""
    event = views.log.get(seq)
    if event is None or not isinstance(fact := event.fact, FailureSeen):
        raise InvalidInputError(f"`observation` {seq} is not an observation")
    is_distilled = views.log.has_key(Write(key=f"distilled/{fact.first}"))
    return [] if fact.failure is None or is_distilled else [fact.failure]


@handles(END_REFLECTION, "write", waits_for_models=True)
def end_reflection(project: Project, answer: ReflectionAnswer) -> Reflected:
    """Safe to repeat whatever its `key`, since a reflection keeps its first answer."""
    reply = question.read_reply(answer.reply or "")
    fields: dict[str, Any] = {n: getattr(answer, n) for n in ("family", "scope", "metadata")}
    lessons = [NewLesson(text=reply.text, agent=answer.agent, **fields)] if reply.text else []
    comparison = Comparison(project, lessons)
    cosine = resemblance.to_failures(project, reply.text, answer.reflection) if lessons else None

    def work(views: Views) -> Reflected:
        ours, is_overtaken = _attempt(views, answer.reflection)
        begun, ended = ours.begun.fact, ours.ended
        assert isinstance(begun, ReflectionBegun)
        if begun.agent != answer.agent:
            raise InvalidInputError(f"`reflection` {answer.reflection} is {begun.agent}'s")
        if ended is None or (ended.released and answer.reply is not None):
            ended = ReflectionEnded(
                agent=answer.agent,
                failure=begun.failure,
                reflection=answer.reflection,
                released=answer.reply is None,
            )
            if lessons and not is_overtaken:
                lesson = _aimed(_agenda(project, views, begun), lessons[0], begun, answer)
                drafts = comparison.drafts_for(views)
                draft = drafts.get(Identity.of(masked(lesson.text), lesson.scope))
                editor = Editor(views, answer.agent, project.holder)
                ended.written = _keep(editor, lesson, draft, reply.revises).seq
                ended.resemblance = cosine
            append(views, ended)
        return Reflected(remembered(views, views.log[ended.written]) if ended.written else None)

    return project.write(work)


def _attempt(views: Views, seq: int) -> tuple[Attempt, bool]:
    """A reflection, and whether another has written a lesson on its kind since it began."""
    event = views.log.get(seq)
    if event is None or not isinstance(event.fact, ReflectionBegun):
        raise InvalidInputError(f"`reflection` {seq} is not a reflection")
    found = attempts(views.failures.reflections(event.fact.failure))
    (ours,) = (each for each in found if each.begun.seq == seq)
    return ours, any((each.ended.written or 0) > seq for each in found if each.ended)


def _shown(views: Views, begun: ReflectionBegun) -> list[Sighting]:
    return [views.failures.get(begun.failure, seq) for seq in begun.shown]


def _aimed(
    agenda: Agenda, lesson: NewLesson, begun: ReflectionBegun, answer: ReflectionAnswer
) -> NewLesson:
    shown = _shown(agenda.views, begun)
    tasks = [*answer.examples, *(question.task_of(agenda, each) for each in shown)]
    is_general = agenda.reach(begun.failure) == "spread"
    return structs.replace(
        lesson,
        model=begun.model,
        prevents=begun.failure,
        examples=list(dict.fromkeys(filter(str.strip, tasks)))[:MOST_EXAMPLES],
        any_task=is_general if answer.any_task is None else answer.any_task,
    )


def _keep(editor: Editor, lesson: NewLesson, draft: Draft | None, revises: str | None) -> Event:
    """A model that only rewords a rejected lesson gets that lesson back, verdict and all."""
    views = editor.views
    parent = views.lessons.get(views.rulings.root(revises)) if revises else None
    if parent is None or parent.skill or _is_known(views, lesson, draft, parent):
        return write_lesson(views, lesson, draft)
    revision = Revision(text=lesson.text, agent=lesson.agent, model=lesson.model)
    return write_revision(editor, revision, parent.id, aimed=lesson)


def _is_known(views: Views, lesson: NewLesson, draft: Draft | None, parent: LessonRecord) -> bool:
    settings = (lesson.scope, ()), (parent.scope, parent.context)
    is_repeat = any(views.lessons.same(lesson.text, *setting) for setting in settings)
    return is_repeat or bool(draft and twin(views, draft))
