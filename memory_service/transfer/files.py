"""Writing a file so that it is whole or absent."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from lessonledger.errors import InvalidInputError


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
