"""Should I remember this? Always."""

from functools import partial

from lessonledger.wire.lessons import REMEMBER, NewLesson, NewLessons, Related, Remembered
from memory_service.ledger.facts import SERVICE, LessonWritten, Merged, Prose, lesson_id
from memory_service.ledger.log import Event
from memory_service.views.project import Views

from ..dispatch import handles
from ..project import Project
from ..writing import append, as_list, write_each
from .comparison import Comparison, UnjudgedError, related

_WHY_MERGED = Prose(reason="No word is replaced, and each text entails the other.")


@handles(REMEMBER, waits_for_models=True)
def remember(project: Project, request: NewLessons) -> Remembered | list[Remembered]:
    comparison = Comparison(project, as_list(request))

    def work(views: Views) -> Remembered | list[Remembered]:
        views.lessons.load_texts(lesson.text for lesson in as_list(request))
        comparison.meet_newcomers(views)
        return write_each(views, request, partial(write_lesson, comparison=comparison), _answer)

    while True:
        try:
            return project.write(work)
        except UnjudgedError:
            comparison.judge()


def write_lesson(views: Views, lesson: NewLesson, comparison: Comparison | None = None) -> Event:
    """With no comparison, only the same text is a duplicate, and the vector is made later."""
    known = views.lessons.same(lesson.text, lesson.scope)
    wording = known.id if known else lesson_id(views.log.head.seq + 1)
    draft = comparison.draft(lesson) if comparison else None
    twin = comparison.twin(views, draft) if comparison and draft and not known else None
    root = twin or views.rulings.root(wording)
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
    )
    event = append(views, fact, Prose(text=lesson.text, metadata=lesson.metadata), lesson)
    if comparison and draft and not known:
        comparison.keep_vector(views, event.seq, draft)
    if twin:
        append(views, Merged(agent=SERVICE, lesson=wording, into=twin), _WHY_MERGED)
    return event


def _answer(views: Views, event: Event) -> Remembered:
    fact, lessons = event.fact, views.lessons
    assert isinstance(fact, LessonWritten)
    lessons.load(fact.related)
    others = [Related(id, lessons[id].text, relation) for id, relation in fact.related.items()]
    duplicate = fact.lesson != lesson_id(event.seq)
    return Remembered(fact.lesson, lessons[fact.lesson].text, duplicate, others)
