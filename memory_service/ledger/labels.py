"""The values in a fact that may name a person: conditions, scopes, tags, units and the like.

They lie beside the chain, which holds only their salted hash. Evidence is summed by them, so a
redaction does not blank them: it swaps each for a pseudonym, and logs the new hash.
"""

import os
from collections.abc import Callable, Sequence
from functools import cache
from itertools import chain
from operator import attrgetter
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
    found = {}
    kind: type = type(holder)
    for name in _fields_of(kind):
        if value := getattr(holder, name):
            found[name] = value
    return found


@cache
def _fields_of(kind: type) -> tuple[str, ...]:
    return tuple(name for name in FIELDS if hasattr(kind, name))


def values(holders: Sequence[object]) -> set[Scalar]:
    """Every tag, name and value among the labels of many facts or requests."""
    found: set[Scalar] = set()
    for kind in set(map(type, holders)):
        alike = [each for each in holders if type(each) is kind]
        for name in _fields_of(kind):
            present = list(filter(None, map(attrgetter(name), alike)))
            if isinstance(empty := getattr(_NONE, name), dict):
                found.update(*present, *map(dict.values, present))
            else:
                found.update(present if empty is None else chain.from_iterable(present))
    return found


def split(fact: S) -> tuple[S, str | None]:
    """A fact without its labels, and the labels as they are stored."""
    if not (found := of(fact)):
        return fact, None
    bare = structs.replace(fact)
    for name in found:
        setattr(bare, name, getattr(_NONE, name))
    return bare, stored(found)


def stored(found: dict[str, Any]) -> str:
    return _encode(Labels(salt=new_salt(), **found)).decode()


def new_salt() -> str:
    return os.urandom(16).hex()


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
