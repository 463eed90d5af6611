"""A SQLite connection that survives what programs do to files: fork, copy and replace them.

SQLite tells other processes that a file is in use with POSIX locks. A child does not inherit
those, and a process drops them all when it closes any descriptor of the file, as `shutil.copy`
does. The next process to finish then believes that it is the last, and deletes the live WAL.
"""

import os
import sqlite3
import struct
import sys
import threading
from contextlib import suppress
from io import FileIO
from pathlib import Path
from weakref import WeakKeyDictionary, WeakSet, WeakValueDictionary

from lessonledger.errors import UnavailableError

if sys.platform != "win32":
    import fcntl

WAIT_SECONDS = 60
# The start and length of the locks that mean "in use": https://sqlite.org/walformat.html#locks
_DATABASE_IN_USE = (0x4000_0002, 510)
_INDEX_IN_USE = (128, 1)
_HAS_LASTING_LOCKS = sys.platform in ("linux", "darwin")  # Windows' ordinary ones last
_SETTINGS = (
    "synchronous = FULL",
    "fullfsync = ON",
    # These two keep text out of freed pages and temporary files, so that it can be redacted.
    "secure_delete = ON",
    "temp_store = MEMORY",
    "cache_size = -16000",
    # Otherwise the WAL stays as large as the largest import or rebuild made it.
    "journal_size_limit = 64000000",
)

no_fork = threading.RLock()
"""Held while connections open or close. A fork waits for it."""


class SqliteConnection(sqlite3.Connection):
    def __init__(self, path: Path, options: str) -> None:
        """`options` are those of a SQLite URI."""
        if path in _inherited.values():
            raise UnavailableError(
                f"This process was forked while a thread was using {path}, so it cannot safely "
                "use it. Start processes with spawn or forkserver, or use a server"
            )
        self.inode: int | None = None
        """Of the file that it writes to. None if it only reads the file as it lies."""
        self._locks: _LastingLocks | None = None
        with no_fork:
            super().__init__(
                f"{path.as_uri()}?{options}",
                uri=True,
                isolation_level=None,
                check_same_thread=False,
                timeout=WAIT_SECONDS,
            )
            _open[self] = path

    def share(self, path: Path) -> None:
        """Join the other users of the file."""
        with no_fork:
            self.inode = path.stat().st_ino
            if _HAS_LASTING_LOCKS:
                key = (path, self.inode)
                self._locks = _locks[key] = _locks.get(key) or _LastingLocks(path)
                self._locks.users.add(self)
        for setting in _SETTINGS:
            self.execute(f"PRAGMA {setting}")
        if self._locks and self.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            with no_fork:
                self._locks.hold()

    def close(self) -> None:
        with no_fork:
            locks, self._locks = self._locks, None
            if locks is not None:
                locks.leave(self)
            super().close()
            _open.pop(self, None)
            del locks  # only now, since closing its files drops the connection's own locks


class _LastingLocks:
    """SQLite's "in use" locks once more, as locks that belong to one open file description.

    One for each file, kept until the process's last connection to it has closed.
    """

    def __init__(self, path: Path) -> None:
        self.users = WeakSet[SqliteConnection]()
        self._path = path
        self._files: list[FileIO] = []
        self._is_held = False
        with suppress(OSError):
            self._disown_foreign_wal()

    def __del__(self) -> None:
        for file in self._files:
            file.close()

    def hold(self) -> None:
        if not self._is_held:
            self._is_held = True
            for suffix, place in (("", _DATABASE_IN_USE), ("-shm", _INDEX_IN_USE)):
                self._files.append(file := FileIO(f"{self._path}{suffix}"))
                with suppress(OSError):  # a file system may have no such locks
                    _lock(file, fcntl.F_RDLCK, *place)

    def leave(self, user: SqliteConnection) -> None:
        """The last lets go first, so that SQLite can tidy up if no other process is left."""
        self.users.discard(user)
        if not self.users:
            self._is_held = False
            for file in self._files:
                with suppress(OSError):
                    _lock(file, fcntl.F_UNLCK, 0, 0)

    def _disown_foreign_wal(self) -> None:
        """A WAL that is in use while the database is not belongs to a file that was replaced.

        Its users keep their descriptors, and move over at their next transaction.
        """
        self._files.append(index := FileIO(f"{self._path}-shm", "r+"))
        self._files.append(database := FileIO(self._path, "r+"))
        _lock(database, fcntl.F_WRLCK, *_DATABASE_IN_USE)
        try:
            _lock(index, fcntl.F_WRLCK, *_INDEX_IN_USE)
            _lock(index, fcntl.F_UNLCK, *_INDEX_IN_USE)
        except BlockingIOError:
            if os.path.samestat(os.fstat(index.fileno()), os.stat(index.name)):  # noqa: PTH116
                for suffix in ("-wal", "-shm"):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        finally:
            _lock(database, fcntl.F_UNLCK, *_DATABASE_IN_USE)


def _lock(file: FileIO, kind: int, start: int, length: int) -> None:
    """F_OFD_SETLK, with each system's `struct flock`. Python names it only for Linux."""
    if sys.platform == "darwin":
        fcntl.fcntl(file, 90, struct.pack("qqihh", start, length, 0, kind, os.SEEK_SET))
    else:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, start, length, 0))


_locks = WeakValueDictionary[tuple[Path, int], _LastingLocks]()
_open = WeakKeyDictionary[SqliteConnection, Path]()
_inherited: dict[SqliteConnection, Path] = {}
"""Open across a fork. The child's SQLite counts on their locks, which only the parent has."""


def after_fork_in_child() -> None:
    _inherited.update(_open)
    no_fork.release()
