"""One file, which threads and processes may share."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path

from sqlalchemy import URL, Connection, NullPool, create_engine

from lessonledger.errors import UnavailableError

from .database import Database
from .file_lock import FileLock
from .forks import WatchedConnection
from .sql import Session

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


class SqliteDatabase(Database):
    def __init__(self, path: Path) -> None:
        # Resolved, so that every name for the file leads to the same lock.
        self._path = path.expanduser().resolve()
        self._lock = FileLock(self._path)
        engine = create_engine(
            URL.create("sqlite", database=str(self._path)),
            creator=self._connect,
            paramstyle="qmark",
            poolclass=NullPool,
        )
        super().__init__(engine)

    def reading(self) -> AbstractContextManager[Session]:
        return self._transaction("BEGIN")

    @contextmanager
    def writing(self, project: str, *, wait: bool = True) -> Iterator[Session]:
        """Unless it may `wait`, raises BusyError if another writer has the file."""
        with self._lock.held(wait=wait), self._transaction("BEGIN IMMEDIATE") as session:
            yield session

    def lock_name(self, project: str) -> str:
        return "file"

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self._lock.held(), self.engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA journal_mode = WAL")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection
            connection.commit()

    def scrub(self) -> None:
        with self.explaining_failures(), self._lock.held(), closing(self._connect()) as connection:
            # Rewrites every page, since moving rows between them leaves copies in their slack.
            connection.executescript("PRAGMA temp_store = FILE; VACUUM")
            (busy, _, _) = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        if busy:
            raise UnavailableError(
                f"A long read keeps the old text in {self._path}-wal. Run this again when it ends"
            )

    def close(self) -> None:
        super().close()
        self._lock.close()

    def _connect(self) -> sqlite3.Connection:
        connection = WatchedConnection(self._path)
        for setting in _SETTINGS:
            connection.execute(f"PRAGMA {setting}")
        return connection
