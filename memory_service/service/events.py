"""Reading the log and its feed of changes, checking it, and rebuilding the views from it."""

from collections.abc import Sequence
from itertools import groupby, islice

import msgspec

from lessonledger.errors import ConflictError
from lessonledger.wire import events as wire
from lessonledger.wire.changes import LIST_CHANGES, Change, ChangeQuery
from lessonledger.wire.common import Page, Request, parse_time
from memory_service.ledger import chain
from memory_service.ledger.facts import kind_of
from memory_service.ledger.log import Event, Log, as_datetime, project_names
from memory_service.views import decisions, mentions, overview
from memory_service.views.project import Views, rebuild

from . import lookup
from .dispatch import handles
from .paging import page_of
from .project import Project


@handles(wire.LIST_EVENTS, "read")
def list_events(project: Project, query: wire.EventQuery) -> Page[wire.Event]:
    with project.reading() as views:
        log, size = views.log, query.limit + 1
        if query.lesson is None:
            events = [Event.of(record) for record in islice(log.records(query.after, size), size)]
        else:
            wordings = views.rulings.wordings(lookup.root_by_id(views, query.lesson).id)
            events = [log[seq] for seq in mentions.seqs(log, wordings, query.after, size)]
        return page_of([_shown(each) for each in events], query.limit, lambda e: e["seq"])


def _shown(event: Event) -> wire.Event:
    shown = {"seq": event.seq, "at": msgspec.to_builtins(as_datetime(event.at))}
    shown |= msgspec.to_builtins(event.fact) | msgspec.to_builtins(event.prose)
    return shown | {"key": event.key, "hash": event.hash}


@handles(LIST_CHANGES, "read")
def list_changes(project: Project, query: ChangeQuery) -> Page[Change]:
    with project.reading() as views:
        after, found = query.after, list[decisions.Change]()
        if query.since is not None:
            after = max(after, overview.last_before(views, parse_time("since", query.since)))
        rulings = views.rulings
        models = None if query.model is None else rulings.model_names(rulings.model(query.model))
        feed = overview.changes(views.log, models, query.metric, after=after)
        for _, of_one_event in groupby(feed, lambda change: change.seq):
            if len(found) >= query.limit:
                return Page(described(views, found), found[-1].seq)
            found += of_one_event
        return Page(described(views, found), None)


def described(views: Views, found: Sequence[decisions.Change]) -> list[Change]:
    views.lessons.load({change.lesson for change in found} - {decisions.WHOLE.id})
    return [_described(views, change) for change in found]


def _described(views: Views, change: decisions.Change) -> Change:
    event = views.log[change.seq]
    record = (
        decisions.WHOLE if change.lesson == decisions.WHOLE.id else views.lessons[change.lesson]
    )
    return Change(
        **change._asdict(),
        at=as_datetime(event.at),
        cause=kind_of(event.fact),
        text=record.as_lesson().in_context,
    )


@handles(wire.VERIFY, "read")
def verify(project: Project, _: Request | None = None) -> wire.Verification:
    """Reads only the log, so that it works whatever state the views are in."""
    with project.database.reading() as session:
        return _verify(Log(session, project.name))


@handles(wire.LIST_PROJECTS, "read")
def list_projects(project: Project, _: Request) -> Page[str]:
    with project.database.reading() as session:
        return Page(project_names(session), None)


def rebuild_views(project: Project) -> int:
    """Recompute every view, and return the number of events. A broken log is refused."""
    with project.database.writing(project.name) as session:
        log = Log(session, project.name)
        if problem := _verify(log).problem:
            raise ConflictError(f"The log of {project.name!r} is broken: {problem}")
        rebuild(log)
        return log.head.seq


def _verify(log: Log) -> wire.Verification:
    sound, problem = chain.check(log.records(), log.head)
    return wire.Verification(log.project, sound.seq, sound.hash, problem)
