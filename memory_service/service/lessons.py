"""Should I remember this? Always."""

from lessonledger.wire.lessons import REMEMBER, NewLesson, NewLessons, Related, Remembered
from memory_service.ledger.facts import LessonWritten, Prose, lesson_id
from memory_service.ledger.log import Event
from memory_service.views import scopes
from memory_service.views.project import Views

from .dispatch import handles
from .project import Project
from .writing import append, as_list, write_each


@handles(REMEMBER)
def remember(project: Project, request: NewLessons) -> Remembered | list[Remembered]:
    def work(views: Views) -> Remembered | list[Remembered]:
        views.lessons.load_texts(lesson.text for lesson in as_list(request))
        return write_each(views, request, write_lesson, _answer)

    return project.write(work)


def write_lesson(views: Views, lesson: NewLesson) -> Event:
    scope = scopes.label(lesson.scope)
    same = (r.id for r in views.lessons.with_text(lesson.text) if scopes.label(r.scope) == scope)
    wording = next(same, None) or lesson_id(views.log.head.seq + 1)
    fact = LessonWritten(
        agent=lesson.agent,
        lesson=views.rulings.root(wording),
        wording=wording,
        model=lesson.model,
        family=lesson.family,
        tags=lesson.tags,
        scope=lesson.scope,
        any_task=lesson.any_task,
        incumbent=lesson.incumbent,
    )
    return append(views, fact, Prose(text=lesson.text, metadata=lesson.metadata), lesson)


def _answer(views: Views, event: Event) -> Remembered:
    fact, lessons = event.fact, views.lessons
    assert isinstance(fact, LessonWritten)
    related = [Related(id, lessons[id].text, relation) for id, relation in fact.related.items()]
    duplicate = fact.lesson != lesson_id(event.seq)
    return Remembered(fact.lesson, lessons[fact.lesson].text, duplicate, related)
