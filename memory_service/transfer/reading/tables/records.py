"""Tables from JSON Lines and JSON arrays, flat or nested as `POST /trials` takes them."""

import json
import math
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import Any

import msgspec

from ..results import ReadError, quoted
from ..text import lines_of, tidy
from ..unknown import unknown_table
from . import columns
from .naming import Naming
from .table import Cell, Table

Record = tuple[str, Any]
"""A JSON value and its place in the file."""

_FENCE = re.compile(r"^```.*", re.MULTILINE)
CONDITION = "conditions:"
"""Begins the name of a column that the file itself calls a condition, even if it is "model"."""


def json_records(text: str) -> Iterator[Record]:
    """The values of a file that holds one JSON array, one other JSON value, or one on each line."""
    text = _FENCE.sub("", text)
    lines = enumerate(map(str.strip, lines_of(text)), 1)
    filled = ((number, line) for number, line in lines if line)
    opening = list(islice(filled, 2))
    if len(opening) > 1 and opening[0][1].startswith("{") and opening[0][1].endswith("}"):
        return ((f"line {n}", decode_json(line, n)) for n, line in chain(opening, filled))
    document = decode_json(text)
    if isinstance(document, list):
        return ((f"item {number}", value) for number, value in enumerate(document, 1))
    return iter([(f"line {opening[0][0]}", document)])


def _finite(text: str) -> float | str | None:
    """Python writes a missing number as NaN. Infinity stays text, to be refused as a number."""
    number = float(text)
    return None if math.isnan(number) else number if math.isfinite(number) else text


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def decode_json(text: str, first_line: int = 1) -> Any:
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


def field_names(records: Iterable[Record]) -> list[str]:
    objects = (record for _, record in records if isinstance(record, dict))
    return list(dict.fromkeys(name for record in objects for name, _ in _flat(record)))


def record_table(records: Iterable[Record], naming: Naming) -> Table:
    table = Table([], {})
    for row, (place, record) in enumerate(records):
        table.places.append(place)
        for name, cell in _cells(place, record).items():
            column = table.columns.setdefault(name, [])
            column += [""] * (row - len(column))
            column.append(cell)
    for column in table.columns.values():
        column += [""] * (len(table) - len(column))
    fields = [name for name in table.columns if not name.startswith(CONDITION)]
    names = dict(zip(fields, naming.names(fields), strict=True))
    table.columns = {names.get(name, name): cells for name, cells in table.columns.items()}
    naming.check(fields)
    if not naming.is_whole(table.columns):
        raise unknown_table(f"{table.places[0]}: the record", fields, table.columns)
    return table


def _cells(place: str, record: Any) -> dict[str, Cell]:
    if not isinstance(record, dict):
        raise ReadError(f"{place}: {quoted(record)} is not an object. Write one for each trial.")
    fields = {columns.column_name(tidy(name)): value for name, value in record.items()}
    if len(fields) < len(record):
        raise ReadError(f"{place}: two fields differ only in spelling. Rename or delete one.")
    conditions = fields.pop("conditions") if isinstance(fields.get("conditions"), dict) else {}
    return dict(_flat(fields)) | {CONDITION + name: cell for name, cell in _flat(conditions)}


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
