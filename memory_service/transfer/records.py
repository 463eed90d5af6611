"""Tables from JSON Lines and JSON arrays, flat or nested as `POST /trials` takes them."""

import json
import math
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
    lines = ["" if line.startswith("```") else line for line in text.split("\n")]
    filled = [(number, line.strip()) for number, line in enumerate(lines, 1) if line.strip()]
    if len(filled) > 1 and filled[0][1].startswith("{") and filled[0][1].endswith("}"):
        return [(f"line {number}", _decode(line, number)) for number, line in filled]
    document = _decode("\n".join(lines), 1)
    if isinstance(document, list):
        return [(f"item {number}", value) for number, value in enumerate(document, 1)]
    return [(f"line {filled[0][0]}", document)]


def _finite(text: str) -> float | str | None:
    """Python writes a missing number as NaN. Infinity stays text, to be refused as a number."""
    number = float(text)
    return None if math.isnan(number) else number if math.isfinite(number) else text


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def _decode(text: str, first_line: int) -> Any:
    try:
        value = _DECODER.decode(text)
        msgspec.json.encode(value)  # Refuses half of a surrogate pair, which cannot be stored.
    except json.JSONDecodeError as error:
        raise ReadError(
            f"line {first_line + error.lineno - 1}, character {error.colno}: not valid JSON "
            f"({error.msg}). Check for a comment, a trailing comma or a line that was cut short."
        ) from None
    except (ValueError, RecursionError) as error:
        raise ReadError(f"line {first_line}: this JSON cannot be read ({error}).") from None
    return value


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
