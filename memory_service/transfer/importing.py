"""From what a file says to a request, and from the service's refusals back to rows and columns."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import msgspec

from lessonledger.errors import LedgerError, TooLargeError
from lessonledger.wire.common import MAX_BODY_BYTES
from lessonledger.wire.transfers import Import, Imported

from .progress import Progress
from .reading import Reading
from .reading.tables import columns

if TYPE_CHECKING:
    from memory_service.service import Project

_FLAGS = ("lesson", "model", "metric", "goal", "agent", "dataset")


def import_into(
    project: "Project", reading: Reading, *, dry_run: bool, progress: Progress = lambda _: None
) -> Imported:
    """Straight into a store, where a request may be of any size."""
    # Not at the top, so that an import through a server does not load the service.
    from memory_service.service.rule_files.syncing import list_rule_files
    from memory_service.service.transfers.imports import import_items

    with _by_place(reading):
        return import_items(
            project, _request(reading, dry_run, lambda: list_rule_files(project).items), progress
        )


def import_through(
    send: Callable[..., Imported],
    known_files: Callable[[], Iterable[str]],
    reading: Reading,
    *,
    dry_run: bool,
) -> Imported:
    """Import through a server. It is one request, because several could not be atomic."""
    try:
        with _by_place(reading):
            request = _request(reading, dry_run, known_files)
            return send(**msgspec.to_builtins(request))
    except TooLargeError:
        raise TooLargeError(
            f"These {len(reading.items):,} {reading.kind} do not fit in one request to a server "
            f"({MAX_BODY_BYTES // 10**6} MB), and an import is all or nothing. Import with --db, "
            "which is safe while the server runs, or split the file."
        ) from None


def import_upload(
    perform: Callable[[Import], Imported], reading: Reading, *, dry_run: bool
) -> Imported:
    """A file from another machine, on which the earlier files may well still exist."""
    with _by_place(reading):
        return perform(_request(reading, dry_run, tuple))


def _request(reading: Reading, dry_run: bool, known_files: Callable[[], Iterable[str]]) -> Import:
    if reading.files:
        missing = [path for path in known_files() if not os.path.exists(path)]  # noqa: PTH110
        return Import(files=reading.files, folder=reading.folder, missing=missing, dry_run=dry_run)
    items: dict[str, Any] = {reading.kind: reading.items}
    return Import(**items, tasks=reading.tasks, outdated=reading.outdated, dry_run=dry_run)


@contextmanager
def _by_place(reading: Reading) -> Iterator[None]:
    try:
        yield
    except LedgerError as error:
        if error.item is None:
            raise
        place = reading.places[error.item]
        for column in columns.DETAILS if reading.kind == "trials" else ():
            if error.cause.startswith(f"`{column}`"):
                place += f", column {column}" + (f" (or --{column})" if column in _FLAGS else "")
        raise type(error)(f"{place}: {error.cause}.") from None
