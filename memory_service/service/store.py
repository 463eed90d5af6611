"""A database, with what one process keeps of it in memory."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

from memory_service.ledger.database import Database
from memory_service.ledger.forks import PerProcess
from memory_service.views.cache import ViewCache

from .commits import CommitQueue, Job, Transaction

T = TypeVar("T")


class Store:
    def __init__(self, database: Database) -> None:
        self.database = database
        self._cache = PerProcess(ViewCache)
        self._queues = PerProcess(
            lambda: (threading.Lock(), WeakValueDictionary[str, CommitQueue]())
        )

    @property
    def cache(self) -> ViewCache:
        return self._cache.get()

    def commit(self, project: str, work: Callable[[Transaction], T]) -> T:
        """Run `work` as the project's only writer, and return once its rows are durable."""
        (lock, queues), name = self._queues.get(), self.database.lock_name(project)
        with lock:
            queue = queues.get(name) or queues.setdefault(name, CommitQueue())
        job = Job(work)
        queue.settle(job, partial(self.database.writing, project), self.cache)
        result: T = job.outcome()
        return result
