"""An audit's tasks, and what makes a task the same one in another audit."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple
from unicodedata import normalize

from ..caller import storable
from ..errors import InvalidInputError

_LONGEST_LABEL = 200


class Task(NamedTuple):
    given: Any
    """As the caller gave it."""
    text: str
    id: str
    """Its own id, or else its number in the list."""
    digest: str
    label: str


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def read_tasks(tasks: Iterable[Any]) -> list[Task]:
    """A task is known by its words and its `ref`. An id tells apart only those that share both.

    Ids alone would not do, since every team's file has a task 1.
    """
    if isinstance(tasks, str | bytes | Mapping):
        raise InvalidInputError("`tasks` is a list of texts, or of mappings with `task`")
    rows = [(each, _row(each, number)) for number, each in enumerate(tasks, 1)]
    if not rows:
        raise InvalidInputError("There are no tasks")
    contents = [
        (" ".join(normalize("NFC", row["task"]).split()), row.get("ref") or None) for _, row in rows
    ]
    uses = Counter(contents)
    read: dict[str, Task] = {}
    for number, ((given, row), content) in enumerate(zip(rows, contents, strict=True), 1):
        id = None if row.get("id") is None else str(row["id"])
        key = digest(*content, id if uses[content] > 1 else None)
        label = storable(content[0] if id is None else f"{id}: {content[0]}")
        task = Task(given, row["task"], id or str(number), key, _shortened(label))
        first = read.setdefault(key, task)
        if first is not task and isinstance(given, Mapping) and first.given != given:
            raise InvalidInputError(
                f"Task {number} has the same `task` as an earlier one, but differs from it. "
                "Give each an `id` of its own"
            )
    return list(read.values())


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"


def _row(task: object, number: int) -> Mapping[str, Any]:
    row = task if isinstance(task, Mapping) else {"task": task}
    if "task" not in row:
        raise InvalidInputError(f"Task {number} has no `task`, only {', '.join(map(repr, row))}")
    if not isinstance(text := row["task"], str) or not text.strip():
        raise InvalidInputError(f"Task {number} must be some text, not {text!r:.60}")
    return row
