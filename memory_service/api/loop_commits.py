"""Group commit on the event loop: the small writes that arrive in one turn share one fsync.

Threads would fight the loop for the interpreter at every statement. This way the loop stands
still for the fsync, and the writes that pile up meanwhile make the next group.
"""

import asyncio
from collections.abc import Callable
from typing import Any, TypeVar

from lessonledger.errors import LedgerError
from memory_service.ledger.sql import BusyError
from memory_service.ledger.sqlite import SqliteDatabase

T = TypeVar("T")


class LoopCommits:
    def __init__(self, database: SqliteDatabase) -> None:
        self._database = database
        self._waiting: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    def share(self, write: Callable[[], T]) -> "asyncio.Future[T]":
        """Done once the write is durable. After BusyError, nothing was stored."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._commit)
        future = loop.create_future()
        self._waiting.append((write, future))
        return future

    def _commit(self) -> None:
        group, self._waiting = self._waiting, []
        try:
            with self._database.sharing_one_commit():
                outcomes = [_attempt(write) for write, _ in group]
        except Exception as error:  # noqa: BLE001 - raised again in each request
            # A fault in one write must not fail the others, so they start over on their own.
            outcomes = [error if len(group) == 1 else BusyError()] * len(group)
        for (_, future), outcome in zip(group, outcomes, strict=True):
            if not future.cancelled():
                (future.set_exception if isinstance(outcome, Exception) else future.set_result)(
                    outcome
                )


def _attempt(write: Callable[[], Any]) -> Any:
    try:
        return write()
    except (LedgerError, BusyError) as refusal:
        return refusal
