"""Requests that name a lesson, an episode or an event whose id was not known at the time."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import msgspec

from ..caller import episode_of_unit, lesson_id
from ..errors import InvalidInputError
from ..known_ids import ID_FIELDS
from ..queued import REFERS, Queued
from ..steps import Call, Steps
from ..wire.corrections import CORRECT
from ..wire.episodes import DISCARD_EPISODE, REPORT_OUTCOME
from ..wire.lessons import REMEMBER
from ..wire.metrics import DECLARE_METRIC
from ..wire.observations import OBSERVE
from ..wire.refusals import naming_the_key
from ..wire.trials import RECORD_TRIALS, RECORD_VERDICT

CLOSINGS = (REPORT_OUTCOME, DISCARD_EPISODE)
CAN_WAIT = {
    operation.name: operation
    for operation in (
        *CLOSINGS,
        REMEMBER,
        RECORD_TRIALS,
        RECORD_VERDICT,
        OBSERVE,
        DECLARE_METRIC,
        CORRECT,
    )
}


def resolved(call: Call) -> Steps[Call]:
    """The call with real ids, so that each retry sends the same body under its key."""
    found: list[tuple[str, Any]] = []
    _with_references(call, lambda *each: found.append(each))
    if not found:
        return call
    ids = []
    for field, reference in found:
        ids.append((yield from _look_up(field, reference)))
    in_order = iter(ids)
    return _with_references(call, lambda *_: next(in_order))


def checked(call: Call) -> Call:
    """The call as plain JSON values. What the service would refuse on sight is refused here."""
    with_dummy_ids = _with_references(call, lambda field, _: 1 if field == "seq" else "les_1")
    try:
        msgspec.json.decode(with_dummy_ids.body(), type=call.operation.request)
    except msgspec.ValidationError as error:
        raise InvalidInputError(naming_the_key(str(error), with_dummy_ids.payload)) from None
    except msgspec.DecodeError:
        raise InvalidInputError("The request holds NaN, an infinity or a lone surrogate") from None
    call = _with_references(call, lambda _, reference: reference)
    ids = tuple(str(id) if isinstance(id, str) else id for id in call.ids)
    return replace(call, payload=msgspec.json.decode(call.body()), ids=ids)


def _look_up(field: str, reference: dict[str, Any]) -> Steps[Any]:
    kind, value = reference[REFERS], reference["value"]
    if kind == "text":
        return (yield from lesson_id(value))
    if kind == "unit":
        return (yield from episode_of_unit(value))
    # Sending a write again is how to get its first answer.
    operation, request = value
    answer = yield (yield from resolved(Call(CAN_WAIT[operation], request)))
    if (id := getattr(answer, "seq" if field == "seq" else "id", None)) is None:
        raise InvalidInputError(f"`{field}` cannot be the answer to {operation}")
    return id


def _with_references(call: Call, change: Callable[[str, Any], Any]) -> Call:
    """The call with each reference replaced by `change(field, reference)`."""

    def value(field: str, given: Any) -> Any:
        if isinstance(given, str):
            return given
        if isinstance(given, list):
            return [value(field, each) for each in given]
        if isinstance(given, Queued):
            return change(field, given.reference)
        return change(field, given) if isinstance(given, dict) and REFERS in given else given

    def request(fields: dict[str, Any]) -> dict[str, Any]:
        return fields | {name: value(name, fields[name]) for name in ID_FIELDS & fields.keys()}

    body = call.payload
    payload = [request(each) for each in body] if isinstance(body, list) else request(body)
    return replace(call, payload=payload, ids=tuple(value("id", id) for id in call.ids))
