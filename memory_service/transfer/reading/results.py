"""What reading a file gives: trials or lessons with their places and keys, or an error."""

import hashlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, TypeVar

import msgspec

from lessonledger.wire.lessons import NewLesson
from lessonledger.wire.rule_files import NewRule, RuleFile
from lessonledger.wire.transfers import IMPORT_KEY
from lessonledger.wire.trials import NewTrial

Source = TypeVar("Source")
Result = TypeVar("Result")

_encode_sorted = msgspec.json.Encoder(order="sorted").encode

PROBLEMS_SHOWN = 20


class ReadError(ValueError):
    """The file cannot be imported. Each problem says where it is and how to fix it."""

    def __init__(self, *problems: str) -> None:
        self.problems = problems
        lines = list(problems[:PROBLEMS_SHOWN])
        if len(problems) > PROBLEMS_SHOWN:
            lines.append(f"... and {len(problems) - PROBLEMS_SHOWN:,} more problems.")
        super().__init__("\n".join(lines))

    def within(self, file: object) -> "ReadError":
        """The same problems, where one import reads several files."""
        return ReadError(*(f"{file}: {problem}" for problem in self.problems))


@dataclass(slots=True)
class Reading:
    kind: Literal["trials", "lessons"]
    format: str
    warnings: list[str] = field(default_factory=list)
    items: list[NewTrial | NewLesson | NewRule] = field(default_factory=list)
    places: list[str] = field(default_factory=list)
    """Where each item was in its file, such as "row 7"."""
    tasks: dict[str, str] = field(default_factory=dict)
    """For per-task results: by the key of each trial, its tasks as `POST /imports` takes them."""
    totals: list[str] = field(default_factory=list)
    """For per-task results: how each trial's two arms did, in words."""
    files: list[RuleFile] = field(default_factory=list)
    """For rule files and skills: the same items, by file."""
    folder: str | None = None
    outdated: list[NewLesson] = field(default_factory=list)

    @property
    def texts(self) -> list[str]:
        return [item.text or "" for item in self.items]

    def add(self, place: str, item: NewTrial | NewLesson | NewRule) -> None:
        self.places.append(place)
        self.items.append(item)


class Keys:
    """Keys each item by what it is and by how many like it came before, never by its position.

    Ledgers keep these keys for good: changing the recipe would count old files a second time.
    """

    def __init__(self) -> None:
        self._seen: dict[str, int] = {}

    def of(self, identity: object) -> str:
        first = f"{IMPORT_KEY}{fingerprint(identity)}-1"
        turn = self._seen[first] = self._seen.get(first, 0) + 1
        return first if turn == 1 else f"{first[:-1]}{turn}"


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
    return hashlib.sha256(_encode_sorted(content)).hexdigest()[:32]


def quoted(value: object) -> str:
    """A value as a message shows it: short, and with control characters escaped."""
    if isinstance(value, str) and len(value) > 60:
        value = value[:57] + "..."
    return repr(value)
