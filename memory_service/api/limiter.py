"""Threads for requests, shared so that one project cannot take them all."""

import asyncio
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar
from weakref import WeakValueDictionary

T = TypeVar("T")

# Writers mostly wait for a shared commit, so more threads than cores pay off.
_THREADS_A_KEY = 32
_MOST_THREADS = 16 * _THREADS_A_KEY


class ConcurrencyLimiter:
    """Limits how many calls with one key run at once. A thread is made only when none is idle."""

    def __init__(self, name: str) -> None:
        self._threads = ThreadPoolExecutor(_MOST_THREADS, thread_name_prefix=name)
        self._semaphores = WeakValueDictionary[Hashable, asyncio.Semaphore]()

    async def run(self, key: Hashable, work: Callable[[], T]) -> T:
        async with self._semaphores.setdefault(key, asyncio.Semaphore(_THREADS_A_KEY)):
            return await asyncio.get_running_loop().run_in_executor(self._threads, work)

    def close(self) -> None:
        self._threads.shutdown()
