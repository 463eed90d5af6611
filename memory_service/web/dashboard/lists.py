"""The pages that list things: lessons, duplicates and events."""

from itertools import islice

from msgspec import to_builtins

from lessonledger.wire.duplicates import DuplicateQuery
from lessonledger.wire.lessons import LessonQuery
from memory_service.service import lookup
from memory_service.service.lessons import list_lessons
from memory_service.service.matching.duplicates import list_duplicates
from memory_service.service.reports import board, testimony

from .choice import choose
from .visit import Visit

_LESSONS = 30
_PAIRS = 20
_EVENTS = 50


def lessons(visit: Visit) -> str:
    query, found = visit.query, None
    more: object
    if query.q:
        search = LessonQuery(
            q=query.q, all_scopes=True, include_avoided=True, limit=_LESSONS, after=query.after
        )
        found = list_lessons(visit.project, search)
    with visit.project.reading() as views:
        choice = choose(views, query)
        if found is None:
            lines, cursor = board.page_of_lines(
                choice.decider, query.action, query.cursor, _LESSONS
            )
            more = cursor and {"action": query.action, "cursor": cursor}
        else:
            lines = board.lines_of(choice.decider, (lesson.id for lesson in found.items))
            more = found.next and {"q": query.q, "after": found.next}
    return visit.render("lessons.html", choice=choice, lines=lines, more=more)


def duplicates(visit: Visit) -> str:
    waiting = list_duplicates(visit.project, DuplicateQuery(limit=_PAIRS, after=visit.query.after))
    with visit.project.reading() as views:
        rulings, start = views.rulings, visit.query.cursor
        ids = list(islice(reversed(rulings.merged_into), start, start + _PAIRS + 1))
        views.lessons.load([*ids, *map(rulings.root, ids)])
        merged = [(views.lessons[id], views.lessons[rulings.root(id)]) for id in ids[:_PAIRS]]
    older = start + _PAIRS if len(ids) > _PAIRS else None
    return visit.render("duplicates.html", waiting=waiting, merged=merged, older=older)


def log(visit: Visit) -> str:
    query = visit.query
    with visit.project.reading() as views:
        about = lookup.root_by_id(views, query.lesson) if query.lesson else None
        lesson = about.id if about else None
        found = testimony.newest_events(views, lesson, query.cursor, _EVENTS + 1)
        events = [(event, to_builtins(event.fact)) for event in found[:_EVENTS]]
        named = {fact.get(field) for _, fact in events for field in ("lesson", "into", "other")}
        views.lessons.load(filter(None, named))
        texts = {id: record.text for id in named if id and (record := views.lessons.get(id))}
        retracted = views.rulings.retracted
    older = found[_EVENTS - 1].seq if len(found) > _EVENTS else None
    return visit.render(
        "log.html", events=events, texts=texts, retracted=retracted, about=about, older=older
    )
