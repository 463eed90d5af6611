"""The values in a fact that may name a person: conditions, scopes, tags, units and the like.

They lie beside the chain, which holds only their salted hash. Evidence is summed by them, so a
redaction does not blank them: it swaps each for a pseudonym, and logs the new hash.
"""

import secrets
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from msgspec import Struct, structs

from lessonledger.wire.common import Scalar

S = TypeVar("S", bound=Struct)
Change = Callable[[Scalar], Scalar]


class Labels(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """Every field except `salt` mirrors the field of the same name in facts and requests."""

    salt: str
    conditions: dict[str, Scalar] = {}
    scope: dict[str, Scalar] = {}
    tags: list[str] = []
    unit: str | None = None
    dataset: str | None = None
    family: str | None = None


FIELDS = Labels.__struct_fields__[1:]
_NONE = Labels(salt="")
_encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder(Labels).decode


def of(holder: object) -> dict[str, Any]:
    return {name: value for name in FIELDS if (value := getattr(holder, name, None))}


def split(fact: S) -> tuple[S, str | None]:
    """A fact without its labels, and the labels as they are stored."""
    if not (found := of(fact)):
        return fact, None
    return structs.replace(fact, **{name: getattr(_NONE, name) for name in found}), stored(found)


def stored(found: dict[str, Any]) -> str:
    return _encode(Labels(salt=secrets.token_hex(16), **found)).decode()


def joined(body: str, labels: str | None) -> str:
    """Two JSON objects as one, which decodes as the whole fact."""
    return body if labels is None else f"{body[:-1]},{labels[1:]}"


def changed(found: dict[str, Any], change: Change) -> dict[str, Any]:
    """With `change` applied to every tag, name and value."""

    def apply(value: Any) -> Any:
        if isinstance(value, dict):
            return {change(name): change(each) for name, each in value.items()}
        return list(map(change, value)) if isinstance(value, list) else change(value)

    return {name: apply(value) for name, value in found.items()}
