"""What the readers of lesson files share: from entries to keyed incumbents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from lessonledger.wire.common import LessonText, Name
from lessonledger.wire.lessons import NewLesson
from memory_service.transfer.items import (
    Body,
    Item,
    ReadError,
    Reading,
    give_keys,
    quoted,
    read_each,
)
from memory_service.transfer.text import fitting, longest, tidy

MAX_TAGS = 32


@dataclass(slots=True)
class Entry:
    """A lesson as another tool wrote it. `history` is kept beside it, and is never evidence."""

    place: str
    text: str
    tags: Sequence[object] = ()
    history: dict[str, Any] = field(default_factory=dict)


def read_lessons(
    source: str, entries: Iterable[Entry], defaults: Mapping[str, str], warnings: list[str]
) -> Reading:
    authorship = {name: defaults[name] for name in ("agent", "model") if name in defaults}
    items = read_each(entries, partial(_incumbent, source, {"agent": "import", **authorship}))
    if not items:
        raise ReadError(" ".join([f"The file holds no lessons, read as: {source}.", *warnings]))
    give_keys(items, (item.body for item in items))
    unused = [f"--{name} does not apply to lessons." for name in defaults if name not in authorship]
    return Reading("lessons", source, items, warnings + unused)


def _incumbent(source: str, authorship: Body, entry: Entry) -> Item:
    tags = (tidy(tag)[: longest(Name)] for tag in entry.tags if isinstance(tag, str))
    history = {name: value for name, value in entry.history.items() if value not in (None, {}, [])}
    try:
        body = {
            "text": fitting(tidy(entry.text), LessonText),
            **authorship,
            "incumbent": True,
            "tags": list(dict.fromkeys(filter(None, tags)))[:MAX_TAGS],
            "metadata": {"source": source, **history},
        }
        msgspec.convert(body, NewLesson)
    except msgspec.ValidationError as problem:
        raise ReadError(f"{entry.place}: {problem}. Correct the entry, or delete it.") from None
    except ValueError as problem:
        raise ReadError(f"{entry.place}: {quoted(entry.text)} {problem}.") from None
    return Item(entry.place, body)
