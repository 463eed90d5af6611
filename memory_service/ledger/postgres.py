"""A PostgreSQL database, which any number of servers may share."""

import hashlib
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from typing import Any

import psycopg
from sqlalchemy import Connection, NullPool, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from lessonledger.errors import AccessError, InvalidInputError, UnavailableError
from lessonledger.threads import PerProcess

from .database import Database
from .sql import Row, Session, Statement

_MIGRATION_LOCK = ""  # no project has this name
_LIMIT = "connection_limit"
_DEFAULT_LIMIT = "16"
_WAIT_SECONDS = 30
# Each end gives up on a peer that has vanished in half a minute, not in the system's two hours.
# Otherwise a replica whose machine lost power would keep its project's lock for as long.
_KEEP_ALIVE = {"keepalives_idle": 15, "keepalives_interval": 5, "keepalives_count": 3}
_CONNECTION_DEFAULTS = {
    **_KEEP_ALIVE,
    "connect_timeout": 10,
    "tcp_user_timeout": 30_000,
    "client_encoding": "utf8",
    # A standby would answer without the latest writes.
    "target_session_attrs": "read-write",
}
_HOLD_ANY_TEXT = ("UTF8", "SQL_ASCII")
_ROWS_WORTH_A_COPY = 200
_MAY_NOT_WRITE = (psycopg.errors.InsufficientPrivilege, psycopg.errors.ReadOnlySqlTransaction)
_HAS_OLDER_SNAPSHOT = """
    SELECT pg_snapshot_xmin(pg_current_snapshot()) < %(now)s::xid8 OR EXISTS (
        SELECT FROM (
            SELECT backend_xmin FROM pg_stat_activity
            WHERE usesysid IS NOT NULL AND coalesce(datname = current_database(), true)
            UNION ALL SELECT xmin FROM pg_replication_slots
        ) AS held (oldest) WHERE age(oldest) > age(%(now)s::xid8::xid)
    )"""
_SAMPLED_COLUMNS = """
    SELECT quote_ident(attname), format_type(atttypid, atttypmod)
    FROM pg_attribute JOIN pg_stats USING (attname)
    WHERE attrelid = %(table)s::text::regclass AND tablename = %(table)s::text
      AND schemaname = current_schema() AND format_type(atttypid, NULL) IN ('text', 'bytea')"""


class _PostgresSession(Session):
    """Every statement is a round trip here, so it makes as few as it can."""

    _cursor: Any

    def commit(self) -> None:
        if not 0 < sum(map(len, self._pending.values())) < _ROWS_WORTH_A_COPY:
            return super().commit()
        with self._cursor.connection.pipeline():
            return super().commit()

    def _send(self, statement: Statement, rows: list[Row]) -> None:
        if len(rows) >= _ROWS_WORTH_A_COPY and (table := statement.appends_to) is not None:
            columns = ", ".join(table.columns.keys())
            with self._cursor.copy(f"COPY {table.name} ({columns}) FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
        elif len(rows) == 1:
            self._cursor.execute(statement.compiled(self._dialect).sql, rows[0])
        else:
            super()._send(statement, rows)


class PostgresDatabase(Database):
    _session_type = _PostgresSession

    def __init__(self, url: str) -> None:
        try:
            address = make_url(url).set(drivername="postgresql+psycopg")
        except (ValueError, ArgumentError):  # the cause would quote the URL, password and all
            raise InvalidInputError(
                "Write the database as postgresql://USER:PASSWORD@HOST:PORT/NAME, or with several "
                "hosts as postgresql://USER:PASSWORD@/NAME?host=ONE:PORT&host=TWO:PORT"
            ) from None
        limit = str(address.query.get(_LIMIT, _DEFAULT_LIMIT))
        if not (limit.isdecimal() and int(limit) > 0):
            raise InvalidInputError(f"`{_LIMIT}` must be a whole number above 0, not {limit!r}")
        self._limit = int(limit)
        self._permits = PerProcess(lambda: threading.Semaphore(self._limit))
        engine = create_engine(
            address.difference_update_query([_LIMIT]),
            # Transactions are begun by hand, each with the isolation that it needs.
            isolation_level="AUTOCOMMIT",
            paramstyle="format",
            connect_args={k: v for k, v in _CONNECTION_DEFAULTS.items() if k not in address.query},
            poolclass=NullPool,
        )
        event.listen(engine, "connect", _configure)
        super().__init__(engine, self._limit)
        self._outages += _MAY_NOT_WRITE

    def reading(self) -> AbstractContextManager[Session]:
        return self._transaction("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    def writing(self, project: str) -> AbstractContextManager[Session]:
        return self._transaction(_begin_locked(project))

    def lock_name(self, project: str) -> str:
        return project

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql(_begin_locked(_MIGRATION_LOCK))
            yield connection
            connection.commit()

    def scrub(self, tables: Sequence[str]) -> None:
        """Old copies stay in the server's own WAL until it is recycled."""
        with self.explaining_failures(), closing(self.engine.raw_connection()) as connection:
            cursor: Any = connection.cursor()
            _outlast_older_snapshots(cursor)
            for table in tables:
                _rewrite(cursor, table)
                _renew_statistics(cursor, table)
            _outlast_older_snapshots(cursor)
            _rewrite(cursor, "pg_catalog.pg_statistic")

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Session]:
        permits = self._permits.get()
        if not permits.acquire(timeout=_WAIT_SECONDS):
            raise UnavailableError(
                f"All {self._limit} connections to the database stayed busy for {_WAIT_SECONDS} "
                f"seconds. `?{_LIMIT}=N` in its URL allows more"
            )
        try:
            with super()._transaction(begin) as session:
                yield session
        finally:
            permits.release()


def _begin_locked(name: str) -> str:
    """One writer a project, so that `seq` commits in order, which a sequence would not.

    READ COMMITTED, so that what follows the lock sees what the last holder wrote.
    """
    lock = int.from_bytes(hashlib.blake2b(name.encode(), digest_size=7).digest())
    return f"BEGIN ISOLATION LEVEL READ COMMITTED; SELECT pg_advisory_xact_lock({lock})"


def _outlast_older_snapshots(cursor: Any) -> None:
    """A rewrite keeps every old row that some transaction could still see."""
    [(now,)] = cursor.execute("SELECT pg_current_xact_id()::text")
    deadline = time.monotonic() + _WAIT_SECONDS
    while cursor.execute(_HAS_OLDER_SNAPSHOT, {"now": now}).fetchone()[0]:
        if time.monotonic() > deadline:
            raise UnavailableError(
                "A long transaction, a dump or a standby keeps the old text in PostgreSQL's "
                "files. Run this again when it has ended"
            )
        time.sleep(0.05)


def _rewrite(cursor: Any, table: str) -> None:
    """PostgreSQL only warns of a table that the role may not vacuum, so look at its file."""
    which_file = f"SELECT pg_relation_filenode('{table}')"
    before = cursor.execute(which_file).fetchone()
    cursor.execute(f"VACUUM FULL {table}")
    if cursor.execute(which_file).fetchone() == before:
        raise AccessError(
            f"The old text is still in PostgreSQL's files, because this role may not rewrite "
            f"{table}. Run this again as the owner of the database"
        )


def _renew_statistics(cursor: Any, table: str) -> None:
    """They hold samples of the rows. ANALYZE leaves them as they are if no row is left."""
    cursor.execute(f"ANALYZE {table}")
    if cursor.execute(f"SELECT 1 FROM {table} LIMIT 1").fetchone() is None:
        for column, kind in cursor.execute(_SAMPLED_COLUMNS, {"table": table}).fetchall():
            cursor.execute(f"ALTER TABLE {table} ALTER {column} TYPE {kind}")  # drops them


def _configure(connection: Any, _record: object) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) not in _HOLD_ANY_TEXT:
        connection.close()
        raise InvalidInputError(
            f"The database's encoding, {encoding}, cannot hold every lesson. Create one with UTF8"
        )
    # Every query here has an index made for it, and plans cached while a table was still small
    # would otherwise go on scanning it.
    connection.execute("SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off")
    connection.execute("; ".join(f"SET tcp_{name} = {n}" for name, n in _KEEP_ALIVE.items()))
    # An acknowledged write must be durable even where the server's default says otherwise.
    if connection.execute("SHOW synchronous_commit").fetchone()[0] == "off":
        connection.execute("SET synchronous_commit = on")
    connection.commit()
