"""Text from a file, in the one spelling that every way of saving it leads to."""

import re
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from .results import ReadError

MAX_FILE_BYTES = 200_000_000

_COLOUR_CODE = re.compile(r"\x1b\[[0-9;]*m")


def check_size(path: Path) -> None:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ReadError(f"The file is over {MAX_FILE_BYTES // 10**6} MB. Import it in parts.")


def read_text(path: Path) -> str:
    check_size(path)
    try:
        return _COLOUR_CODE.sub("", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ReadError(
            f'line {line}: the file is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def lines_of(text: str) -> Iterator[str]:
    """With their endings, and with no second copy of the text."""
    return (line[0] for line in re.finditer(r".*\n|.+", text))


@lru_cache(4096)  # So the cells of a table share one string for each value that repeats.
def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")
    return text.strip()


def plain(line: str) -> str:
    """As `tidy`, but it keeps its indentation, and loses any colour codes."""
    return tidy(f"|{_COLOUR_CODE.sub('', line)}|")[1:-1]


def longest(wire_type: Any) -> int:
    """How many characters the API allows in one of its kinds of text."""
    return int(wire_type.__metadata__[0].max_length)


def fitting(text: str, wire_type: Any) -> str:
    if len(text) > (limit := longest(wire_type)):
        raise ValueError(f"has {len(text):,} characters. Shorten it to {limit:,}")
    if "\0" in text:
        raise ValueError("holds a NUL character. Remove it")
    return text
