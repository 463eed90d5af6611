"""A transport that passes calls to the server, and answers them itself during an outage."""

import logging
from collections import OrderedDict
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from msgspec import structs

from ..episode import AddressedEpisode
from ..errors import LedgerError, NotFoundError, UnavailableError
from ..queued import AwayError, Queued, Unrecorded, refer
from ..remote import Remote
from ..steps import Call, new_key, run_steps
from ..transport import Transport
from ..wire.corrections import CORRECT
from ..wire.episodes import LIST_EPISODES, OPEN_EPISODE, OpenedEpisode
from ..wire.events import VERIFY
from ..wire.lessons import REMEMBER
from ..wire.reports import POOL_EVIDENCE
from ..wire.transfers import IMPORT
from .delivery import UNANSWERED, send_resolved
from .fallback_cache import FallbackCache
from .outbox import Outbox
from .outbox_sender import PATIENCE, sender_for
from .references import CAN_WAIT, CLOSINGS, checked

_UNITS_KEPT = 2_000
_TOO_LONG_TO_START_TWICE = (IMPORT, POOL_EVIDENCE, VERIFY)

_log = logging.getLogger("lessonledger")


class _OwnEpisode(str):
    """An id that this store gave out. If it no longer knows it, the store was replaced."""


class OfflineTransport(Transport):
    def __init__(self, remote: Remote, folder: Path, project: str) -> None:
        self._remote, self._arguments = remote, (remote, folder, project)
        self.sender = sender_for(Outbox(folder, remote.address), remote)
        self.sender.users.add(self)
        self.sender.resume(project)
        self._cache = FallbackCache(self.sender, remote)
        self._units: OrderedDict[tuple[str, str], tuple[AddressedEpisode, int]] = OrderedDict()
        self._warned_of_outage = -1

    def __reduce__(self) -> tuple[Any, ...]:
        return OfflineTransport, self._arguments

    def send(self, project: str, call: Call) -> Any:
        if call.operation in CLOSINGS and call.ids == ("",):
            checked(call)
            return Unrecorded()
        can_wait = call.operation.name in CAN_WAIT
        if not self.sender.is_clear:
            self.sender.wait_for_backlog(for_write=can_wait)
        if self.sender.outage is not None or (can_wait and not self.sender.is_clear):
            return self._answer_offline(project, call, None)
        send = partial(self._send_promptly, project)
        try:
            answer = run_steps(send_resolved(call), send)
        except LedgerError as error:
            if isinstance(error, NotFoundError) and call.ids and type(call.ids[0]) is _OwnEpisode:
                return self._queue(project, call)  # the store that knows this id may come back
            if error.status < 500 or not self._is_outage(call):
                raise
            return self._answer_offline(project, call, error)
        return self._cache_answer(project, call, answer)

    def close(self) -> None:
        self.sender.users.discard(self)
        if not self.sender.users:
            self.sender.finish()
        self._remote.close()

    def _send_promptly(self, project: str, call: Call) -> Any:
        """Try with a short timeout, and use the caller's long one only if the server is up."""
        if not self.sender.outbox.exists():
            return self._remote.send(project, call)
        impatient = replace(call, patience=PATIENCE)
        if isinstance(call.payload, list) or call.operation in _TOO_LONG_TO_START_TWICE:
            return self._remote.send(project, call if self.sender.probe() else impatient)
        try:
            return self._remote.send(project, impatient)
        except UnavailableError as error:
            if not error.timed_out or not self.sender.probe():
                raise
        try:
            return self._remote.send(project, call)
        except UnavailableError as error:
            error.may_have_arrived = True  # the first attempt may have
            raise

    def _is_outage(self, failed: Call) -> bool:
        """Whether to answer a failed call offline.

        A URL that has never worked is more likely a typo than an outage. A read that fails while
        the service is up raises its own error.
        """
        if not self.sender.outbox.exists():
            return False
        is_away = self.sender.outage is not None or not self.sender.probe()
        return is_away or failed.operation is OPEN_EPISODE or failed.operation.name in CAN_WAIT

    def _cache_answer(self, project: str, call: Call, answer: Any) -> Any:
        """Update the fallback cache after a call that succeeded."""
        operation, request = call.operation, call.payload
        if operation is LIST_EPISODES and "unit" in request and not answer.items:
            if not self.sender.is_clear:
                raise AwayError(f"The episode of {request['unit']!r} may still be in the outbox")
        elif operation is CORRECT or (operation is REMEMBER and _has_incumbent(request)):
            self._cache.invalidate()
        opening = request if operation is OPEN_EPISODE else {}
        self._cache.refresh(project, opening, first_only=operation.method == "GET")
        if not opening:
            return answer
        return self._opened(project, opening.get("unit"), answer, _OwnEpisode(answer.id))

    def _answer_offline(self, project: str, call: Call, error: LedgerError | None) -> Any:
        outage = error.detail if error else self.sender.outage
        if outage is not None and self._warned_of_outage != self.sender.outage_count:
            self._warned_of_outage = self.sender.outage_count
            _log.warning(
                "%s. Until it is back, episodes get the last known pinned and incumbent lessons "
                "and count as no evidence, and writes wait in %s",
                outage,
                self.sender.outbox.path,
            )
        if call.operation is OPEN_EPISODE:
            unanswered = error is not None and getattr(error, "may_have_arrived", True)
            opening = self._cache.with_agent(checked(call).payload)
            return self._open_offline(project, opening, unanswered)
        if call.operation.name in CAN_WAIT:
            return self._queue(project, call)
        raise AwayError(f"{outage}. Only episodes and writes can go on without it") from error

    def _queue(self, project: str, call: Call) -> Queued | list[Queued]:
        plain, name = checked(call), call.operation.name
        request = self._cache.with_agent(plain.payload)
        self.sender.post(self._cache.unsent(project, name, plain))
        if isinstance(request, list):
            return [Queued(name, each) for each in request]
        return Queued(name, request)

    def _open_offline(self, project: str, opening: dict[str, Any], unanswered: bool) -> Any:
        unit, playbook = opening.get("unit"), self._cache.playbook(project, opening)
        if unit is not None and (known := self._units.get((project, unit))):
            begun, corrected = known
            if corrected == self._cache.corrected(project):
                return begun
            return structs.replace(begun, lessons=playbook.lessons, prompt=playbook.prompt)
        with suppress(UnavailableError):  # even with a full disk, the task goes on
            if unanswered:
                self.sender.post(
                    self._cache.unsent(project, UNANSWERED, Call(OPEN_EPISODE, opening))
                )
            elif unit is not None:
                # An episode that tests nothing, so that any worker can report on the unit later.
                empty = {"lessons": [], "limit": 0, "holdout": 0, "task": None, "key": new_key()}
                call = Call(OPEN_EPISODE, opening | empty)
                self.sender.post(self._cache.unsent(project, OPEN_EPISODE.name, call))
        episode = OpenedEpisode(playbook.lessons, playbook.prompt, id="", topic=None)
        return self._opened(project, unit, episode, "" if unit is None else refer("unit", unit))

    def _opened(
        self, project: str, unit: str | None, episode: OpenedEpisode, target: Any
    ) -> AddressedEpisode:
        opened = AddressedEpisode(
            episode.lessons, episode.prompt, episode.id, episode.topic, target
        )
        if unit is not None:
            self._units[project, unit] = (opened, self._cache.corrected(project))
            if len(self._units) > _UNITS_KEPT:
                self._units.popitem(last=False)
        return opened


def _has_incumbent(request: Any) -> bool:
    lessons = request if isinstance(request, list) else [request]
    return any(each.get("incumbent") for each in lessons)
