"""The file of tasks: JSON lines or a JSON array, a table with a `task` column, or plain lines."""

import csv
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

from lessonledger import InvalidInputError
from lessonledger.audits.tasks import Task, read_tasks
from memory_service.transfer.reading import ReadError
from memory_service.transfer.reading.tables.records import json_records
from memory_service.transfer.reading.text import lines_of, read_text, tidy

from ..running.child import LONGEST_TEXT

_TITLE_ROWS = 20


def read_task_file(path: Path) -> list[Task]:
    """Each task is given as a mapping, whatever the file's form."""
    try:
        text = read_text(path)
        tasks = read_tasks(list(_rows(text, path.suffix.lower())) if text.strip() else [])
        for task in tasks:
            _check(task)
    except (ReadError, InvalidInputError, csv.Error) as error:
        raise InvalidInputError(f"{path}: {error}") from None
    return tasks


def _rows(text: str, suffix: str) -> Iterator[Any]:
    if suffix in (".csv", ".tsv"):
        return _table_rows(text)
    if suffix == ".txt":
        return ({"task": line.strip()} for line in lines_of(text) if line.strip())
    values = (value for _, value in json_records(text))
    return (value if isinstance(value, dict) else {"task": value} for value in values)


def _table_rows(text: str) -> Iterator[dict[str, str]]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    for separator in ",;\t":
        lines = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True, strict=True)
        headers = ([tidy(name).lower() for name in cells] for cells in islice(lines, _TITLE_ROWS))
        with suppress(csv.Error):  # quotes pair up only under the right separator
            if names := next((each for each in headers if "task" in each), None):
                break
    else:
        raise ReadError("No row at its top names a `task` column")
    for cells in (list(map(str.strip, each)) for each in lines):
        if any(cells[len(names) :]):
            raise ReadError(f"line {lines.line_num} has more cells than the header. Quote its text")
        if any(cells):
            yield {name: cell for name, cell in zip(names, cells, strict=False) if cell}


def _check(task: Task) -> None:
    for field in ("task", "check", "ref"):
        value = task.given.get(field)
        if value is not None and not (isinstance(value, str) and value.strip()):
            raise ReadError(f"The `{field}` of task {task.id} must be some text, not {value!r:.60}")
        if value and len(value.encode()) > LONGEST_TEXT:
            raise ReadError(
                f"The `{field}` of task {task.id} is over {LONGEST_TEXT:,} bytes, which is all "
                "that a variable holds. Put the rest in another field"
            )
        if "\0" in f"{value}{task.id}":
            raise ReadError(f"Task {task.id!r} holds a NUL character. Remove it")
