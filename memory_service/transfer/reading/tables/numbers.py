"""Numbers as spreadsheets in any country write them."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from itertools import filterfalse

from lessonledger.wire.trials import MAX_ARM

from . import columns
from .table import Cell, Table

MAX_MAGNITUDE = 1e18

_GROUPING = {".": ",", ",": "."}
_PLAINLY = str.maketrans(",", ".", " '’")
# India groups digits as 12,34,567.
_LAKHS = {".": r"|[1-9]\d?(?:,\d\d)+,\d{3}", ",": ""}
_PATTERNS = {
    mark: re.compile(
        rf"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+{_LAKHS[mark]}|(?=[{mark}]\d))"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in _GROUPING.items()
}


def _value(text: str, mark: str) -> float | None:
    """The number that `text` is when `mark` is the decimal mark, if it is one."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if not _PATTERNS[mark].fullmatch(text):
        return None
    return float(text.replace(_GROUPING[mark], "").translate(_PLAINLY))


class Numbers:
    """Reads the numbers of one table, whose cells together show which mark is the decimal one."""

    def __init__(self, table: Table, scores: Collection[str] = ()) -> None:
        """`scores` are the columns to go by in per-task results."""
        self._separator = table.separator
        fractional = scores or columns.FRACTIONAL
        shown = {
            mark
            for name in scores or columns.MEASUREMENTS.intersection(table.columns)
            for mark in self._marks_shown(table.columns[name], name not in fractional)
        }
        self._mixed = len(shown) > 1
        self._marks = tuple(shown) if len(shown) == 1 else (".", ",")

    def _marks_shown(self, cells: Iterable[Cell], whole: bool) -> Iterable[str]:
        distinct = set(cells)
        texts = {cell for cell in distinct if isinstance(cell, str)}
        written_plainly = texts != distinct or any(map(str.isdecimal, texts))
        for cell in filterfalse(str.isdecimal, texts):
            values = {mark: v for mark in ".," if (v := _value(cell, mark)) is not None}
            if whole:
                values = {mark: v for mark, v in values.items() if v.is_integer()}
                # Beside a plain 950, a count of 1,000 is not one with three decimals.
                if written_plainly:
                    values = {mark: v for mark, v in values.items() if v == max(values.values())}
            # Between commas, 2.629 is a fraction in the wrong column and not 2,629.
            if len(values) == 1 and not ("," in values and "." in cell and self._separator == ","):
                yield from values

    def number(self, cell: Cell) -> float:
        if isinstance(cell, str) and cell.isdecimal() and len(cell) < 16:
            return float(cell)
        value = self._parse(cell) if isinstance(cell, str) else cell
        if isinstance(value, bool) or not abs(value) <= MAX_MAGNITUDE:
            raise ValueError("is not a number within ±1e18. Correct it, or delete the row")
        return float(value) + 0.0

    def _parse(self, text: str) -> float:
        values = {mark: v for mark in self._marks if (v := _value(text, mark)) is not None}
        if not values:
            raise ValueError("is not a number. Write digits only, or delete the row")
        if len(set(values.values())) == 1:
            return next(iter(values.values()))
        point_is_usual = self._separator == "," or (self._separator != ";" and "." in text)
        if point_is_usual and not self._mixed:
            return values["."]
        raise ValueError(
            f"could be {values['.']:g} or {values[',']:g}. Write numbers with no thousands "
            "separator, or save the table as xlsx"
        )

    def count(self, cell: Cell, least: int = 0, most: int = MAX_ARM) -> int:
        value = self.number(cell)
        if not value.is_integer():
            raise ValueError("is not a whole number. Give a count, not a rate")
        if not least <= value <= most:
            raise ValueError(f"must be from {least} to {most:,}. Correct it, or delete the row")
        return int(value)

    def spread(self, cell: Cell) -> float:
        if (value := self.number(cell)) < 0:
            raise ValueError("is negative, which a standard deviation cannot be. Correct it")
        return value

    def share(self, cell: Cell) -> float:
        # A share is below 1, so a comma in it can only be a decimal mark.
        text = str(cell).replace(",", ".")
        value = _value(text.removesuffix("%").strip(), ".")
        if value is not None and text.endswith("%"):
            value /= 100
        if value is None or not 0 < value < 1:
            raise ValueError("is not a share between 0 and 1. Write it like 0.5 or 50%")
        return value
