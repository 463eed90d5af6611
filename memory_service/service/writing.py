"""What all writes share: append, update the views, and answer a retry as the first try was."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from lessonledger.errors import LedgerError
from lessonledger.wire.common import Write
from memory_service.ledger.facts import Fact, Prose
from memory_service.ledger.log import NO_PROSE, Event, Log
from memory_service.views.invalidation import HeadStart, LongReplayError
from memory_service.views.project import Views

if TYPE_CHECKING:
    from .project import Project

_MOST_HEAD_STARTS = 4

W = TypeVar("W", bound=Write)
A = TypeVar("A")


def append(
    views: Views, fact: Fact, prose: Prose = NO_PROSE, request: Write | None = None, *about: str
) -> Event:
    event = views.log.append(fact, prose, request, *about)
    views.apply(event)
    return event


def write_correction(project: "Project", work: Callable[[Views], A]) -> A:
    """As `project.write`, except that a long replay runs while other writers go on."""

    def attempt(head_start: HeadStart, views: Views) -> A:
        views.head_start = head_start
        try:
            return work(views)
        finally:
            views.head_start = None

    head_start = HeadStart()
    for _ in range(_MOST_HEAD_STARTS):
        try:
            return project.write(partial(attempt, head_start))
        except LongReplayError as error:
            with project.database.reading() as session:
                head_start = error.head_start(Log(session, project.name))
    return project.write(work)


def as_list(request: W | list[W]) -> Sequence[W]:
    return request if isinstance(request, list) else [request]


def write_each(
    views: Views,
    request: W | list[W],
    write: Callable[[Views, W], Event],
    answer: Callable[[Views, Event], A],
) -> A | list[A]:
    """Answers come from the events alone, so a retry's answer cannot differ from the first."""
    if not isinstance(request, list):
        event = views.log.already_written(request) or write(views, request)
        views.catch_up()
        return answer(views, event)
    views.log.load_keys(request)
    events = []
    for index, item in enumerate(request):
        try:
            events.append(views.log.already_written(item) or write(views, item))
        except LedgerError as error:
            raise error.at(index) from None
    views.catch_up()
    return [answer(views, event) for event in events]
