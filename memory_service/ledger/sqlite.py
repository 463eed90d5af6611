"""One file, which threads and processes may share."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import portalocker
from sqlalchemy import URL, Connection, QueuePool, create_engine

from lessonledger.errors import UnavailableError

from .database import Database
from .sql import Session


class SqliteDatabase(Database):
    is_local = True

    def __init__(self, path: Path) -> None:
        # Resolved, so that every name for the file leads to the same lock.
        self._path = path.expanduser().resolve()
        self._lock_path = f"{self._path}-lock"
        engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            creator=self._connect,
            paramstyle="named",
            poolclass=QueuePool,
            max_overflow=-1,
            pool_size=16,
            # The connection that wrote last is the one whose page cache is still valid.
            pool_use_lifo=True,
            pool_reset_on_return=None,
        )
        super().__init__(engine)

    def reading(self) -> AbstractContextManager[Session]:
        return self._transaction("BEGIN")

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self._file_lock(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def _lock_name(self, project: str) -> str:
        return "file"

    @contextmanager
    def _writing(self, project: str) -> Iterator[Session]:
        with self._file_lock(), self._transaction("BEGIN IMMEDIATE") as session:
            yield session

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        """Keeps writes and their checkpoints apart across processes.

        SQLite up to 3.51.2 can corrupt its WAL when they overlap. The lock also makes writers
        queue in the kernel, where SQLite's own lock would make them poll.
        """
        try:
            file = open(self._lock_path, "ab", buffering=0)  # noqa: PTH123, SIM115
        except OSError as error:
            raise UnavailableError(f"Cannot write beside {self._path}: {error.strerror}") from error
        with file:
            portalocker.lock(file, portalocker.LOCK_EX)
            try:
                yield
            finally:
                portalocker.unlock(file)

    def _connect(self) -> sqlite3.Connection:
        connection = sqlite3.connect(
            self._path, isolation_level=None, check_same_thread=False, timeout=60
        )
        for setting in ("synchronous = FULL", "fullfsync = ON", "secure_delete = ON"):
            connection.execute(f"PRAGMA {setting}")
        return connection
