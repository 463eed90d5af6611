"""From what a file says to a request, and from the service's refusals back to rows and columns."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import msgspec

from lessonledger.errors import InvalidInputError, LedgerError, TooLargeError
from lessonledger.wire.common import MAX_BODY_BYTES
from lessonledger.wire.transfers import Import, Imported
from memory_service.service import Project
from memory_service.service.transfers.imports import Progress, import_items
from memory_service.transfer import columns
from memory_service.transfer.items import Reading

_POSITION = re.compile(r" - at `\$\.(?:trials|lessons)\[(\d+)\]\.?([^`]*)`\Z")
_FIELD = re.compile(r"`(\w+)`")
_FLAGS = ("lesson", "model", "metric", "goal", "agent")


def import_into(
    project: Project, reading: Reading, *, dry_run: bool, progress: Progress = lambda _: None
) -> Imported:
    """Straight into a store, where a request may be of any size."""
    with _by_place(reading):
        try:
            request = msgspec.convert(_fields(reading, dry_run), Import)
        except msgspec.ValidationError as error:
            raise InvalidInputError(str(error)) from None
        return import_items(project, request, progress)


def import_through(send: Callable[..., Imported], reading: Reading, *, dry_run: bool) -> Imported:
    """By a client's `import_items`, as one request, since several could not be all or nothing."""
    try:
        with _by_place(reading):
            return send(**_fields(reading, dry_run))
    except TooLargeError:
        raise TooLargeError(
            f"These {len(reading.items):,} {reading.kind} do not fit in one request to a server "
            f"({MAX_BODY_BYTES // 10**6} MB), and an import is all or nothing. Import with --db, "
            "which is safe while the server runs, or split the file."
        ) from None


def _fields(reading: Reading, dry_run: bool) -> dict[str, Any]:
    return {
        reading.kind: [item.body for item in reading.items],
        "tasks": {item.body["key"]: item.tasks for item in reading.items if item.tasks},
        "dry_run": dry_run,
    }


@contextmanager
def _by_place(reading: Reading) -> Iterator[None]:
    try:
        yield
    except LedgerError as error:
        if (position := _POSITION.search(error.detail)) is None:
            raise
        problem = error.detail[: position.start()]
        place = reading.items[int(position[1])].place
        named = _FIELD.match(problem)
        field = position[2].replace(".", "_") or (named[1] if named else "")
        column = "lesson" if field == "text" else field.removeprefix("paired_")
        if reading.kind == "trials" and column in columns.DETAILS | columns.MEASUREMENTS:
            place += f", column {column}" + (f" (or --{column})" if column in _FLAGS else "")
        raise type(error)(f"{place}: {problem}.") from None
