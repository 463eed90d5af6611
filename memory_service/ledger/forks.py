"""A forked child has none of its parent's threads, so it must not inherit what they held."""

import os
import sqlite3
from collections.abc import Callable
from pathlib import Path
from typing import Generic, TypeVar
from weakref import WeakKeyDictionary

from lessonledger.errors import UnavailableError

T = TypeVar("T")


class PerProcess(Generic[T]):
    """A lock, or something guarded by one, that each process makes for itself."""

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._by_process: dict[int, T] = {}

    def get(self) -> T:
        if (process := os.getpid()) not in self._by_process:
            self._by_process.setdefault(process, self._make())
        return self._by_process[process]


class WatchedConnection(sqlite3.Connection):
    """If one is open across a fork, the child's SQLite counts on locks that only the parent has.

    It could then lose writes, even on new connections, so the child may not use that file.
    """

    def __init__(self, path: Path) -> None:
        if path in _inherited.values():
            raise UnavailableError(
                f"This process was forked while a thread was using {path}, so it cannot safely "
                "use it. Start processes with spawn or forkserver, or use a server"
            )
        _open[self] = path
        super().__init__(path, isolation_level=None, check_same_thread=False, timeout=60)

    def close(self) -> None:
        super().close()
        _open.pop(self, None)


_open = WeakKeyDictionary[WatchedConnection, Path]()
_inherited: dict[WatchedConnection, Path] = {}

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=lambda: _inherited.update(_open))
