"""What the client needs in an outage, fetched while the service is up.

For each project it keeps the pinned and incumbent lessons, and a mark: the number and hash of the
last event. A queued write carries the mark, so that it is never sent to a different store.
"""

import time
from collections.abc import Mapping
from typing import Any

from msgspec import convert, structs

from ..errors import LedgerError
from ..prompts import as_prompt
from ..queued import UnsentWrite
from ..remote import Remote
from ..steps import Call, given
from ..wire.common import DEFAULT_AGENTS, as_terms
from ..wire.episodes import Playbook
from ..wire.lessons import Lesson
from ..wire.standing import GET_STANDING, Standing
from .outbox_sender import PATIENCE, OutboxSender

_LEAST_SECONDS_APART, _MOST_SECONDS_APART = 1.0, 60.0
_SHARE_OF_TIME = 0.02
"""The largest share of its time that a client spends on refreshing the cache."""


class FallbackCache:
    def __init__(self, sender: OutboxSender, remote: Remote) -> None:
        self._sender, self._outbox, self._remote = sender, sender.outbox, remote
        self._agent_note = f"agent of {remote.token_hash}"
        self._fresh_until: dict[tuple[object, ...], float] = {}
        self._standing: dict[str, Standing] = {}

    def invalidate(self) -> None:
        self._fresh_until.clear()

    def refresh(self, project: str, opening: Mapping[str, Any], *, first_only: bool) -> None:
        """Ask again if it is time to. An `opening` names the model and metric of an episode."""
        receiver = _receiver(opening)
        slot, began = (project, *receiver.values(), self._sender.outage_count), time.monotonic()
        if began < self._fresh_until.get(slot, 0) or (first_only and project in self._standing):
            return
        if self._has_mark(project):  # so that other threads do not all ask too
            self._fresh_until[slot] = began + PATIENCE
        question = Call(GET_STANDING, receiver, patience=PATIENCE, once=True)
        try:
            standing = self._remote.send(project, question)
        except LedgerError:
            standing = None
        self._keep(project, receiver, standing)
        # A project that is still empty has no mark, and gets one with its next write.
        if standing is None or standing.seq:
            pause = max(_LEAST_SECONDS_APART, (time.monotonic() - began) / _SHARE_OF_TIME)
            self._fresh_until[slot] = began + min(pause, _MOST_SECONDS_APART)

    def unsent(self, project: str, operation: str, call: Call) -> UnsentWrite:
        """A write to queue, marked with the store that it is meant for."""
        write = UnsentWrite(project, operation, call.payload, list(call.ids))
        write = structs.replace(write, expects=dict(call.expects or {}))
        known = self._standing.get(project) or self._outbox.note(project + "/", Standing)
        if known is None or not known.seq:
            return write
        return structs.replace(write, store=(known.seq, known.hash), origin=known.origin)

    def corrected(self, project: str) -> int:
        return self._standing[project].corrected if project in self._standing else 0

    def playbook(self, project: str, opening: Mapping[str, Any]) -> Playbook:
        """From the file if possible, since another process may have refreshed it since."""
        known = self._outbox.note(project + "/", Standing) or self._standing.get(project)
        if known is None:
            return Playbook([], "")
        avoided = self._outbox.note(_avoided(project, _receiver(opening)), set[str]) or set()
        conditions = as_terms(opening.get("conditions", {}))
        kept = [
            convert(structs.asdict(lesson), Lesson)
            for lesson in known.lessons
            if as_terms(lesson.scope) <= conditions and lesson.in_context not in avoided
        ]
        return Playbook(kept, as_prompt(kept))

    def with_agent(self, request: Any) -> Any:
        """Fill in this token's agent now, because a process with another token may send it."""
        agent = self._outbox.note(self._agent_note, str)
        for each in request if isinstance(request, list) else [request]:
            if agent and each.get("agent") in DEFAULT_AGENTS:
                each["agent"] = agent
        return request

    def _has_mark(self, project: str) -> bool:
        return project in self._standing and self._standing[project].seq > 0

    def _keep(self, project: str, receiver: dict[str, str], standing: Standing | None) -> None:
        if not self._outbox.exists():
            self._outbox.create()
        if standing is not None:
            self._standing[project] = standing
            avoided = [lesson.in_context for lesson in standing.lessons if lesson.avoid]
            notes = {project + "/": standing, _avoided(project, receiver): avoided}
            self._outbox.keep_notes({**notes, self._agent_note: standing.agent or ""})
        self._sender.look_for_writes()


def _receiver(opening: Mapping[str, Any]) -> dict[str, str]:
    if not opening:
        return {}
    metric = opening.get("metric", "success")
    return given({"model": opening["model"].strip().casefold(), "metric": metric.strip()})


def _avoided(project: str, receiver: dict[str, str]) -> str:
    return f"{project}/avoided on {list(receiver.values())}"
