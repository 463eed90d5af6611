"""Dates in any common spelling, with no guess between day-first and month-first."""

import re
import warnings
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

from dateutil import parser

from .table import Cell

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:(?:T|,? +)\d{1,2}:\d\d.{0,24})?"
_DAY_AND_MONTH = re.compile(rf"(\d\d?)([./-])(\d\d?)\2(\d{{4}}|\d\d){_TIME}")
_PLAIN = re.compile(
    rf"(?:\d{{4}}([./-])\d\d?\1\d\d?"
    rf"|(?:[a-z]+,? )?\d\d?[ -]{_MONTH}[ ,-]+(?:\d{{4}}|\d\d)"
    rf"|(?:[a-z]+,? )?{_MONTH} \d\d?,? \d{{4}}){_TIME}",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")

_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
_SPREADSHEET_DAYS = (25_569, 73_050)  # 1970 to 2099
_UNIX_SECONDS = (1e9, 4.1e9)  # 2001 to 2099


def is_written_date(cell: Cell) -> bool:
    """Whether this is beyond doubt a date: 1.2.10, say, is more likely a version."""
    if not isinstance(cell, str):
        return False
    match = _DAY_AND_MONTH.fullmatch(cell)
    return (match[2] == "/" or len(match[4]) == 4) if match else bool(_PLAIN.fullmatch(cell))


class Dates:
    """Reads the dates of one column, in which a 31/01 anywhere settles what 01/02 means."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        matches = [match for cell in cells if (match := _DAY_AND_MONTH.fullmatch(str(cell)))]
        day_first = any(int(match[1]) > 12 or match[2] == "." for match in matches)
        month_first = any(int(match[3]) > 12 for match in matches)
        self._day_first = day_first if day_first != month_first else None

    def moment(self, cell: Cell) -> datetime:
        """The time in UTC, which is also assumed where the cell names no zone."""
        text = str(cell)
        if _NUMBER.fullmatch(text):
            return _from_number(float(text.replace(",", ".")))
        numeric = _DAY_AND_MONTH.fullmatch(text)
        if numeric and self._day_first is None and int(numeric[1]) != int(numeric[3]):
            raise ValueError("could be day-first or month-first. Write dates like 2026-01-31")
        if numeric or _PLAIN.fullmatch(text):
            try:
                return _from_text(text, day_first=bool(numeric and self._day_first))
            except (ValueError, OverflowError, parser.UnknownTimezoneWarning):
                pass
        raise ValueError(_NOT_A_DATE)


_NOT_A_DATE = "is not a date. Write it like 2026-01-31 or 2026-01-31T14:30:00+01:00"


def _from_text(text: str, *, day_first: bool) -> datetime:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        # dateutil drops a zone that it does not know, and reads "GMT+1" as an hour behind.
        with warnings.catch_warnings(action="error"):
            moment = parser.parse(re.sub(r"(?:GMT|UTC)(?=[+-])", "", text), dayfirst=day_first)
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)


def _from_number(number: float) -> datetime:
    if _SPREADSHEET_DAYS[0] <= number <= _SPREADSHEET_DAYS[1]:
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(number * 86_400))
    for seconds in (number, number / 1_000):
        if _UNIX_SECONDS[0] <= seconds <= _UNIX_SECONDS[1]:
            return datetime.fromtimestamp(seconds, UTC)
    if number.is_integer() and 1970_01_01 <= number <= 2099_12_31:
        return _from_text(str(int(number)), day_first=False)
    raise ValueError(_NOT_A_DATE)


def iso(moment: datetime) -> str:
    return moment.isoformat().replace("+00:00", "Z")
