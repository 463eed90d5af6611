"""From an export back to a store."""

from collections.abc import Iterable, Iterator, Sequence

import msgspec

from lessonledger.errors import ConflictError, InvalidInputError
from lessonledger.wire.common import checked_project
from lessonledger.wire.transfers import ChainEnd
from memory_service.ledger import chain
from memory_service.ledger.chain import Record
from memory_service.ledger.database import Database
from memory_service.ledger.log import Log, project_names
from memory_service.service import tokens
from memory_service.views.project import rebuild

from ..progress import Progress
from .log_file import LogReader, head_of

_FLUSH_EVERY = 2_000


def restore(
    database: Database,
    reader: LogReader,
    projects: Sequence[str],
    progress: Progress = lambda _: None,
) -> None:
    """Fill these projects in one transaction. The whole file is checked, whichever are chosen."""
    # On PostgreSQL this locks one project. In the others, the primary key stops a rival writer.
    locked = min(projects, default="default")
    with database.explaining_failures(), database.writing(locked) as session:
        if taken := sorted(set(projects).intersection(project_names(session))):
            raise ConflictError(
                f"The store already has events in {', '.join(taken[:20])}. Restore into a new "
                "database, or choose another of the file's projects with --project."
            )
        logs = {name: Log(session, checked_project(name)) for name in projects}
        for end in reader.ends:
            _read_project(reader, end, logs.get(end.project), progress)
        reader.expect_end()
        for log in logs.values():
            log.save()
            _make_views(log)
        if any(end.needs_token for end in reader.ends):
            tokens.require_from_now_on(session, "The exported store needed tokens.")


def _read_project(reader: LogReader, end: ChainEnd, log: Log | None, progress: Progress) -> None:
    def kept(records: Iterable[Record]) -> Iterator[Record]:
        for record in records:
            yield record  # first, so that only what has passed the check is stored
            if log is not None:
                log.put(record)
                if record.seq % _FLUSH_EVERY == 0:
                    log.session.flush()
            progress(1)

    if problem := chain.check(kept(reader.records(end)), head_of(end))[1]:
        raise reader.error(f"in {end.project!r}, {problem}")


def _make_views(log: Log) -> None:
    try:
        rebuild(log)
    except msgspec.DecodeError as error:
        raise InvalidInputError(
            f"{log.project!r} has an event that this release cannot read ({error}). "
            "Upgrade Lesson Ledger."
        ) from None
