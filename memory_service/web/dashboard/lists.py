"""The pages that list things: lessons, what awaits review, duplicates, changes and events."""

import re
from itertools import groupby, islice

from msgspec import to_builtins

from lessonledger.wire.common import LESSON_ID
from lessonledger.wire.duplicates import DuplicateQuery
from lessonledger.wire.lessons import LessonQuery
from memory_service.service import Project, lookup
from memory_service.service.events import described
from memory_service.service.lessons import list_lessons
from memory_service.service.matching.duplicates import list_duplicates
from memory_service.service.reports import beliefs, lesson_history, lesson_list
from memory_service.service.reports.attention import attention
from memory_service.views import decisions, overview

from .choice import choose
from .request_context import RequestContext

_LESSONS = 30
_PAIRS = 20
_EVENTS = 50
_MOST_MATCHES = 300
_CLOSE_IN_MEANING = 0.3
_WORD = re.compile(r"\w+")


def lessons(context: RequestContext) -> str:
    query = context.query
    found = matches(context.project, query.q) if query.q else None
    with context.project.reading() as views:
        choice = choose(views, query)
        decider, end = choice.decider, query.cursor + _LESSONS
        counts, _ = lesson_list.counts(decider)
        if found is None:
            ids, later = lesson_list.page_of_lessons(decider, query.action, query.cursor, _LESSONS)
        else:
            actions = {
                each.id: decider.judge(each).action for each in beliefs.loaded(decider, found)
            }
            counts = {action: list(actions.values()).count(action) for action in counts}
            kept = [id for id, action in actions.items() if query.action in (None, action)]
            ids, later = kept[query.cursor : end], end if len(kept) > end else None
        lines = lesson_list.lines_of(decider, ids)
        return context.render(
            "lessons.html", choice=choice, lines=lines, counts=counts, later=later
        )


def matches(project: Project, text: str) -> list[str]:
    """The lesson with this id, or else those that have the words of the text or its meaning."""
    if LESSON_ID.fullmatch(id := text.lower()):
        with project.reading() as views:
            return [views.rulings.root(id)] if views.lessons.get(id) else []
    search = LessonQuery(q=text, all_scopes=True, include_avoided=True, limit=_MOST_MATCHES)
    words = _WORD.findall(text.casefold()) or [text]
    # By meaning, even gibberish is nearest to something. By words, it finds nothing.
    least = 0 if project.meaning.encoder is None else _CLOSE_IN_MEANING
    return [
        each.id
        for each in list_lessons(project, search).items
        if (each.score or 0) >= least or all(word in each.in_context.casefold() for word in words)
    ]


def review(context: RequestContext) -> str:
    with context.project.reading() as views:
        choice, start = choose(views, context.query), context.query.cursor
        needs, page = attention(choice.decider), slice(start, start + _PAIRS)
        lists = (needs.harmful_pins, needs.held_back, needs.approvals)
        return context.render(
            "review.html",
            choice=choice,
            needs=needs,
            flagged=lesson_list.lines_of(
                choice.decider, needs.harmful_pins[page] + needs.held_back[page]
            ),
            approvals=beliefs.loaded(choice.decider, needs.approvals[page]),
            rulings=views.rulings,
            later=page.stop if max(map(len, lists)) > page.stop else None,
        )


def duplicates(context: RequestContext) -> str:
    waiting = list_duplicates(
        context.project, DuplicateQuery(limit=_PAIRS, after=context.query.after)
    )
    with context.project.reading() as views:
        rulings, start = views.rulings, context.query.cursor
        ids = list(islice(reversed(rulings.merged_into), start, start + _PAIRS + 1))
        views.lessons.load([*ids, *map(rulings.root, ids)])
        merged = [(views.lessons[id], views.lessons[rulings.root(id)]) for id in ids[:_PAIRS]]
    older = start + _PAIRS if len(ids) > _PAIRS else None
    return context.render("duplicates.html", waiting=waiting, merged=merged, older=older)


def changes(context: RequestContext) -> str:
    """The cursor counts changes, since one event can make thousands."""
    with context.project.reading() as views:
        choice, start = choose(views, context.query), context.query.cursor
        model, metric = beliefs.on(choice.decider)
        feed = overview.changes(
            views.log, views.rulings.model_names(model), metric, newest_first=True
        )
        found: list[decisions.Change] = list(islice(feed, start, start + _EVENTS + 1))
        shown = described(views, found[:_EVENTS])
    days = [(day, list(same)) for day, same in groupby(shown, lambda change: change.at.date())]
    older = start + _EVENTS if len(found) > _EVENTS else None
    return context.render("changes.html", choice=choice, days=days, older=older)


def log(context: RequestContext) -> str:
    query = context.query
    with context.project.reading() as views:
        about = lookup.root_by_id(views, query.lesson) if query.lesson else None
        lesson = about.id if about else None
        found = lesson_history.newest_events(views, lesson, query.cursor, _EVENTS + 1)
        events = [(event, to_builtins(event.fact)) for event in found[:_EVENTS]]
        named = {fact.get(field) for _, fact in events for field in ("lesson", "into", "other")}
        views.lessons.load(filter(None, named))
        records = {id: record for id in named if id and (record := views.lessons.get(id))}
        retracted = views.rulings.retracted
    older = found[_EVENTS - 1].seq if len(found) > _EVENTS else None
    return context.render(
        "log.html", events=events, records=records, retracted=retracted, about=about, older=older
    )
