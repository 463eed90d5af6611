"""What the readers of lesson files share: from entries to keyed incumbents."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import msgspec

from lessonledger.wire.common import LessonText, Name
from lessonledger.wire.lessons import NewLesson
from lessonledger.wire.transfers import IMPORT_AGENT

from ..results import (
    Keys,
    ReadError,
    Reading,
    quoted,
    read_each,
)
from ..text import fitting, longest, tidy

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
    unused = [f"--{name} does not apply to lessons." for name in defaults if name not in authorship]
    reading = Reading("lessons", source, warnings + unused)
    incumbent = partial(_incumbent, source, {"agent": IMPORT_AGENT, **authorship}, Keys())
    for place, lesson in read_each(entries, incumbent):
        reading.add(place, lesson)
    if not reading.items:
        raise ReadError(" ".join([f"The file holds no lessons, read as: {source}.", *warnings]))
    return reading


def _incumbent(
    source: str, authorship: dict[str, str], keys: Keys, entry: Entry
) -> tuple[str, NewLesson]:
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
        return entry.place, msgspec.convert(body | {"key": keys.of(body)}, NewLesson)
    except msgspec.ValidationError as problem:
        raise ReadError(f"{entry.place}: {problem}. Correct the entry, or delete it.") from None
    except ValueError as problem:
        raise ReadError(f"{entry.place}: {quoted(entry.text)} {problem}.") from None
