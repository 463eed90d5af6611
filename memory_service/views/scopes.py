"""Matching lessons' scopes against a task's conditions, by lookup rather than by scan."""

from collections.abc import Iterable, Mapping

import msgspec

from lessonledger.wire.common import Scalar, as_terms

from .codec import fingerprint


def label(scope: Mapping[str, Scalar]) -> str:
    """Equal for equal scopes, and empty for none."""
    if not scope:
        return ""
    terms = sorted(as_terms(scope))
    return fingerprint(msgspec.json.encode(terms).decode())


def labels_within(conditions: Mapping[str, Scalar], shapes: Iterable[tuple[str, ...]]) -> list[str]:
    """The labels of all the scopes that hold under `conditions`, given the key sets in use."""
    fitting = (shape for shape in shapes if all(key in conditions for key in shape))
    return ["", *(label({key: conditions[key] for key in shape}) for shape in fitting)]


def holds(scope: Mapping[str, Scalar], conditions: Mapping[str, Scalar]) -> bool:
    return not scope or as_terms(scope) <= as_terms(conditions)
