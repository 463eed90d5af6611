"""From JSON to a checked request, or to an error that names the field."""

import json
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from typing import Any

import msgspec
import numpy as np

from lessonledger.errors import InvalidInputError, TooLargeError
from lessonledger.wire.common import MAX_BODY_BYTES
from lessonledger.wire.refusals import naming_the_key
from lessonledger.wire.transfers import Import
from memory_service.ledger import labels
from memory_service.ledger.masking import masked_label

_SURROGATE = re.compile("[\ud800-\udfff]")
_BAD_CHOICE = re.compile(r"Invalid (?:enum )?value .{,100} - at `\S*\.(\w+)`")
_LIGHT_BYTES = 500_000
# Each is more than a body of the most crowded trials can hold.
_LIMITS = ((b"[{", 500_000, "arrays and objects"), (b",", 2_000_000, "values"))


def decode(kind: Any, body: bytes, *, is_query: bool = False) -> Any:
    """A query's numbers and flags may come as text; a body's must be what they claim."""
    if len(body) > _LIGHT_BYTES:
        _check_weight(body)
    try:
        request = _decoder(kind, not is_query).decode(body)
    except msgspec.ValidationError as error:
        raise InvalidInputError(_with_key(body, _with_choices(kind, str(error)))) from None
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InvalidInputError(_unstorable(body) or _describe(error)) from None
    if b"\\u0000" in body and (problem := _unstorable(body)):
        raise InvalidInputError(problem)
    if is_query and b'"null"' in body.lower():
        _refuse_spelt_nulls(request, body)
    _mask_labels(request)
    return request


def _mask_labels(request: Any) -> None:
    """Here, and not on the way to the disk, so that a request matches what was stored."""
    if isinstance(request, Import):
        request = [*request.trials, *request.lessons]
    if isinstance(request, list):
        # A batch repeats its labels, so each distinct one is looked at once.
        if any(masked_label(each) != each for each in labels.values(request)):
            for item in request:
                _mask_labels(item)
        return
    if found := labels.of(request):
        for name, value in labels.changed(found, masked_label).items():
            setattr(request, name, value)
    if tag := getattr(request, "tag", None):
        request.tag = masked_label(tag)
    if where := getattr(request, "where", None):
        parts = (term.partition(":") for term in where)
        request.where = [f"{masked_label(key)}:{masked_label(value)}" for key, _, value in parts]


def _with_choices(kind: Any, message: str) -> str:
    """msgspec says that a word is not one of those allowed, but not which are."""
    if found := _BAD_CHOICE.fullmatch(message):
        _, structs = msgspec.json.schema_components([kind])
        fields = (each.get("properties", {}).get(found[1], {}) for each in structs.values())
        options = (option for field in fields for option in field.get("anyOf", [field]))
        if choices := sorted({word for option in options for word in option.get("enum", ())}):
            return f"{message}. It takes {', '.join(choices)}"
    return message


def _with_key(body: bytes, message: str) -> str:
    with suppress(ValueError, RecursionError):  # the rest of the body may not be JSON
        return naming_the_key(message, json.loads(body)) if "[...]" in message else message
    return message


def _refuse_spelt_nulls(request: Any, body: bytes) -> None:
    """msgspec would read `ripe=null` as if it had been left out."""
    for name, value in json.loads(body).items():
        if value is not None and getattr(request, name) is None:
            raise InvalidInputError(f"`{name}` cannot be {value!a}; leave it out instead")


def _check_weight(body: bytes) -> None:
    """Before decoding, since ten megabytes of `[],` would become hundreds as objects."""
    if len(body) > MAX_BODY_BYTES:
        raise TooLargeError(f"The body is over {MAX_BODY_BYTES:,} bytes")
    for marks, most, what in _LIMITS:
        if sum(map(body.count, marks)) > most and _outside_strings(body, marks) > most:
            raise TooLargeError(f"The body holds over {most:,} {what}")


def _outside_strings(body: bytes, marks: bytes) -> int:
    plain = np.frombuffer(body.replace(b"\\\\", b"").replace(b'\\"', b""), np.uint8)
    outside = ~np.logical_xor.accumulate(plain == ord('"'))
    return sum(int(np.count_nonzero(outside & (plain == mark))) for mark in marks)


@cache
def _decoder(kind: Any, strict: bool) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(kind, strict=strict)


def _describe(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "The body nests too deeply"
    return f"The body is not valid JSON in UTF-8: {error}"


def _unstorable(body: bytes) -> str | None:
    """msgspec calls NaN and lone surrogates malformed, without saying in which field."""
    try:
        return next(_faults(json.loads(body), "$"), None)
    except (ValueError, RecursionError):
        return None


def _faults(value: object, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _faults(key, f"a key of {path}")
            yield from _faults(item, f"{path}.{key[:100]}")
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _faults(item, f"{path}[{index}]")
    elif isinstance(value, float) and not math.isfinite(value):
        yield f"Expected a finite number, got {'NaN' if math.isnan(value) else value} - at `{path}`"
    elif isinstance(value, str) and "\0" in value:
        yield f"Text may not hold NUL - at `{path}`"
    elif isinstance(value, str) and _SURROGATE.search(value):
        yield f"Text may not hold a lone surrogate - at `{path}`"
