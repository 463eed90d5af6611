"""Keeps SQLite's writes and checkpoints apart, across threads and processes.

SQLite up to 3.51.2 can corrupt its WAL when they overlap. The lock also makes writers queue in
the kernel, where SQLite's own lock would make them poll.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from io import FileIO
from pathlib import Path

import portalocker

from lessonledger.errors import UnavailableError
from lessonledger.threads import PerProcess


class FileLock:
    def __init__(self, database: Path) -> None:
        self._database = database
        self._idle = PerProcess(list[FileIO])

    @contextmanager
    def held(self) -> Iterator[None]:
        while True:  # Windows gives up after ten seconds
            with self._attempt(portalocker.LOCK_EX) as is_held:
                if is_held:
                    yield
                    return

    def held_if_free(self) -> AbstractContextManager[bool]:
        return self._attempt(portalocker.LOCK_EX | portalocker.LOCK_NB)

    @contextmanager
    def _attempt(self, flags: portalocker.LockFlags) -> Iterator[bool]:
        # The lock belongs to an open file, so each thread needs one of its own.
        file, is_held = self._open(), False
        try:
            with suppress(portalocker.AlreadyLocked):
                portalocker.lock(file, flags)
                is_held = True
        except (portalocker.LockException, OSError) as error:
            file.close()
            raise UnavailableError(f"Cannot lock {file.name}: {error}") from error
        try:
            yield is_held
        finally:
            if is_held:
                portalocker.unlock(file)
            self._idle.get().append(file)

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.get().pop().close()

    def _open(self) -> FileIO:
        try:
            return self._idle.get().pop()
        except IndexError:
            pass
        try:
            return FileIO(f"{self._database}-lock", "a")
        except OSError as error:
            cause = f"Cannot write beside {self._database}: {error.strerror}"
            raise UnavailableError(cause) from error
