"""Keeping a lesson: every one is logged, and a duplicate joins the lesson that it repeats."""

from lessonledger.wire.lessons import REMEMBER, NewLesson, NewLessons, Related, Remembered
from memory_service.ledger.facts import SERVICE, LessonWritten, Merged, Prose, lesson_id
from memory_service.ledger.log import Event
from memory_service.ledger.masking import masked
from memory_service.views import vectors
from memory_service.views.project import Views

from ..dispatch import handles
from ..failures import kinds
from ..project import Project
from ..writing import append, as_list, write_each
from .comparison import Comparison, related, twin
from .neighbours import Draft, Identity

_WHY_MERGED = Prose(reason="The texts differ only in wording that leaves the advice the same.")


@handles(REMEMBER, "write", waits_for_models=True)
def remember(project: Project, request: NewLessons) -> Remembered | list[Remembered]:
    comparison = Comparison(project, as_list(request))
    named = {each.prevents for each in as_list(request) if isinstance(each.prevents, str)}
    failures: dict[object, kinds.Failure | None] = {t: kinds.read(project, t) for t in named}

    def work(views: Views) -> Remembered | list[Remembered]:
        views.lessons.load_texts(lesson.text for lesson in as_list(request))
        drafts = comparison.drafts_for(views)

        def write(views: Views, lesson: NewLesson) -> Event:
            draft = drafts.get(Identity.of(masked(lesson.text), lesson.scope)) if drafts else None
            return write_lesson(views, lesson, draft, failures.get(lesson.prevents))

        return write_each(views, request, write, remembered)

    return project.write(work)


def write_lesson(
    views: Views,
    lesson: NewLesson,
    draft: Draft | None = None,
    failure: kinds.Failure | None = None,
) -> Event:
    """With no draft, only the same text is a duplicate, and the vector is made later."""
    known = views.lessons.same(lesson.text, lesson.scope)
    wording = known.id if known else lesson_id(views.log.head.seq + 1)
    into = twin(views, draft) if draft and not known else None
    root = into or views.rulings.root(wording)
    fact = LessonWritten(
        agent=lesson.agent,
        lesson=root,
        wording=wording,
        model=lesson.model,
        family=lesson.family,
        tags=lesson.tags,
        scope=lesson.scope,
        any_task=lesson.any_task,
        incumbent=lesson.incumbent,
        related=related(views, draft, root) if draft else {},
        compared=draft is not None,
        prevents=kinds.target(views, lesson.prevents, failure),
        describes_target=failure is not None,
    )
    prose = Prose(text=lesson.text, metadata=lesson.metadata, examples=lesson.examples)
    if failure is not None:
        prose.failure, prose.signature = failure.text, failure.signature
    event = append(views, fact, prose, lesson)
    if draft and not known:
        vectors.save(views.log, event.seq, draft.encoder, draft.vector)
    if into:
        append(views, Merged(agent=SERVICE, lesson=wording, into=into), _WHY_MERGED)
    return event


def remembered(views: Views, event: Event) -> Remembered:
    fact, lessons, rulings = event.fact, views.lessons, views.rulings
    assert isinstance(fact, LessonWritten)
    lessons.load(fact.related)
    others = [
        Related(id, lessons[id].text, relation)
        for id, relation in fact.related.items()
        # An answer reaches a model too, so it quotes nothing unapproved or quarantined.
        if not (rulings.awaits_approval(lessons[id]) or lessons[id].seq in rulings.retracted)
    ]
    duplicate = fact.lesson != lesson_id(event.seq)
    return Remembered(fact.lesson, lessons[fact.lesson].text, duplicate, others)
