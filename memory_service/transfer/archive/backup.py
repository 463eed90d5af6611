"""A copy of a SQLite store, taken while it is in use."""

import stat
from pathlib import Path

from lessonledger.errors import InvalidInputError
from memory_service.ledger.database import Database
from memory_service.ledger.sqlite import SqliteDatabase

from .files import replacing


def back_up(database: Database, path: Path) -> None:
    """Copying the file itself would miss what is still in its write-ahead log."""
    if not isinstance(database, SqliteDatabase):
        raise InvalidInputError(
            "This copies SQLite files. Back up PostgreSQL with `pg_dump --format=custom`, or with "
            "`lessonledger export > FILE`, which restores into either database."
        )
    # SQLite would apply a leftover log of the same name to the copy.
    for taken in (path, Path(f"{path}-wal")):
        if taken.exists():
            raise InvalidInputError(f"{taken} exists, and a backup never overwrites. Name another.")
    with replacing(path) as draft:
        database.copy_to(draft)
        draft.chmod(stat.S_IMODE(database.path.stat().st_mode) | stat.S_IWUSR)
