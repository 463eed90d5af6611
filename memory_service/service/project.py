"""Reading and writing one project."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TypeVar

from memory_service.ledger.database import Database
from memory_service.ledger.log import Log
from memory_service.ledger.sql import BusyError, Session
from memory_service.settings import Settings
from memory_service.views.project import Views

from . import expiry
from .matching.meaning import Meaning

T = TypeVar("T")


@dataclass(frozen=True)
class Project:
    name: str
    database: Database
    settings: Settings
    meaning: Meaning
    hurried: bool = False
    """Set for a read that may not wait for a lock: it gets BusyError instead."""

    @contextmanager
    def reading(self) -> Iterator[Views]:
        """One consistent snapshot, in which every overdue episode has expired."""
        with self.database.reading() as session:
            views = Views(Log(session, self.name))
            if not expiry.is_due(views):
                yield views
                return
        self.write(lambda _: None)
        with self.database.reading() as session:
            yield Views(Log(session, self.name))

    def write(self, work: Callable[[Views], T]) -> T:
        """All of `work` is durable, log and views together, or none of it happened."""
        if self.hurried:
            raise BusyError

        def job(session: Session) -> T:
            views = Views(Log(session, self.name))
            expiry.expire_overdue(views)
            result = work(views)
            views.save()
            views.log.save()
            return result

        return self.database.write(self.name, job)
