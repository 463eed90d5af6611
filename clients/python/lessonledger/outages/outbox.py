"""A private SQLite file for each server: the writes that wait, and the fallback cache."""

import hashlib
import logging
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from ..errors import UnavailableError
from ..queued import UnsentWrite

T = TypeVar("T")

_FORMAT = 1
_SCHEMA = f"""
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS writes (
    number INTEGER PRIMARY KEY AUTOINCREMENT, refused INTEGER NOT NULL, write BLOB NOT NULL
);
CREATE TABLE IF NOT EXISTS notes (name TEXT PRIMARY KEY, note BLOB NOT NULL);
PRAGMA user_version = {_FORMAT};
COMMIT;
"""

_log = logging.getLogger("lessonledger")


class Outbox:
    """Opens a connection for each use, which makes it safe for threads and across forks."""

    def __init__(self, folder: Path, address: str) -> None:
        self.path = folder / f"{hashlib.sha256(address.encode()).hexdigest()[:20]}.db"
        self._ready = False

    def exists(self) -> bool:
        """Whether the server has ever answered, since its first answer creates the file."""
        if not self._ready and os.path.exists(self.path):  # noqa: PTH110 - never raises
            self.create()
        return self._ready

    def create(self) -> None:
        try:
            self._create()
        except (OSError, UnavailableError) as error:
            with suppress(OSError, UnavailableError):
                self.path = Path(tempfile.mkdtemp(prefix="lessonledger-"), self.path.name)
                self._create()
            _log.warning(
                "Only this process can use its outbox, %s. Set LESSONLEDGER_OUTBOX to a folder "
                "that lasts, because the usual one cannot be used: %s",
                self.path,
                error,
            )
        self._ready = True

    def add(self, write: UnsentWrite) -> None:
        self._run("INSERT INTO writes (refused, write) VALUES (0, ?)", msgspec.json.encode(write))

    def next_after(self, number: int) -> UnsentWrite | None:
        return next(iter(self._read("number > ? AND NOT refused", number, limit=1)), None)

    def writes(self) -> list[UnsentWrite]:
        return self._read("number > ?", 0, limit=-1)

    def count(self, *, refused: bool) -> int:
        return int(self._run("SELECT count(*) FROM writes WHERE refused = ?", refused)[0][0])

    def set_aside(self, write: UnsentWrite, problem: str, *, refused: bool) -> None:
        stored = msgspec.json.encode(structs.replace(write, problem=problem, refused=refused))
        change = "UPDATE writes SET refused = ?, write = ? WHERE number = ?"
        self._run(change, refused, stored, write.number)

    def remove(self, write: UnsentWrite) -> None:
        self._run("DELETE FROM writes WHERE number = ?", write.number)

    def note(self, name: str, kind: type[T]) -> T | None:
        with suppress(UnavailableError):
            for (note,) in self._run("SELECT note FROM notes WHERE name = ?", name):
                return msgspec.json.decode(note, type=kind)
        return None

    def keep_notes(self, notes: dict[str, object]) -> None:
        """Best effort: a full disk must not fail the call that happened to refresh the cache."""
        rows = [(name, msgspec.json.encode(note)) for name, note in notes.items()]
        with suppress(UnavailableError), self._connection() as connection:
            connection.executemany(
                "INSERT INTO notes VALUES (?, ?) ON CONFLICT (name) "
                "DO UPDATE SET note = excluded.note WHERE note != excluded.note",
                rows,
            )

    @contextmanager
    def turn_to_send(self) -> Iterator[bool]:
        """True in one process at a time. SQLite's lock is portable, and dies with its owner."""
        lock = self.path.with_suffix(".lock")
        lock.touch(mode=0o600)
        with closing(sqlite3.connect(lock, timeout=0)) as connection:
            with suppress(sqlite3.OperationalError):
                connection.execute("BEGIN EXCLUSIVE")
            yield connection.in_transaction

    def _create(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.touch(mode=0o600)
        with self._connection() as connection:
            [(found,)] = connection.execute("PRAGMA user_version")
            if found > _FORMAT:
                raise UnavailableError(f"{self.path} was written by a later release")
            if found < _FORMAT:
                connection.executescript(_SCHEMA)

    def _read(self, condition: str, number: int, limit: int) -> list[UnsentWrite]:
        query = f"SELECT number, write FROM writes WHERE {condition} ORDER BY number LIMIT ?"
        return [
            structs.replace(msgspec.json.decode(write, type=UnsentWrite), number=found)
            for found, write in self._run(query, number, limit)
        ]

    def _run(self, statement: str, *values: object) -> list[Any]:
        with self._connection() as connection:
            return connection.execute(statement, values).fetchall()

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        # With mode=rw, a deleted file is not created again with permissions for everyone.
        place = f"{self.path.as_uri()}?mode=rw"
        try:
            with closing(sqlite3.connect(place, timeout=30, uri=True)) as connection, connection:
                connection.execute("PRAGMA secure_delete = ON")
                yield connection
        except sqlite3.Error as error:
            raise UnavailableError(f"The outbox {self.path} cannot be used: {error}") from error
