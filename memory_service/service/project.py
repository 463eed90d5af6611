"""Reading and writing one project."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import TypeVar

from lessonledger.errors import UnavailableError
from memory_service.ledger.database import Database
from memory_service.settings import Settings
from memory_service.views.project import Views

from . import expectations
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
    holder: Token | None = None
    """The token that the request came with, if it needed one."""
    expects: Mapping[str, str] = field(default_factory=dict)
    """What the caller takes the request's ids to mean. Every transaction checks it."""

    @property
    def database(self) -> Database:
        return self.store.database

    @contextmanager
    def reading(self) -> Iterator[Views]:
        """One consistent snapshot. Overdue episodes expire first, if the store can be written to.

        If it cannot, as on a full disk, they stay open, and the answer is as of the last event.
        """
        cache = self.store.cache
        for has_tried in (False, True):
            with self.database.reading() as session:
                views = cache.take(session, self.name)
                if has_tried or not expiry.is_due(views):
                    expectations.check(views, self.expects)
                    yield views
                    cache.give_back(views)
                    return
            with suppress(UnavailableError):
                self.write(lambda _: None)

    def write(self, work: Callable[[Views], T]) -> T:
        """All of `work` is durable, log and views together, or none of it happened.

        It may run more than once, so it must change nothing but the views that it is given.
        """

        def job(transaction: Transaction) -> T:
            views = transaction.views(self.name)
            expectations.check(views, self.expects)
            expiry.expire_overdue(views)
            return work(views)

        return self.store.commit(self.name, job)
