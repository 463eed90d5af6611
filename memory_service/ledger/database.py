"""Transactions, and the few things that SQLite and PostgreSQL do differently."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress

from sqlalchemy import Connection, Engine
from sqlalchemy.engine.interfaces import DBAPIConnection

from lessonledger.errors import UnavailableError
from lessonledger.threads import PerProcess

from .sql import Session

_DISK_FULL = "53100"


class Database(ABC):
    _session_type = Session

    def __init__(self, engine: Engine, most_idle: int = 16) -> None:
        self.engine = engine
        self._most_idle = most_idle
        driver = engine.dialect.loaded_dbapi
        # These mean a lost connection or a full disk, and not a fault of ours.
        self._outages: tuple[type[Exception], ...] = (
            driver.OperationalError,
            driver.InterfaceError,
        )
        self._idle = PerProcess(list[DBAPIConnection])

    @abstractmethod
    def reading(self) -> AbstractContextManager[Session]:
        """A snapshot that holds every acknowledged write."""

    @abstractmethod
    def writing(self, project: str) -> AbstractContextManager[Session]:
        """A transaction as the project's only writer. Its rows are durable once the block ends."""

    @abstractmethod
    def lock_name(self, project: str) -> str:
        """Writes with the same lock name take turns, and so may share a commit."""

    @abstractmethod
    def migrating(self) -> AbstractContextManager[Connection]:
        """A transaction for changing the schema, which only one process holds at a time."""

    def finish_upgrade(self) -> None:  # noqa: B027 - only SQLite may upgrade a scratch copy
        """Called after the upgrade. Later writes are users' data, and must not go to a copy."""

    @abstractmethod
    def scrub(self, tables: Sequence[str]) -> None:
        """Clear what was deleted from these tables out of the database's files, or raise."""

    def checkpoint(self) -> None:  # noqa: B027 - only SQLite has a file that people copy
        """Bring the main file up to date now."""

    def close(self) -> None:
        """Close the idle connections. The database can still be used; it opens new ones."""
        with suppress(IndexError):
            while True:
                self._idle.get().pop().close()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        try:
            connection, session = self._begin(begin)
            try:
                yield session
                session.commit()
            except BaseException:
                self._roll_back(connection)
                raise
            self._give_back(connection)
        except self._outages as error:
            raise self._unavailable(error) from error

    def _begin(self, begin: str) -> tuple[DBAPIConnection, Session]:
        """Reuses the latest idle connection, whose cache is warm. SQLAlchemy's pools are slower."""
        try:
            return self._begin_on(self._idle.get().pop(), begin)
        except IndexError:
            pass
        except self._outages:
            self.close()  # the server was restarted, so the other idle ones are dead too
        pooled = self.engine.raw_connection()
        pooled.detach()
        assert pooled.dbapi_connection is not None
        return self._begin_on(pooled.dbapi_connection, begin)

    def _begin_on(self, connection: DBAPIConnection, begin: str) -> tuple[DBAPIConnection, Session]:
        try:
            session = self._session_type(connection.cursor(), self.engine.dialect)
            session.command(begin)
        except BaseException:
            connection.close()
            raise
        return connection, session

    def _roll_back(self, connection: DBAPIConnection) -> None:
        """A connection that still works is kept: on a full disk, a new one might not open."""
        try:
            connection.rollback()
        except self._outages:
            connection.close()
        else:
            self._give_back(connection)

    def _give_back(self, connection: DBAPIConnection) -> None:
        if len(idle := self._idle.get()) < self._most_idle:
            idle.append(connection)
        else:
            connection.close()

    @contextmanager
    def explaining_failures(self) -> Iterator[None]:
        """Turn whatever the driver raises into an error for people."""
        try:
            yield
        except self.engine.dialect.loaded_dbapi.Error as error:
            raise self._unavailable(error) from error

    def _unavailable(self, error: Exception) -> UnavailableError:
        cause = str(error).partition("\n")[0]
        # SQLite says no more of a quota, and PostgreSQL leaves the reason to a later line.
        if cause == "disk I/O error" or getattr(error, "sqlstate", None) == _DISK_FULL:
            cause += "; the disk may be full"
        return UnavailableError(f"The database {self.engine.url.database} cannot be used: {cause}")
