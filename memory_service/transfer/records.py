"""Tables from JSON Lines and JSON arrays, flat or nested as `POST /trials` takes them."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from memory_service.transfer import columns
from memory_service.transfer.items import ReadError, quoted
from memory_service.transfer.table import Cell, Row, Table
from memory_service.transfer.text import tidy

Record = tuple[str, Any]
"""A JSON value and its place in the file."""


def json_records(text: str) -> list[Record]:
    """The values of a file that holds one JSON array, one other JSON value, or one on each line."""
    lines = [
        (f"line {number}", line)
        for number, line in enumerate(text.split("\n"), 1)
        if line.strip() and not line.startswith("```")
    ]
    first = lines[0][1].strip() if lines else ""
    if len(lines) > 1 and first.startswith("{") and first.endswith("}"):
        return [(place, _decode(line, place)) for place, line in lines]
    document = _decode("\n".join(line for _, line in lines), "The file")
    if isinstance(document, list):
        return [(f"item {number}", value) for number, value in enumerate(document, 1)]
    return [(lines[0][0], document)]


def _decode(text: str, place: str) -> Any:
    try:
        return msgspec.json.decode(text)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ReadError(
            f"{place} is not valid JSON ({error}). JSON has no comments, trailing commas or NaN."
        ) from None


def record_table(records: Iterable[Record]) -> Table:
    rows = [_row(place, record) for place, record in records]
    names = list(dict.fromkeys(name for row in rows for name in row.cells))
    if rows and not columns.layouts_in(names):
        missing = ", ".join(columns.missing_columns(names))
        raise ReadError(f"{rows[0].place}: the record lacks {missing}. {columns.EXPECTED}")
    return Table(names, rows)


def _row(place: str, record: Any) -> Row:
    if not isinstance(record, dict):
        raise ReadError(f"{place}: {quoted(record)} is not an object. Write one for each trial.")
    fields = {columns.column_name(tidy(name)): value for name, value in record.items()}
    if len(fields) < len(record):
        raise ReadError(f"{place}: two fields differ only in spelling. Rename or delete one.")
    conditions = fields.pop("conditions") if isinstance(fields.get("conditions"), dict) else {}
    return Row(place, dict(_flat(fields)), dict(_flat(conditions)))


def _flat(fields: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Cell]]:
    for name, value in fields.items():
        path = prefix + name
        if isinstance(value, dict):
            yield from _flat(value, f"{path}.")
            continue
        if isinstance(value, list):
            value = msgspec.json.encode(value).decode()
        cell = tidy(value) if isinstance(value, str) else value
        if cell not in (None, ""):
            yield columns.column_name(path), cell
