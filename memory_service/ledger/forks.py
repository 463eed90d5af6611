"""A forked child has none of its parent's threads, so it must not inherit what they held."""

import os
from collections.abc import Callable
from typing import Generic, TypeVar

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
