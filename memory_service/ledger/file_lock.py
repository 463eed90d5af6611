"""Keeps SQLite's writes and checkpoints apart, across threads and processes.

SQLite up to 3.51.2 can corrupt its WAL when they overlap. The lock also makes writers queue in
the kernel, where SQLite's own lock would make them poll.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import FileIO
from pathlib import Path

import portalocker

from lessonledger.errors import UnavailableError

from .sql import BusyError

_NOW = portalocker.LOCK_EX | portalocker.LOCK_NB


class FileLock:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._idle: list[FileIO] = []

    @contextmanager
    def held(self, *, wait: bool = True) -> Iterator[None]:
        # The lock belongs to an open file, so each thread needs one of its own.
        file = self._open()
        try:
            portalocker.lock(file, portalocker.LOCK_EX if wait else _NOW)
        except portalocker.AlreadyLocked:
            self._idle.append(file)
            raise BusyError from None
        try:
            yield
        finally:
            portalocker.unlock(file)
            self._idle.append(file)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _open(self) -> FileIO:
        try:
            return self._idle.pop()
        except IndexError:
            pass
        try:
            return FileIO(f"{self._database}-lock", "a")
        except OSError as error:
            cause = f"Cannot write beside {self._database}: {error.strerror}"
            raise UnavailableError(cause) from error
