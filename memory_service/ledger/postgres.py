"""A PostgreSQL database, which any number of servers may share."""

import hashlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

from sqlalchemy import Connection, NullPool, create_engine, event, make_url

from .database import Database
from .sql import Session

_MIGRATION_LOCK = ""  # no project has this name


class PostgresDatabase(Database):
    def __init__(self, url: str) -> None:
        engine = create_engine(
            make_url(url).set(drivername="postgresql+psycopg"),
            # Transactions are begun by hand, each with the isolation that it needs.
            isolation_level="AUTOCOMMIT",
            paramstyle="format",
            connect_args={"connect_timeout": 10},
            poolclass=NullPool,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine)

    def reading(self) -> AbstractContextManager[Session]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql(_begin_locked(_MIGRATION_LOCK))
            yield connection
            connection.commit()

    def scrub(self) -> None:
        """Old copies stay in the server's own WAL until it is recycled."""
        with self.explaining_failures(), closing(self.engine.raw_connection()) as connection:
            connection.cursor().execute("VACUUM FULL texts, lessons, failures, vectors")

    def _lock_name(self, project: str) -> str:
        return project

    def _writing(self, project: str) -> AbstractContextManager[Session]:
        return self._transaction(_begin_locked(project))


def _begin_locked(name: str) -> str:
    """One writer a project, so that `seq` commits in order, which a sequence would not.

    READ COMMITTED, so that what follows the lock sees what the last holder wrote.
    """
    lock = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest())
    return f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({lock})"


def _configure(connection: Any, _record: object) -> None:
    # Every query here has an index made for it, and plans cached while a table was still small
    # would otherwise go on scanning it.
    connection.execute("SET enable_seqscan = off; SET jit = off")
    # An acknowledged write must be durable even where the server's default says otherwise.
    if connection.execute("SHOW synchronous_commit").fetchone()[0] == "off":
        connection.execute("SET synchronous_commit = on")
    connection.commit()
