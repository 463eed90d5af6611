"""Views are never migrated. Those of another release are dropped, and made again from the log."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

import msgspec
from sqlalchemy import Connection, MetaData, Table, select, update

from lessonledger.errors import InvalidInputError
from memory_service.ledger.database import Database
from memory_service.ledger.log import Log, project_names
from memory_service.ledger.sql import Statement, matching

from . import tables
from .project import rebuild
from .tables import VERSION, summaries, view_version

ShowProgress = Callable[[Log], AbstractContextManager[Callable[[int], object]]]
"""Takes a log that is about to be replayed, and gives a function to call with each batch's size."""

_FILLED = Statement(select(view_version.c.filled))
_MARK_FILLED = Statement(update(view_version).values(filled=VERSION))
_HAS_VIEWS = Statement(select(summaries.c.project).where(*matching(summaries, "project")))


def bring_up_to_date(database: Database, show_progress: ShowProgress) -> None:
    """Safe to run in many processes at once, and to kill: each project is one transaction."""
    with database.reading() as session:
        if session.first(_FILLED) == (VERSION,):
            return
    with database.explaining_failures(), database.migrating() as connection:
        _lay_out(connection)
    with database.reading() as session:
        names = project_names(session)
    for name in names:
        # A damaged log must not lock its owner out of the other projects, or out of `verify`.
        with suppress(LookupError, msgspec.DecodeError), database.writing(name) as session:
            if session.first(_HAS_VIEWS, project=name) is None:
                with show_progress(log := Log(session, name)) as progress:
                    rebuild(log, progress)
    with database.writing("") as session:
        session.execute(_MARK_FILLED)


def _lay_out(connection: Connection) -> None:
    found = connection.execute(select(view_version)).one()
    if found.laid_out > VERSION:
        raise InvalidInputError(tables.TOO_NEW)
    if found.laid_out == VERSION:
        return
    for name in found.tables.split():
        Table(name, MetaData()).drop(connection)
    for metadata in (tables.metadata, tables.caches):
        for index in (index for table in metadata.sorted_tables for index in table.indexes):
            if column := index.info.get("only where present"):
                assert index.table is not None
                where = index.table.c[column].is_not(None)
                index.dialect_options[connection.dialect.name]["where"] = where
        metadata.create_all(connection)
    names = " ".join(tables.metadata.tables)
    connection.execute(update(view_version).values(laid_out=VERSION, tables=names))
