"""Threads, event loops and forks. asyncio is slow to import, so it is loaded when used."""

import contextvars
import os
import threading
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, Any, Generic, TypeVar

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop
    from concurrent.futures import Executor

T = TypeVar("T")

_CALLS_AT_ONCE = 64


class PerProcess(Generic[T]):
    """What a forked child must make for itself: locks, threads, and connections.

    The parent's stays in the child untouched, since closing it could disturb the parent.
    """

    def __init__(self, make: Callable[[], T]) -> None:
        self._make = make
        self._by_process: dict[int, T] = {}

    def get(self) -> T:
        if (process := os.getpid()) not in self._by_process:
            self._by_process.setdefault(process, self._make())
        return self._by_process[process]


async def in_thread(function: Callable[..., T], *arguments: Any) -> T:
    """As `asyncio.to_thread`, whose few threads a slow server would take from the whole program."""
    import asyncio

    run, threads = contextvars.copy_context().run, _threads.get()
    return await asyncio.get_running_loop().run_in_executor(threads, run, function, *arguments)


def wait_for(awaitable: Awaitable[T], loop: "AbstractEventLoop | None" = None) -> T:
    import asyncio

    async def result() -> T:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(result(), loop or background_loop.get()).result()


@PerProcess
def _threads() -> "Executor":
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(_CALLS_AT_ONCE, "lessonledger")


@PerProcess
def background_loop() -> "AbstractEventLoop":
    """Where a blocking memory runs async models.

    It lasts, because their clients keep connections that belong to a loop, and it has a thread of
    its own, because the caller's may be running another, as in a notebook.
    """
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="lessonledger-llm", daemon=True).start()
    return loop
