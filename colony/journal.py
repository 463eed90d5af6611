"""Everything that happened in a run, as JSON Lines that are only ever added to."""

import os
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import msgspec

T = TypeVar("T")


class _Line(msgspec.Struct):
    key: str
    value: msgspec.Raw


class Entries:
    """A journal as it stood when it was read. Of two lines with one key, the later counts."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._values: dict[str, msgspec.Raw] = {}
        self._whole_bytes = 0
        decoder = msgspec.json.Decoder(_Line)
        with path.open("rb") as file:
            for number, text in enumerate(file, 1):
                if not text.endswith(b"\n"):
                    break  # the run was killed as it wrote this line
                try:
                    line = decoder.decode(text)
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise ValueError(f"{path} is damaged at line {number}: {error}") from None
                self._values[line.key] = line.value
                self._whole_bytes += len(text)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def get(self, key: str, kind: type[T]) -> T | None:
        return self._decode(key, kind) if key in self else None

    def under(self, prefix: str, kind: type[T]) -> list[T]:
        return [self._decode(key, kind) for key in self._values if key.startswith(f"{prefix}/")]

    def _decode(self, key: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self._values[key], type=kind)
        except msgspec.DecodeError as error:
            raise ValueError(f"{self._path} is damaged at the entry {key}: {error}") from None


class Journal(Entries):
    """New lines go to the file alone, so a long run's memory does not grow with them."""

    def __init__(self, path: Path) -> None:
        path.touch()
        super().__init__(path)
        os.truncate(path, self._whole_bytes)
        self._file = path.open("ab")
        self._lock = threading.Lock()

    def once(self, key: str, kind: type[T], work: Callable[[], T]) -> T:
        """What an earlier process recorded under `key`, or else the result of `work`, recorded."""
        if key in self:
            return self._decode(key, kind)
        value = work()
        self.add(key, value)
        return value

    def update(self, key: str, value: object) -> None:
        """Record the value, unless it is what an earlier process left under `key`."""
        if key not in self or bytes(self._values[key]) != msgspec.json.encode(value):
            self.add(key, value)

    def add(self, key: str, value: Any, *, durable: bool = False) -> None:
        """Every line outlives the process. A `durable` one outlives a power cut too."""
        line = msgspec.json.encode({"key": key, "value": value}) + b"\n"
        with self._lock:
            self._file.write(line)
            self._file.flush()
            if durable:
                os.fsync(self._file.fileno())

    def close(self) -> None:
        with self._lock:
            self._file.close()
