"""Sending the writes that have waited, and setting aside those that cannot be sent."""

import logging
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import msgspec

from ..errors import AccessError, ConflictError, LedgerError, NotFoundError, UnavailableError
from ..queued import Mark, UnsentWrite
from ..remote import Remote
from ..steps import Call, Steps, call, run_steps
from ..wire.common import Receipt
from ..wire.episodes import DISCARD_EPISODE, GET_EPISODE, OPEN_EPISODE, REPORT_OUTCOME
from ..wire.events import LIST_EVENTS, Event
from .outbox import Outbox
from .references import CAN_WAIT, resolved

T = TypeVar("T")

UNANSWERED = "discard_unanswered_episode"
"""A queued task: discard an episode that the service may have opened without the agent knowing."""

_TRIES_AFTER_A_CRASH = 3
_BARE_ID = re.compile(r'"((?:les|ep)_\d+)"|"seq":(\d+)')
_OTHER_STORE = "It was made for another store, or for events that this one has lost."
_WHY_DISCARDED = "The agent never got these lessons, because the memory was away."

_log = logging.getLogger("lessonledger")


class Delivery:
    def __init__(self, outbox: Outbox, remote: Remote) -> None:
        self._outbox, self._remote = outbox, remote
        self._crashes = 0
        self._has_left_some = False

    def send(
        self,
        write: UnsentWrite,
        marks_held: set[tuple[str, Mark | None]],
        probe: Callable[[], bool],
    ) -> None:
        """Deliver a write or set it aside. It raises if the write should keep its place."""
        try:
            mark = (write.project, write.store)
            if mark in marks_held or self._run(write, store_has(write.store)):
                marks_held.add(mark)
                self._run(write, deliver(write))
            elif not self._run(write, _deliver_after_a_restore(write)):
                self._set_aside(write, _OTHER_STORE, refused=False)
                return
            self._outbox.remove(write)
        except UnavailableError:
            raise
        except LedgerError as error:
            self._crashes += 1
            if error.status >= 500 and (self._crashes < _TRIES_AFTER_A_CRASH or not probe()):
                raise
            # Another token may be allowed to send it, or to send the write that it depends on.
            depends = self._has_left_some and isinstance(error, NotFoundError)
            is_final = not (depends or isinstance(error, AccessError))
            self._set_aside(write, error.detail, refused=is_final)
        self._crashes = 0

    def _set_aside(self, write: UnsentWrite, problem: str, *, refused: bool) -> None:
        self._has_left_some |= not refused
        if (problem, refused) != (write.problem, write.refused):
            self._outbox.set_aside(write, problem, refused=refused)
            _log.warning(
                "A queued %s was not delivered, and is kept in memory.unsent(): %s",
                write.operation,
                problem,
            )

    def _run(self, write: UnsentWrite, steps: Steps[T]) -> T:
        return run_steps(steps, lambda c: self._remote.send(write.project, replace(c, once=True)))


def deliver(write: UnsentWrite) -> Steps[None]:
    operation = CAN_WAIT.get(write.operation, OPEN_EPISODE)
    try:
        answer = yield from send_resolved(
            Call(operation, write.request, tuple(write.ids), expects=write.expects)
        )
    except ConflictError:
        # The client reports crashes by itself, so another worker's real outcome takes precedence.
        if operation is REPORT_OUTCOME and write.request.get("failed"):
            return
        raise
    if write.operation == UNANSWERED:
        yield from _discard(answer.id, write.request["key"])


def _deliver_after_a_restore(write: UnsentWrite) -> Steps[bool]:
    """Send a write to a restored backup of its store, if the service can verify each id in it."""
    if (
        write.origin is None
        or not _can_be_checked(write)
        or not (yield from store_has((1, write.origin)))
    ):
        return False
    try:
        yield from deliver(write)
    except NotFoundError:
        return False
    return True


def _can_be_checked(write: UnsentWrite) -> bool:
    named = _BARE_ID.findall(msgspec.json.encode([write.ids, write.request]).decode())
    return all((id or seq) in write.expects for id, seq in named)


def send_resolved(unresolved: Call) -> Steps[Any]:
    """Look up a call's references and send it. An episode that we discarded ignores its outcome."""
    request = yield from resolved(unresolved)
    try:
        return (yield request)
    except ConflictError:
        if request.operation is REPORT_OUTCOME and (
            ours := (yield from _our_discard(*request.ids))
        ):
            return ours
        raise


def store_has(mark: Mark | None) -> Steps[bool]:
    """Whether the store that answers now has this event, and so all that came before it."""
    return mark is None or (yield from _event(mark[0])).get("hash") == mark[1]


def _discard(id: str, key: str) -> Steps[None]:
    # A unit's episode may be older than this opening, and then some worker has its lessons.
    if (yield from _event(int(id.split("_")[1]))).get("key") == key:
        with suppress(ConflictError):
            yield from call(DISCARD_EPISODE, id, reason=_WHY_DISCARDED)


def _our_discard(id: str) -> Steps[Receipt | None]:
    if (yield from call(GET_EPISODE, id)).status != "discarded":
        return None
    discard = yield from call(DISCARD_EPISODE, id, reason=_WHY_DISCARDED)  # gets the first one
    return discard if (yield from _event(discard.seq)).get("reason") == _WHY_DISCARDED else None


def _event(seq: int) -> Steps[Event]:
    page = yield from call(LIST_EVENTS, after=seq - 1, limit=1)
    return page.items[0] if page.items else {}
