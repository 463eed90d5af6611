"""Reading and writing one project."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from memory_service.ledger.database import Database
from memory_service.ledger.sql import BusyError
from memory_service.settings import Settings
from memory_service.views.project import Views

from .commits import Transaction
from .episodes import expiry
from .matching.meaning import Meaning
from .store import Store
from .tokens import Token

T = TypeVar("T")


@dataclass(frozen=True)
class Project:
    name: str
    store: Store
    settings: Settings
    meaning: Meaning
    on_event_loop: bool = False
    """If set, a write that would have to wait for its own commit raises BusyError instead."""
    transaction: Transaction | None = None
    """If set, writes join this one, and its owner commits them."""
    holder: Token | None = None
    """The token that the request came with, if it needed one."""

    @property
    def database(self) -> Database:
        return self.store.database

    @contextmanager
    def reading(self) -> Iterator[Views]:
        """One consistent snapshot, in which every overdue episode has expired."""
        cache = self.store.cache
        for has_expired in (False, True):
            with self.database.reading() as session:
                views = cache.take(session, self.name)
                if has_expired or not expiry.is_due(views):
                    yield views
                    cache.give_back(views)
                    return
            self.write(lambda _: None)

    def write(self, work: Callable[[Views], T]) -> T:
        """All of `work` is durable, log and views together, or none of it happened.

        It may run more than once, so it must change nothing but the views that it is given.
        """

        def job(transaction: Transaction) -> T:
            views = transaction.views(self.name)
            expiry.expire_overdue(views)
            return work(views)

        if self.transaction is not None:
            return job(self.transaction)
        if self.on_event_loop:
            raise BusyError
        return self.store.commit(self.name, job)
