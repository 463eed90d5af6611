"""A database, with what one process keeps of it in memory."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import TypeVar

from lessonledger.threads import PerProcess
from memory_service.ledger.database import Database
from memory_service.views.cache import ViewCache

from .commits import CommitQueue, Job, Transaction

T = TypeVar("T")

_MOST_QUEUES = 1_024


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._cache = PerProcess(ViewCache)
        # One that is evicted while in use loses only some sharing: the database has its own lock.
        self._queues = PerProcess(lambda: lru_cache(_MOST_QUEUES)(lambda lock: CommitQueue()))

    @property
    def cache(self) -> ViewCache:
        return self._cache.get()

    def commit(self, project: str, work: Callable[[Transaction], T]) -> T:
        """Run `work` as the project's only writer, and return once its rows are durable."""
        job, queue = Job(work), self._queues.get()(self.database.lock_name(project))
        queue.settle(job, partial(self.database.writing, project), self.cache)
        result: T = job.outcome()
        return result
