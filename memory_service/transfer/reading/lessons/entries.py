"""From the entries of another memory tool to keyed incumbents."""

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
_AUTHORSHIP = ("agent", "model")


@dataclass(slots=True)
class ForeignLesson:
    """A lesson as another tool wrote it. `history` is kept beside it, and is never evidence."""

    place: str
    text: str
    tags: Sequence[object] = ()
    history: dict[str, Any] = field(default_factory=dict)
    scope: dict[str, Any] = field(default_factory=dict)
    has_expired: bool = False


def authorship(defaults: Mapping[str, str]) -> dict[str, Any]:
    return {
        "agent": IMPORT_AGENT,
        **{name: defaults[name] for name in _AUTHORSHIP if name in defaults},
    }


def unused_options(defaults: Mapping[str, str]) -> list[str]:
    return [f"--{name} does not apply to lessons." for name in defaults if name not in _AUTHORSHIP]


def read_lessons(
    source: str, entries: Iterable[ForeignLesson], defaults: Mapping[str, str], warnings: list[str]
) -> Reading:
    reading = Reading("lessons", source, warnings + unused_options(defaults))
    keys = Keys()
    for entry, body in read_each(entries, partial(_checked, source, authorship(defaults))):
        if entry.scope:
            # Release 0.1 imported it with no scope, and so for everyone.
            reading.outdated.append(msgspec.convert(body, NewLesson))
            body["scope"] = entry.scope
        lesson = msgspec.convert(body | {"key": keys.of(body)}, NewLesson)
        if entry.has_expired:
            reading.outdated.append(lesson)
        else:
            reading.add(entry.place, lesson)
    if not (reading.items or reading.outdated):
        raise ReadError(" ".join([f"The file holds no lessons, read as: {source}.", *warnings]))
    return reading


def _checked(
    source: str, authors: dict[str, Any], entry: ForeignLesson
) -> tuple[ForeignLesson, dict[str, Any]]:
    tags = (tidy(tag)[: longest(Name)] for tag in entry.tags if isinstance(tag, str))
    history = {name: value for name, value in entry.history.items() if value not in (None, {}, [])}
    try:
        body = {
            "text": fitting(tidy(entry.text), LessonText),
            **authors,
            "incumbent": True,
            "tags": list(dict.fromkeys(filter(None, tags)))[:MAX_TAGS],
            "metadata": {"source": source, **history},
        }
        msgspec.convert(body | {"scope": entry.scope}, NewLesson)
    except msgspec.ValidationError as problem:
        raise ReadError(f"{entry.place}: {problem}. Correct the entry, or delete it.") from None
    except ValueError as problem:
        raise ReadError(f"{entry.place}: {quoted(entry.text)} {problem}.") from None
    return entry, body
