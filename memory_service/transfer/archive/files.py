"""Files of our own: written whole or not at all, and labelled with a format and a version."""

import codecs
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from lessonledger.errors import InvalidInputError

T = TypeVar("T")


class _Label(Struct):
    format: str
    version: int


def read_versioned(content: bytes, name: str, newest: int, kind: type[T]) -> T:
    content = content.removeprefix(codecs.BOM_UTF8)
    try:
        label = msgspec.json.decode(content, type=_Label)
    except (ValueError, RecursionError):
        label = None
    if label is None or label.format != name:
        raise InvalidInputError(
            f"This is not a {name} file: it does not begin with that format's header, in UTF-8."
        )
    if label.version > newest:
        raise InvalidInputError(
            f"This {name} file has version {label.version}, and this release of Lesson Ledger "
            f"knows only up to {newest}. Upgrade Lesson Ledger."
        )
    try:
        return msgspec.json.decode(content, type=kind)
    except ValueError as error:
        raise InvalidInputError(f"This {name} file is damaged: {error}") from None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A place for a draft, which becomes `path` once it is finished and on disk."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent, prefix=".lessonledger-") as folder:
            draft = Path(folder, path.name)
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InvalidInputError(f"Cannot write {path}: {error.strerror}") from None
