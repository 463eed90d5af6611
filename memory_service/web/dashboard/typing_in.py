"""Turns what people type or paste into a page's fields into what the API takes."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime

from ..figures import MONTHS

_BEFORE_A_TERM = re.compile(
    r"(?:[,;]|\s+and)\s+(?=[^\s:,]+\s*[:=])|,(?=[^\s:,]+:)|\s+(?=[^\W\d][^\s:,]*:[^/])"
)
_AS_SHOWN = re.compile(r"(\d{1,2}) ([a-z]{3})[a-z]* (\d{4})(?:,? (\d\d:\d\d))?", re.IGNORECASE)
_TO_THE_MINUTE = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?")
_EVENT = re.compile(r"(?:event )?(\d{1,3}(?:,\d{3})+|\d+)", re.IGNORECASE)


def terms(text: str) -> list[str]:
    """Parses `map: maze, size: 3`, `map:maze size:3` or `map=maze and size=3`."""
    parts = (
        re.split("[:]" if ":" in term else "=", term, maxsplit=1)
        for term in _BEFORE_A_TERM.split(text)
    )
    return [":".join(map(str.strip, part)) for part in parts]


def as_known(where: Sequence[str], known: Sequence[tuple[str, str]]) -> list[str]:
    """Gives each term the capitals that it has in the evidence."""
    whole = [f"{key}:{value}" for key, value in known]
    found = []
    for term in where:
        key, _, value = term.partition(":")
        found.append(in_case_of(f"{in_case_of(key, [k for k, _ in known])}:{value}", whole))
    return found


def in_case_of(text: str, known: Sequence[str]) -> str:
    same = (each for each in known if each.casefold() == text.casefold())
    return text if text in known else next(same, text)


def moment(text: str, *, is_start: bool) -> str:
    """Parses a time. Pages show minutes, so a minute includes all that happened in it."""
    text = text.removesuffix("UTC").strip()
    if event := _EVENT.fullmatch(text):
        return event[1].replace(",", "")
    if shown := _AS_SHOWN.fullmatch(text):
        with suppress(ValueError):
            month = MONTHS.index(shown[2].capitalize()) + 1
            day = datetime(int(shown[3]), month, int(shown[1]), tzinfo=UTC).date()
            text = f"{day}T{shown[4]}" if shown[4] else str(day)
    if not is_start and (time := _TO_THE_MINUTE.fullmatch(text)):
        with suppress(ValueError):
            datetime.fromisoformat(text)
            return text + (".999999" if time[1] else ":59.999999")
    return text
