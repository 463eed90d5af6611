"""Text from a file, in the one spelling that every way of saving it leads to."""

import unicodedata
from pathlib import Path

from memory_service.transfer.items import MAX_LESSON_CHARACTERS, ReadError


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise ReadError(
            f'line {line}: the file is not UTF-8 text. Save it as UTF-8 (in Excel, "CSV UTF-8").'
        ) from None


def tidy(text: str) -> str:
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).replace("\xa0", " ").replace("\ufeff", "")
    return text.strip()


def storable(text: str) -> str:
    if "\0" in text:
        raise ValueError("holds a NUL character. Remove it")
    return text


def lesson_text(text: str) -> str:
    if len(text) > MAX_LESSON_CHARACTERS:
        raise ValueError(
            f"has {len(text):,} characters, and a lesson may have {MAX_LESSON_CHARACTERS:,}. "
            "Shorten it or split it"
        )
    return storable(text)
