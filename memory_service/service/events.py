"""Reading the log, checking it, and rebuilding the views from it."""

from itertools import islice

import msgspec

from lessonledger.errors import ConflictError
from lessonledger.wire import events as wire
from lessonledger.wire.common import Page, Request
from memory_service.ledger import chain
from memory_service.ledger.log import Event, Log, as_datetime, project_names
from memory_service.views import mentions
from memory_service.views.project import rebuild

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
