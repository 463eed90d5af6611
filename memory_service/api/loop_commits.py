"""Group commit on the event loop: the small writes that arrive in one turn share one fsync.

Threads would fight the loop for the interpreter at every statement. This way the loop stands
still for the fsync, and the writes that pile up meanwhile make the next group.
"""

import asyncio
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from memory_service.ledger.sqlite import SqliteDatabase
from memory_service.service.commits import Job, Transaction, commit
from memory_service.views.cache import ViewCache

T = TypeVar("T")

_STATEMENTS_IN_A_SMALL_WRITE = 200


class LoopCommits:
    def __init__(self, database: SqliteDatabase, cache: ViewCache) -> None:
        self._begin = partial(database.writing, "", wait=False)
        self._cache = cache
        self._waiting: list[Job] = []

    async def run(self, work: Callable[[Transaction], T]) -> T:
        """Raises BusyError, having stored nothing, if the file is taken or the write is large."""

        def small(transaction: Transaction) -> T:
            transaction.session.statements_left = _STATEMENTS_IN_A_SMALL_WRITE
            return work(transaction)

        self._waiting.append(job := Job(small))
        await asyncio.sleep(0)  # lets the other requests of this turn join
        if not job.is_settled:
            group, self._waiting = self._waiting, []
            commit(group, self._begin, self._cache)
        result: T = job.outcome()
        return result
