"""Opening a database by path or URL, with its schema brought up to date."""

import os
import re
import threading
from pathlib import Path

from sqlalchemy import column, select, table
from sqlalchemy.exc import DBAPIError

from lessonledger.errors import InvalidInputError, UnavailableError

from .database import Database
from .sql import Statement

SCHEMA_REVISION = "0002"

_VERSION_TABLE = "lessonledger_version"
_REVISION = Statement(select(column("version_num")).select_from(table(_VERSION_TABLE)))
# libpq's `host=… password=…` and its like, or a URL with a part missing or something before it.
_CONNECTION_STRING = re.compile(
    r"(?:^|[\s;'\"])(?:host(?:addr)?|server|data source|port|dbname|database(?:_url)?|service"
    r"|user(?:name| id)?|uid)\s*=|(?:password|pwd)\s*=|\bpostgres(?:ql)?(?:\+\w+)?:"
    r"|^[^/\\:]+:[^/\\].*@|^[^/\\]+@[^/\\]+:\d+",
    re.IGNORECASE,
)
# Alembic keeps the migration in progress in module globals.
_one_migration_at_a_time = threading.Lock()


def open_database(location: str | os.PathLike[str], *, create: bool = True) -> Database:
    database = _choose(os.fspath(location), create)
    with database.explaining_failures():
        if _revision(database) != SCHEMA_REVISION:
            _migrate(database)
    return database


def check_revision(database: Database) -> None:
    """Raise unless the database answers, and no newer release has migrated it meanwhile."""
    with database.reading() as session:
        ((found,),) = session.rows(_REVISION)
    if found != SCHEMA_REVISION:
        raise UnavailableError(_too_new(found))


def _too_new(found: str) -> str:
    return (
        f"The database has format {found}, and this version of Lesson Ledger knows "
        f"only up to {SCHEMA_REVISION}. Upgrade Lesson Ledger."
    )


def _choose(location: str, create: bool) -> Database:
    scheme, is_url, rest = location.strip().partition("://")
    if is_url and scheme.partition("+")[0].lower() in ("postgres", "postgresql"):
        from .postgres import PostgresDatabase

        return PostgresDatabase(location.strip())
    path = rest.removeprefix("/") if is_url and scheme == "sqlite" else location
    exists = os.path.exists(os.path.expanduser(path))  # noqa: PTH110, PTH111 - these never raise
    if not exists and ("://" in path or _CONNECTION_STRING.search(path)):
        # It is not quoted, since it may hold a password.
        found = f"{scheme}://" if is_url and scheme.isalnum() else "a connection string"
        raise InvalidInputError(
            "A database is a file or a URL such as postgresql://USER:PASSWORD@HOST:PORT/NAME, "
            f"not {found}"
        )
    if path in ("", ":memory:"):
        raise InvalidInputError("A database needs a file, so that what it acknowledges is kept")
    if not create and not exists:
        raise InvalidInputError(f"There is no database at {path}")
    from .sqlite import SqliteDatabase

    return SqliteDatabase(Path(path))


def _revision(database: Database) -> str | None:
    """Read without Alembic, whose import takes longer than answering a question."""
    try:
        with database.reading() as session:
            row = session.first(_REVISION)
    except (UnavailableError, database.engine.dialect.loaded_dbapi.ProgrammingError):
        return None  # a new database; any other fault comes up again in the migration
    return None if row is None else str(row[0])


def _migrate(database: Database) -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"version_table": _VERSION_TABLE})
    config.set_main_option("script_location", str(_migrations()).replace("%", "%%"))
    try:
        with _one_migration_at_a_time, database.migrating() as connection:
            if (found := _revision(database) or "") > SCHEMA_REVISION:
                raise InvalidInputError(_too_new(found))
            config.attributes["connection"] = connection
            command.upgrade(config, "head")
    except DBAPIError as error:
        raise error.orig or error from None


def _migrations() -> Path:
    package = Path(__file__).parent.parent
    installed = package / "_migrations"
    return installed if installed.is_dir() else package.parent / "migrations"
