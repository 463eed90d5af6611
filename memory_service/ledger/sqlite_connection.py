"""A SQLite connection that survives what programs do to files: fork, copy and replace them.

SQLite tells other processes that a file is in use with POSIX locks. A child does not inherit
those, and a process drops them all when it closes any descriptor of the file, as `shutil.copy`
does. The next process to finish then believes that it is the last, and deletes the live WAL.

Nor does SQLite ask whose WAL lies beside a file, so it would replay one over a restored backup.
"""

import itertools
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

from .sql import Session

if sys.platform != "win32":
    import fcntl

WAIT_SECONDS = 60
# The start and length of the locks that mean "in use": https://sqlite.org/walformat.html#locks
_DATABASE_IN_USE = (0x4000_0002, 510)
_INDEX_IN_USE = (128, 1)
_WAL_HEADER, _FRAME_HEADER = struct.Struct(">8xI4x8s8x"), struct.Struct(">II8s8x")
_FIRST_PAGE_IN_WAL = _WAL_HEADER.size + _FRAME_HEADER.size
_INDEX_HEADER_BYTES = 96
_COMMIT_NUMBERS = 2**31
_USER_VERSION = slice(60, 64)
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
        self._file: _SharedFile | None = None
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
                self._file = _shared[key] = _shared.get(key) or _SharedFile(path)
                self._file.users.add(self)
        for setting in _SETTINGS:
            self.execute(f"PRAGMA {setting}")
        if self._file and self.execute("PRAGMA journal_mode").fetchone() == ("wal",):
            with no_fork:
                self._file.hold()

    def close(self) -> None:
        with no_fork:
            file, self._file = self._file, None
            if file is not None:
                file.leave(self)
            super().close()
            _open.pop(self, None)
            del file  # only now, since closing its descriptors drops the connection's own locks


class _SharedFile:
    """What this process holds of one file, until its last connection to it has closed.

    It takes SQLite's "in use" locks once more, as locks that belong to one open file description.
    """

    def __init__(self, path: Path) -> None:
        self.users = WeakSet[SqliteConnection]()
        self._path = path
        self._files: list[FileIO] = []
        self._is_held = False
        self._database = self._open("", "r+" if os.access(path, os.W_OK) else "r")
        with suppress(OSError):  # as when another process is using the file, and so has looked
            self._remove_foreign_wal()

    def __del__(self) -> None:
        for file in self._files:
            file.close()

    def hold(self) -> None:
        if not self._is_held:
            self._is_held, index = True, self._open("-shm", "r")
            with suppress(OSError):  # a file system may have no such locks
                _lock(self._database, fcntl.F_RDLCK, *_DATABASE_IN_USE)
                _lock(index, fcntl.F_RDLCK, *_INDEX_IN_USE)

    def leave(self, user: SqliteConnection) -> None:
        """Unlock before the last connection closes, so that SQLite can remove the WAL."""
        self.users.discard(user)
        if not self.users:
            self._is_held = False
            for file in self._files:
                with suppress(OSError):
                    _lock(file, fcntl.F_UNLCK, 0, 0)

    def is_behind_wal(self) -> bool:
        """Whether an older copy was put in the file's place, so that the WAL does not continue it.

        Every commit writes its number into page 1, which is therefore the WAL's first frame. A gap
        between that number and the file's gives the copy away. The WAL is read first, because the
        file's number can only grow meanwhile.
        """
        with suppress(FileNotFoundError), FileIO(f"{self._path}-wal") as wal:
            start = wal.read(_FIRST_PAGE_IN_WAL + 100)
            headers = (start[_FIRST_PAGE_IN_WAL:], os.pread(self._database.fileno(), 100, 0))
            in_wal, in_file = (int.from_bytes(header[_USER_VERSION]) for header in headers)
            return (
                headers[0].startswith(b"SQLite format 3\0")
                and 1 < (in_wal - in_file) % _COMMIT_NUMBERS < _COMMIT_NUMBERS // 2
                and _builds_on_file(wal, start)
                and os.pread(wal.fileno(), len(start), 0) == start
            )
        return False

    def void_wal(self) -> None:
        """For a file in use. Blanking the index's header makes every user read the WAL afresh."""
        os.truncate(f"{self._path}-wal", 0)
        self._open("-shm", "r+").write(bytes(_INDEX_HEADER_BYTES))

    def _remove_foreign_wal(self) -> None:
        _lock(self._database, fcntl.F_WRLCK, *_DATABASE_IN_USE)
        try:
            if self.is_behind_wal() or self._is_wal_in_use():
                for suffix in ("-wal", "-shm"):
                    Path(f"{self._path}{suffix}").unlink(missing_ok=True)
        finally:
            _lock(self._database, fcntl.F_UNLCK, *_DATABASE_IN_USE)

    def _is_wal_in_use(self) -> bool:
        """If the WAL is in use but the database is not, its users' file was moved away."""
        index = self._open("-shm", "r+")
        try:
            _lock(index, fcntl.F_WRLCK, *_INDEX_IN_USE)
        except BlockingIOError:
            return os.path.samestat(os.fstat(self._database.fileno()), self._path.stat())
        _lock(index, fcntl.F_UNLCK, *_INDEX_IN_USE)
        return False

    def _open(self, suffix: str, mode: str) -> FileIO:
        self._files.append(file := FileIO(f"{self._path}{suffix}", mode))
        return file


def _builds_on_file(wal: FileIO, start: bytes) -> bool:
    """Whether the WAL needs the file under it.

    It does not if one commit rewrites every page. SQLite's own restore does that, and brings the
    backup's commit number with it.
    """
    page_size, salt = _WAL_HEADER.unpack_from(start)
    frames = commits = 0
    for place in itertools.count(_WAL_HEADER.size, _FRAME_HEADER.size + page_size):
        header = os.pread(wal.fileno(), _FRAME_HEADER.size, place).ljust(_FRAME_HEADER.size, b"\0")
        _, pages_after_commit, its_salt = _FRAME_HEADER.unpack(header)
        if its_salt != salt:
            break
        frames += 1
        if pages_after_commit:
            if frames >= pages_after_commit - 1:  # one page of a large file is never written
                return False
            frames, commits = 0, commits + 1
    return commits > 0


def number_commit(session: Session) -> None:
    number = (session.value("PRAGMA user_version") + 1) % _COMMIT_NUMBERS
    session.command(f"PRAGMA user_version = {number}")


def shared_file(path: Path, inode: int) -> _SharedFile | None:
    """None unless this process has a connection to it."""
    return _shared.get((path, inode))


def _lock(file: FileIO, kind: int, start: int, length: int) -> None:
    """F_OFD_SETLK, with each system's `struct flock`. Python names it only for Linux."""
    if sys.platform == "darwin":
        fcntl.fcntl(file, 90, struct.pack("qqihh", start, length, 0, kind, os.SEEK_SET))
    else:
        fcntl.fcntl(file, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", kind, 0, start, length, 0))


_shared = WeakValueDictionary[tuple[Path, int], _SharedFile]()
_open = WeakKeyDictionary[SqliteConnection, Path]()
_inherited: dict[SqliteConnection, Path] = {}
"""Connections that were open at a fork. The child's SQLite wrongly thinks it has their locks."""


def after_fork_in_child() -> None:
    _inherited.update(_open)
    no_fork.release()
