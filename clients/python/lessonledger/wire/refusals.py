"""msgspec's messages, made to say where the fault is."""

import re
from contextlib import suppress
from typing import Any

_IN_A_MAPPING = re.compile(r"(Expected .*, got `(\w+)` - at `\$(.*))\[\.\.\.\]`")
_PATH_STEP = re.compile(r"\.(\w+)|\[(\d+)\]")
_TYPES: dict[str, Any] = {"null": type(None), "array": list | tuple, "object": dict, "str": str}


def naming_the_key(message: str, request: Any) -> str:
    """For a value of the wrong type in a mapping, msgspec writes `[...]` in place of its key."""
    found = _IN_A_MAPPING.fullmatch(message)
    if found is None or found[2] not in _TYPES:
        return message
    with suppress(LookupError, TypeError, AttributeError):  # a field may have been given twice
        mapping = request
        for name, index in _PATH_STEP.findall(found[3]):
            mapping = mapping[name or int(index)]
        for key, value in mapping.items():
            if isinstance(value, _TYPES[found[2]]):
                return f"{found[1]}[{key[:100]!r}]`"
    return message
