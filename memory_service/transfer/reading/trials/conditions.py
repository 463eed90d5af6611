"""The cells that say where a trial happened, typed alike whichever program saved them."""

import math
import re
import unicodedata
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

from lessonledger.wire.common import LessonText, ShortName

from ..results import quoted
from ..tables import columns
from ..tables.dates import Dates, is_written_date, iso
from ..tables.records import CONDITION
from ..tables.table import Cell, Table
from ..text import fitting, plain

MAX_CONDITIONS = 32

_WHOLE = re.compile(r"(0|-?[1-9][0-9]{0,14})(?:\.0+)?")
_DECIMAL = re.compile(r"-?[0-9]+[.,][0-9]+")
# With a sign, since 12e45 may as well be a commit.
_EXPONENT = re.compile(r"-?[0-9](?:\.[0-9]+)?[eE][+-][0-9]{1,2}")
_FULL_WIDTH = re.compile(r"[－-]?[０-９][０-９．，.,]*")
_TRUTH = {"true": True, "false": False}
_NAMED_AS_DATE = re.compile(r"created|updated|timestamp|(?:.*_)?date|.*_at")


def condition_value(cell: Cell, separator: str = "") -> Cell:
    """A number or a truth value where that loses nothing: 007 and 3.10 stay text."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e15:
        return int(cell)
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFKC", cell) if _FULL_WIDTH.fullmatch(cell) else cell
    if separator == ";" and text.count(",") == 1:
        text = text.replace(",", ".")
    if _EXPONENT.fullmatch(text):
        return condition_value(float(text))
    if whole := _WHOLE.fullmatch(text):
        return int(whole[1])
    if "." in text and _DECIMAL.fullmatch(text) and repr(float(text)) == text:
        return float(text)
    return _TRUTH.get(cell.casefold(), cell)


@lru_cache(4096, typed=True)
def folded(cell: Cell) -> str:
    """The name of a task or a variant, in the spelling under which its rows are grouped."""
    if isinstance(cell, str) and cell.isascii() and cell.isidentifier():
        return cell.casefold()
    text = unicodedata.normalize("NFKC", plain(str(cell))).replace("\0", "")
    return str(condition_value(" ".join(text.split()).removesuffix("."))).casefold()


def read_conditions(table: Table) -> dict[str, list[Any]]:
    """Every column that is neither a measurement nor a detail. An empty cell gives None."""
    taken = columns.DETAILS.union(*columns.layouts_in(table.columns))
    conditions: dict[str, list[Any]] = {}
    for column in sorted(table.columns.keys() - taken):
        dates = {} if column.startswith(CONDITION) else _respelt_dates(table, column)
        values = table.read(column, partial(_typed, dates, table.separator))
        name = column.removeprefix(CONDITION)
        if other := conditions.get(name):
            values = [a if b is None else b for a, b in zip(other, values, strict=True)]
        conditions[name] = values
    return dict(sorted(conditions.items()))


def _typed(dates: dict[Cell, str], separator: str, cell: Cell) -> Cell | None:
    return None if cell == "" else condition_value(dates.get(cell, cell), separator)


def check_conditions(
    table: Table, conditions: Mapping[str, list[Any]], rows: Sequence[int]
) -> None:
    """Note the problems of conditions that are to be stored. Each list runs beside `rows`."""
    for name, values in conditions.items():
        problems = {value: p for value in set(values) - {None} if (p := _problem(name, value))}
        for row, value in zip(rows, values, strict=True) if problems else ():
            if value in problems:
                where = f"{table.places[row]}, column {name[:60]}"
                table.problems.setdefault(row, f"{where}: {problems[value]}.")
    if len(conditions) > MAX_CONDITIONS:
        for row, *values in zip(rows, *conditions.values(), strict=True):
            if (count := len(values) - values.count(None)) > MAX_CONDITIONS:
                table.problems[row] = (
                    f"{table.places[row]}: {count} columns would become conditions, and a trial "
                    f"may have {MAX_CONDITIONS}. Delete the columns that you do not need."
                )


def _problem(name: str, value: Cell) -> str | None:
    for text, wire_type in ((name, ShortName), (str(value), LessonText)):
        try:
            fitting(text, wire_type)
        except ValueError as problem:
            return f"{quoted(text)} {problem}"
    return None if name else "a condition has no name. Give it one"


@lru_cache(4096, typed=True)
def as_resaved(value: Cell) -> Cell:
    """What is left of a condition after a spreadsheet has turned 007 into 7 and 0.70 into 0.7."""
    if isinstance(value, str) and not value[:1].isalpha():
        with suppress(ValueError):
            if math.isfinite(number := float(value.replace(",", "."))) and len(value) < 16:
                return condition_value(number)
    return value


def _respelt_dates(table: Table, name: str) -> dict[Cell, str]:
    """The dates of a column in ISO 8601, since spreadsheets change their spelling on saving."""
    cells = dict.fromkeys(table.columns[name])
    named_as_date = bool(_NAMED_AS_DATE.fullmatch(name))
    dates, respelt, unclear = Dates(cells), {}, []
    for cell in cells:
        written = is_written_date(cell)
        if written or named_as_date:
            try:
                respelt[cell] = iso(dates.moment(cell)).removesuffix("T00:00:00Z")
            except ValueError as problem:
                unclear += [f"{quoted(cell)} {problem}"] * written
    if unclear:
        table.warnings.append(f"Column {name}: {unclear[0]}. It was kept as written.")
    return respelt
