"""The cells that say where a trial happened, typed alike whichever program saved them."""

import math
import re
import unicodedata
from contextlib import suppress

from lessonledger.wire.common import LessonText, ShortName
from memory_service.transfer.dates import Dates, is_written_date, iso
from memory_service.transfer.items import Body, ReadError, quoted
from memory_service.transfer.table import Cell, Table
from memory_service.transfer.text import fitting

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


def with_conditions(body: Body, conditions: dict[str, Cell], place: str) -> Body:
    if len(conditions) > MAX_CONDITIONS:
        raise ReadError(
            f"{place}: {len(conditions)} columns would become conditions, and a trial may have "
            f"{MAX_CONDITIONS}. Delete the columns that you do not need."
        )
    for name, value in conditions.items():
        subject = name
        try:
            fitting(name, ShortName)
            fitting(subject := str(value), LessonText)
        except ValueError as problem:
            raise ReadError(f"{place}, column {name[:60]}: {quoted(subject)} {problem}.") from None
    return body | {"conditions": conditions} if conditions else body


def as_resaved(value: Cell) -> Cell:
    """What is left of a condition after a spreadsheet has turned 007 into 7 and 0.70 into 0.7."""
    if isinstance(value, str) and not value[:1].isalpha():
        with suppress(ValueError):
            if math.isfinite(number := float(value.replace(",", "."))) and len(value) < 16:
                return condition_value(number)
    return value


def respell_dates(table: Table, name: str) -> None:
    """Rewrite the dates of a column as ISO 8601, since spreadsheets change them on saving."""
    cells = dict.fromkeys(table.column(name))
    named_as_date = bool(_NAMED_AS_DATE.fullmatch(name))
    dates = Dates(cells)
    respelt: dict[Cell, Cell] = {}
    unclear = []
    for cell in cells:
        written = is_written_date(cell)
        if written or named_as_date:
            try:
                respelt[cell] = iso(dates.moment(cell)).removesuffix("T00:00:00Z")
            except ValueError as problem:
                unclear += [f"{quoted(cell)} {problem}"] * written
    if unclear:
        table.warnings.append(f"Column {name}: {unclear[0]}. It was kept as written.")
    for row in table.rows if respelt else ():
        if name in row.cells:
            row.cells[name] = respelt.get(row.cells[name], row.cells[name])
