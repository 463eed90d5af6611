"""All that an audit has planned and run, a line each, so that it can go on after a kill."""

from pathlib import Path

import msgspec
from msgspec import Struct

from ..errors import ConflictError

Side = tuple[int, int]
"""A run: its pair's number, and 0 for the first or 1 for the second."""


class Attempt(Struct, frozen=True, omit_defaults=True):
    """How one run went."""

    scores: dict[str, float] = {}
    """If these lack the audit's own metric, the run counts as the worst."""
    error: str | None = None
    """Set if the agent broke down or ran out of time, rather than merely failing."""
    away: bool = False
    """Whether the error says that something the agent needs is unavailable for now."""
    read: bool | None = None
    """Whether the agent opened the rules, where that can be seen."""
    seconds: float = 0.0
    output: str | None = None
    """The name under which its output is kept."""


class _Record(Struct, frozen=True, omit_defaults=True, tag_field="entry", tag=str.lower):
    pass


class Began(_Record, frozen=True):
    key: str
    """The key of the audit's writes, which makes it safe to send them all again."""
    identity: str
    lessons: list[str] = []
    """The ids that it was asked to audit. By now, the ledger may have put some out of force."""


class Pair(_Record, frozen=True):
    number: int
    task: int
    given: tuple[list[int], list[int]]
    """For each run, the indexes of the rules that it gets."""
    revisit: bool = False
    comparison: bool = False


class Run(_Record, frozen=True):
    side: Side
    began: int
    """How many runs had been started before it."""
    attempt: Attempt


class Review(_Record, frozen=True):
    """The finding on a streak of failures. Its `void` runs were due to an outage."""

    void: list[Side] = []
    cost: int = 0
    """How many runs of the budget the review used."""


Record = Began | Pair | Run | Review
_decode = msgspec.json.Decoder[Record](Record).decode


class Journal:
    """With no folder it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self._path = folder and folder / "journal.jsonl"

    def read(self) -> list[Record]:
        if self._path is None or not self._path.exists():
            return []
        data = self._path.read_bytes()
        whole = data[: data.rfind(b"\n") + 1]
        try:
            entries = [_decode(line) for line in whole.splitlines()]
        except msgspec.DecodeError as error:
            raise ConflictError(
                f"{self._path} is damaged ({error}). Delete it to start the audit again"
            ) from None
        if whole != data:  # it was killed while it wrote
            with self._path.open("r+b") as file:
                file.truncate(len(whole))
        return entries

    def first_lessons(self) -> list[str]:
        return next((entry.lessons for entry in self.read() if isinstance(entry, Began)), [])

    def add(self, entry: Record) -> None:
        if self._path is not None:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as file:
                file.write(msgspec.json.encode(entry) + b"\n")

    def forget(self) -> None:
        if self._path is not None:
            self._path.unlink(missing_ok=True)
