"""Sending one write that has waited."""

from contextlib import suppress

from ..errors import ConflictError
from ..steps import Call, Steps, call
from ..wire.common import Receipt
from ..wire.episodes import DISCARD_EPISODE, GET_EPISODE, OPEN_EPISODE, REPORT_OUTCOME
from ..wire.events import LIST_EVENTS, Event
from .outbox import Mark, UnsentWrite
from .references import CAN_WAIT, resolved

UNANSWERED = "discard_unanswered_episode"
"""In place of an operation: an opening that the service may have seen, though the agent did not."""

_WHY_DISCARDED = "The agent never got these lessons, because the memory was away."


def deliver(write: UnsentWrite) -> Steps[None]:
    operation = CAN_WAIT.get(write.operation, OPEN_EPISODE)
    request = yield from resolved(Call(operation, write.request, tuple(write.ids)))
    try:
        answer = yield request
    except ConflictError:
        # A crash is reported unasked, and gives way to another worker's report on its unit.
        is_crash = operation is REPORT_OUTCOME and write.request.get("failed")
        if not is_crash and not (yield from voided(request)):
            raise
        return
    if write.operation == UNANSWERED:
        yield from _discard(answer.id, write.request["key"])


def holds(mark: Mark | None) -> Steps[bool]:
    """Whether the store that answers now has this event, and so all that came before it."""
    return mark is None or (yield from _event(mark[0])).get("hash") == mark[1]


def voided(refused: Call) -> Steps[Receipt | None]:
    """If an outcome was refused only because its episode went unanswered: that discard."""
    if refused.operation is not REPORT_OUTCOME:
        return None
    (id,) = refused.ids
    if (yield from call(GET_EPISODE, id)).status != "discarded":
        return None
    discard = yield from call(DISCARD_EPISODE, id, reason=_WHY_DISCARDED)  # finds the first one
    return discard if (yield from _event(discard.seq)).get("reason") == _WHY_DISCARDED else None


def _discard(id: str, key: str) -> Steps[None]:
    # A unit's episode may be older than this opening, and then some worker has its lessons.
    if (yield from _event(int(id.removeprefix("ep_")))).get("key") == key:
        with suppress(ConflictError):
            yield from call(DISCARD_EPISODE, id, reason=_WHY_DISCARDED)


def _event(seq: int) -> Steps[Event]:
    page = yield from call(LIST_EVENTS, after=seq - 1, limit=1)
    return page.items[0] if page.items else {}
