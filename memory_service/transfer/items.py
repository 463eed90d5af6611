"""What reading a file gives: request bodies with their places and keys, or an error."""

import hashlib
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

import msgspec

from lessonledger.wire.transfers import IMPORT_KEY

Body = dict[str, Any]
Source = TypeVar("Source")
Result = TypeVar("Result")

PROBLEMS_SHOWN = 20


class ReadError(ValueError):
    """The file cannot be imported. Each problem says where it is and how to fix it."""

    def __init__(self, *problems: str) -> None:
        self.problems = problems
        lines = list(problems[:PROBLEMS_SHOWN])
        if len(problems) > PROBLEMS_SHOWN:
            lines.append(f"... and {len(problems) - PROBLEMS_SHOWN:,} more problems.")
        super().__init__("\n".join(lines))


@dataclass(frozen=True, slots=True)
class Item:
    """A body for `POST /trials` or `POST /lessons`, and where it was, such as "row 7"."""

    place: str
    body: Body
    tasks: str = ""
    """For per-task results: each task and its outcomes, as `POST /imports` takes them."""


@dataclass(frozen=True, slots=True)
class Reading:
    kind: Literal["trials", "lessons"]
    format: str
    items: list[Item]
    warnings: list[str] = field(default_factory=list)


def read_each(sources: Iterable[Source], read: Callable[[Source], Result]) -> list[Result]:
    """Read on past a problem, so that one error lists everything that needs fixing."""
    results, problems = [], list[str]()
    for source in sources:
        try:
            results.append(read(source))
        except ReadError as error:
            problems.extend(error.problems)
    if problems:
        raise ReadError(*problems)
    return results


def fingerprint(content: object) -> str:
    return hashlib.sha256(msgspec.json.encode(content, order="sorted")).hexdigest()[:32]


def give_keys(items: Sequence[Item], identities: Iterable[object]) -> None:
    """Key each item by what it is and by how many like it came before, never by its position.

    Ledgers keep these keys for good: changing the recipe would count old files a second time.
    """
    seen: Counter[str] = Counter()
    for item, identity in zip(items, identities, strict=True):
        digest = fingerprint(identity)
        seen[digest] += 1
        item.body["key"] = f"{IMPORT_KEY}{digest}-{seen[digest]}"


def quoted(value: object) -> str:
    """A value as a message shows it: short, and with control characters escaped."""
    if isinstance(value, str) and len(value) > 60:
        value = value[:57] + "..."
    return repr(value)
