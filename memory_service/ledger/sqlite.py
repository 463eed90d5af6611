"""One file, which threads and processes may share."""

import atexit
import os
import sqlite3
import tempfile
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast
from weakref import WeakSet

from sqlalchemy import URL, Connection, NullPool, create_engine
from sqlalchemy.engine.interfaces import DBAPIConnection

from lessonledger.errors import UnavailableError

from .database import Database
from .file_lock import FileLock
from .sql import Row, Session, Statement
from .sqlite_connection import (
    WAIT_SECONDS,
    SqliteConnection,
    after_fork_in_child,
    no_fork,
    number_commit,
    shared_file,
)

_READ = "BEGIN"
_CHECKPOINT_SECONDS = 0.4
_ROWS_A_STATEMENT = 50
_CANNOT_WRITE = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_IOERR", "SQLITE_FULL")


class _FileState(NamedTuple):
    inode: int = 0
    size: int = 0
    changed: int = 0

    @classmethod
    def of(cls, path: Path) -> "_FileState":
        try:
            found = path.stat()
        except OSError:
            return cls()
        return cls(found.st_ino, found.st_size, found.st_mtime_ns)


class _SqliteSession(Session):
    def _send(self, statement: Statement, rows: list[Row]) -> None:
        """Starting a statement costs about as much as inserting a row, so rows share one."""
        if len(rows) >= _ROWS_A_STATEMENT and statement.appends_to is not None:
            sql = statement.compiled(self._dialect).sql
            sql += f", {sql.partition(' VALUES ')[2]}" * (_ROWS_A_STATEMENT - 1)
            whole = len(rows) - len(rows) % _ROWS_A_STATEMENT
            for start in range(0, whole, _ROWS_A_STATEMENT):
                self._cursor.execute(sql, [*chain(*rows[start : start + _ROWS_A_STATEMENT])])
            rows = rows[whole:]
        super()._send(statement, rows)


class SqliteDatabase(Database):
    _session_type = _SqliteSession

    def __init__(self, path: Path) -> None:
        # Resolved, so that every name for the file leads to the same lock.
        self.path = path.expanduser().resolve()
        self._use(self.path)
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._is_read_only = False
        self._commits = 0
        self._checkpointer: threading.Thread | None = None
        """The checkpoint thread. It runs only while the WAL may hold a commit of ours."""
        engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            creator=self._connect,
            paramstyle="qmark",
            poolclass=NullPool,
        )
        super().__init__(engine)
        _databases.add(self)

    def _use(self, path: Path) -> None:
        self._path, self._wal = path, Path(f"{path}-wal")
        self._lock = FileLock(path)
        self._file = _FileState.of(path)

    def reading(self) -> AbstractContextManager[Session]:
        return self._transaction(_READ)

    @contextmanager
    def writing(self, project: str) -> Iterator[Session]:
        if self._is_read_only or self._is_protected():
            raise UnavailableError(f"The database {self.path} is read-only")
        with self._lock.held():
            with self._transaction("BEGIN IMMEDIATE") as session:
                yield session
                number_commit(session)
            self._checkpoint_soon()

    def lock_name(self, project: str) -> str:
        return "file"

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """A file that cannot be written to, such as an old backup, is upgraded in a copy."""
        if self._file.size and not all(
            os.access(p, os.W_OK) for p in (self._path, self._path.parent)
        ):
            self._scratch = tempfile.TemporaryDirectory(prefix="lessonledger-")
            self.copy_to(copy := Path(self._scratch.name, "copy.db").resolve())
            self.let_go()
            self._use(copy)
        with self._lock.held():
            with self.explaining_failures(), closing(self._connect("rwc")) as first:
                first.execute("PRAGMA journal_mode = WAL")
            with self.engine.connect() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
                connection.commit()

    def finish_upgrade(self) -> None:
        self._is_read_only = self._scratch is not None

    def copy_to(self, path: Path) -> None:
        """In one step, which reads one snapshot and holds up no writer."""
        with self.explaining_failures(), closing(sqlite3.connect(path)) as copy:
            connection, _ = self._begin(_READ)
            try:
                cast(SqliteConnection, connection).backup(copy)
            finally:
                self._roll_back(connection)

    def scrub(self, tables: Sequence[str]) -> None:
        with self.explaining_failures(), self._lock.held(), closing(self._connect()) as connection:
            # Rewrites every page, since moving rows between them leaves copies in their slack.
            connection.executescript("PRAGMA temp_store = FILE; VACUUM")
            is_empty = _checkpoint(connection, "TRUNCATE", WAIT_SECONDS)
        if not is_empty:
            raise UnavailableError(
                f"A long read keeps the old text in {self._wal}. Run this again when it ends"
            )

    def checkpoint(self) -> None:
        with suppress(sqlite3.Error), self._lock.held(), closing(self._connect()) as connection:
            _checkpoint(connection, "TRUNCATE", WAIT_SECONDS)

    def close(self) -> None:
        self._try_checkpoint("TRUNCATE")
        self._checkpointer = None
        self.let_go()

    def let_go(self) -> None:
        """Close every descriptor that no transaction is using."""
        super().close()
        self._lock.close()

    def _connect(self, mode: str = "rw") -> SqliteConnection:
        connection = SqliteConnection(self._path, f"mode={mode}")
        try:
            connection.share(self._path)
        except BaseException as error:
            connection.close()
            if isinstance(error, OSError):  # it was moved at that very moment
                raise self._unavailable(error) from error
            raise
        return connection

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        try:
            with super()._transaction(begin) as session:
                yield session
        except sqlite3.DatabaseError as error:
            if type(error) is not sqlite3.DatabaseError:
                raise
            raise self._unavailable(error) from error  # it is damaged, or half copied

    def _begin(self, begin: str) -> tuple[DBAPIConnection, Session]:
        self._notice_replacement(has_lock=begin != _READ)
        if begin == _READ and self._is_protected():
            return self._begin_on(self._as_it_lies(), begin)
        try:
            return super()._begin(begin)
        except sqlite3.OperationalError as error:
            if begin != _READ or not error.sqlite_errorname.startswith(_CANNOT_WRITE):
                raise
            # With no locks, a connection would take itself for the last, and might delete the WAL.
            if _FileState.of(self._wal).size and os.access(self._path.parent, os.W_OK):
                raise
        return self._begin_on(self._as_it_lies(), begin)

    def _is_protected(self) -> bool:
        """Whether the file is read-only and unused.

        If it were opened as usual, SQLite would leave read-only files beside it, which would stop
        later writers.
        """
        is_at_rest = not self._idle.get() and bool(self._file.size) and not self._wal.exists()
        return is_at_rest and not os.access(self._path, os.W_OK)

    def _as_it_lies(self) -> DBAPIConnection:
        """A connection for one read that creates no file, for a read-only folder or a full disk."""
        if _FileState.of(self._wal).size:
            connection = SqliteConnection(self._path, "mode=ro&vfs=unix-none")
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the index in memory
        else:
            connection = SqliteConnection(self._path, "mode=ro&immutable=1")
        return cast(DBAPIConnection, connection)

    def _give_back(self, connection: DBAPIConnection) -> None:
        if (inode := cast(SqliteConnection, connection).inode) == self._file.inode:
            super()._give_back(connection)
            return
        connection.close()
        if inode is None and _FileState.of(self._path) != self._file:
            raise UnavailableError(f"{self.path} changed while it was being read. Try again")

    def _notice_replacement(self, *, has_lock: bool) -> None:
        """Reconnect if the file was replaced, or reads would come from the old one."""
        before, now = self._file, _FileState.of(self._path)
        if now == before:
            return
        if now.inode != before.inode:
            with suppress(IndexError, sqlite3.Error), closing(self._idle.get().pop()) as old:
                # Into the file that was moved away. SQLite skips this when it closes such a file.
                _checkpoint(cast(SqliteConnection, old), "TRUNCATE")
        else:
            self._void_foreign_wal(has_lock=has_lock)
        self._file = now
        if now.inode != before.inode or not _FileState.of(self._wal).size:
            self.let_go()

    def _void_foreign_wal(self, *, has_lock: bool) -> None:
        """After a backup was copied over the file, a checkpoint would copy the old WAL into it."""
        with no_fork:
            file = shared_file(self._path, self._file.inode)
            if file and file.is_behind_wal():
                with nullcontext(True) if has_lock else self._lock.held_if_free() as is_free:
                    if not is_free:
                        raise UnavailableError(f"{self.path} is being replaced. Try again")
                    if file.is_behind_wal():  # unless another process came first
                        file.void_wal()
            del file  # its descriptors must not close outside the lock

    def _checkpoint_soon(self) -> None:
        """Checkpoint in the background, so that a plain copy of the file misses only new writes."""
        self._commits += 1
        if self._checkpointer is None or not self._checkpointer.is_alive():
            self._checkpointer = threading.Thread(target=self._follow_commits, daemon=True)
            with suppress(RuntimeError):  # the interpreter is shutting down, and will `close`
                self._checkpointer.start()

    def _follow_commits(self) -> None:
        while self._checkpointer is threading.current_thread():
            commits = self._commits
            time.sleep(_CHECKPOINT_SECONDS)
            # A WAL that has to grow is slower to flush, so it is emptied only in a lull.
            self._try_checkpoint("TRUNCATE" if commits == self._commits else "PASSIVE")

    def _try_checkpoint(self, mode: str) -> None:
        """Gives up if the lock is taken, since the writer that holds it will checkpoint later."""
        with no_fork, suppress(UnavailableError, sqlite3.Error):
            self._notice_replacement(has_lock=False)
            if self._checkpointer is None or not self._file.inode:
                self._checkpointer = None
                return
            with self._lock.held_if_free() as is_free:
                if is_free:
                    self._notice_replacement(has_lock=True)
                    with closing(self._connect()) as connection:
                        if _checkpoint(connection, mode) and mode == "TRUNCATE":
                            self._checkpointer = None
                    self._file = _FileState.of(self._path)._replace(inode=self._file.inode)


def _checkpoint(connection: SqliteConnection, mode: str, seconds: int = 0) -> bool:
    """Copy the WAL into the main file. False if a reader was in the way for so many seconds."""
    connection.execute(f"PRAGMA busy_timeout = {seconds * 1000}")
    (busy, _, _) = connection.execute(f"PRAGMA wal_checkpoint({mode})").fetchone()
    return not busy


_databases = WeakSet[SqliteDatabase]()


@atexit.register
def _close_all() -> None:
    for database in list(_databases):
        database.close()


def _before_fork() -> None:
    """A child that inherits a connection may not use that file, so the idle ones are closed."""
    no_fork.acquire()
    for database in list(_databases):
        database.let_go()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=no_fork.release, after_in_child=after_fork_in_child
    )
