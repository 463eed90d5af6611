"""A copy of a SQLite store, taken while it is in use."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

from lessonledger.errors import InvalidInputError
from memory_service.ledger.database import Database

from .files import replacing


def back_up(database: Database, path: Path) -> None:
    """Copying the file itself would miss what is still in its write-ahead log."""
    # SQLite would apply a leftover log of the same name to the copy.
    for taken in (path, Path(f"{path}-wal")):
        if taken.exists():
            raise InvalidInputError(f"{taken} exists, and a backup never overwrites. Name another.")
    with (
        replacing(path) as draft,
        database.explaining_failures(),
        closing(database.engine.raw_connection()) as source,
        closing(sqlite3.connect(draft)) as copy,
    ):
        # In one step, which reads one snapshot and holds up no writer.
        source.backup(copy)
        shutil.copymode(str(database.engine.url.database), draft)
