"""The log as a file: a header that says where each chain ends, then one event on each line."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import BinaryIO

import msgspec
from msgspec import Struct

from lessonledger.errors import InvalidInputError
from lessonledger.wire.common import Page
from lessonledger.wire.transfers import ChainEnd, ExportedEvent
from memory_service.ledger import chain
from memory_service.ledger.chain import Head, Record

from ..progress import Progress
from .files import read_versioned

FORMAT, VERSION = "lessonledger-export", 2

_EPOCH, _TICK = datetime.fromtimestamp(0, UTC), timedelta(microseconds=1)
_LONGEST_HEADER = 50_000_000
_encode_lines = msgspec.json.Encoder().encode_lines
_decode_event = msgspec.json.Decoder(ExportedEvent).decode

Fetch = Callable[[ChainEnd, int], Page[ExportedEvent]]
"""The next of a project's events after a `seq`, up to its end."""


class Header(Struct, frozen=True, forbid_unknown_fields=True):
    format: str
    version: int
    projects: list[ChainEnd]


def write_log(
    fetch: Fetch, ends: Sequence[ChainEnd], file: BinaryIO, progress: Progress = lambda _: None
) -> list[str]:
    """Write each project up to its end, broken or not, and return what is wrong with the chains.

    Events never change, so ends that were read at one moment make the whole file one snapshot.
    """

    def written(end: ChainEnd) -> Iterator[Record]:
        after: str | int | None = 0
        while after is not None:
            page = fetch(end, int(after))
            file.write(_encode_lines(page.items))
            progress(len(page.items))
            yield from map(_record_of, page.items)
            after = page.next

    file.write(_encode_lines([Header(FORMAT, VERSION, list(ends))]))
    problems = []
    for end in ends:
        records = written(end)
        if problem := chain.check(records, head_of(end))[1]:
            problems.append(f"{end.project}: {problem}")
        for _ in records:  # The check stops at the first fault, and the export must not.
            pass
    return problems


class LogReader:
    """Reads an export a line at a time, and knows which line it is on."""

    def __init__(self, file: BinaryIO) -> None:
        first = file.readline(_LONGEST_HEADER)
        if first.startswith(b"SQLite format"):
            raise InvalidInputError("This is a database, not an export. Open it with --db.")
        self.ends = read_versioned(first, FORMAT, VERSION, Header).projects
        if len({end.project for end in self.ends}) < len(self.ends):
            raise self.error("the header names a project twice", line=1)
        self._line = 1
        self._file = file

    def records(self, end: ChainEnd) -> Iterator[Record]:
        """The next project's events, as many as the header promised."""
        for seq in range(1, end.events + 1):
            if (line := self._next_line()) is None:
                raise InvalidInputError(
                    f"The file was cut short: it ends after event {seq - 1:,} of the "
                    f"{end.events:,} in {end.project!r}. Copy or export it again."
                )
            try:
                record = _record_of(_decode_event(line))
            except (ValueError, RecursionError) as error:
                raise self.error(f"this is not a whole event ({error})") from None
            if record.project != end.project:
                raise self.error(f"event {seq} of {end.project!r} is missing")
            yield record

    def expect_end(self) -> None:
        if self._next_line() is not None:
            raise self.error("the header does not announce this line")

    def error(self, problem: str, line: int | None = None) -> InvalidInputError:
        return InvalidInputError(
            f"line {line or self._line}: {problem}. The file is not as it was exported."
        )

    def _next_line(self) -> bytes | None:
        for line in self._file:
            self._line += 1
            if not line.isspace():
                return line
        return None


def _record_of(event: ExportedEvent) -> Record:
    prose = str(event.prose, "utf-8")
    return Record(
        event.project,
        event.seq,
        _microseconds(event.at),
        event.kind,
        str(event.fact, "utf-8"),
        event.key,
        event.request_hash,
        event.text_hash,
        event.hash,
        event.labels_hash,
        event.salt,
        None if prose == "null" else prose,
        str(event.labels, "utf-8") if event.labels else None,
    )


def head_of(end: ChainEnd) -> Head:
    return Head(end.events, _microseconds(end.at), end.hash)


def _microseconds(at: datetime) -> int:
    return (at - _EPOCH) // _TICK
