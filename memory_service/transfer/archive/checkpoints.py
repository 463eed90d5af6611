"""A record of where each chain ended, to keep elsewhere. It shows if the store was replaced."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct

from lessonledger.wire.events import Event, Verification

from .files import read_versioned, replacing

FORMAT, VERSION = "lessonledger-checkpoint", 1


class Mark(Struct, frozen=True, forbid_unknown_fields=True):
    project: str
    events: Annotated[int, Meta(ge=1)]
    hash: str


class _Checkpoint(Struct, frozen=True, forbid_unknown_fields=True):
    format: str
    version: int
    projects: list[Mark]


def read_checkpoint(path: Path) -> list[Mark]:
    return read_versioned(path.read_bytes(), FORMAT, VERSION, _Checkpoint).projects


def save_checkpoint(path: Path, results: Iterable[Verification], earlier: Iterable[Mark]) -> None:
    """Earlier marks stay for the projects that were not verified this time."""
    marks = {mark.project: mark for mark in earlier}
    marks |= {each.project: Mark(each.project, each.events, each.hash) for each in results}
    content = _Checkpoint(FORMAT, VERSION, [marks[name] for name in sorted(marks)])
    with replacing(path) as draft:
        draft.write_bytes(msgspec.json.format(msgspec.json.encode(content)) + b"\n")


def departure(mark: Mark, now: Verification, events: Callable[..., list[Event]]) -> str | None:
    """How a sound chain fails to continue the one that was marked, if it does."""
    if now.events == 0:
        return f"the project has vanished; the checkpoint has {mark.events:,} events"
    if now.events < mark.events:
        return f"the log was rolled back to {now.events:,} events from at least {mark.events:,}"
    if events(after=mark.events - 1, limit=1)[0]["hash"] != mark.hash:
        return f"the log was rewritten: event {mark.events} is not the one in the checkpoint"
    return None
