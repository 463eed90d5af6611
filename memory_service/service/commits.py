"""Group commit: writes that arrive while one is being flushed to disk share the next flush."""

import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import Any

from lessonledger.errors import UnavailableError
from memory_service.ledger.sql import Session
from memory_service.views.cache import ViewCache
from memory_service.views.project import Views

Begin = Callable[[], AbstractContextManager[Session]]


class Transaction:
    """One commit's writes. They share each project's views, which are saved once at the end."""

    def __init__(self, session: Session, cache: ViewCache) -> None:
        self.session = session
        self.projects: dict[str, Views] = {}
        self._cache = cache

    def views(self, project: str) -> Views:
        if project not in self.projects:
            self.projects[project] = self._cache.take(self.session, project)
        return self.projects[project]


@dataclass
class Job:
    work: Callable[[Transaction], Any]
    """May run more than once, so it must change nothing outside the transaction."""
    result: Any = None
    error: Exception | None = None
    is_settled: bool = False

    def fail(self, error: Exception) -> None:
        self.error, self.is_settled = error, True

    def outcome(self) -> Any:
        if self.error is not None:
            raise self.error
        return self.result


def commit(jobs: Sequence[Job], begin: Begin, cache: ViewCache) -> None:
    """Settle each job: it is durable and has its result, or it has its error."""
    try:
        results = _run_together(jobs, begin, cache)
    except Exception as error:  # noqa: BLE001 - raised again for each job's caller
        if len(jobs) == 1 or isinstance(error, UnavailableError):
            for job in jobs:
                job.fail(error)
        else:  # one job's fault must not fail the others, so they start again in halves
            commit(jobs[: len(jobs) // 2], begin, cache)
            commit(jobs[len(jobs) // 2 :], begin, cache)
    else:
        for job, result in zip(jobs, results, strict=True):
            job.result, job.is_settled = result, True


def _run_together(jobs: Sequence[Job], begin: Begin, cache: ViewCache) -> list[Any]:
    with begin() as session:
        transaction = Transaction(session, cache)
        results = [job.work(transaction) for job in jobs]
        for views in transaction.projects.values():
            views.save()
    for views in transaction.projects.values():
        cache.give_back(views)
    return results


class CommitQueue:
    """For threads. Whichever finds the database free commits for all that are waiting."""

    def __init__(self) -> None:
        self._waiting: list[Job] = []
        self._changed = threading.Condition()
        self._committing = False

    def settle(self, job: Job, begin: Begin, cache: ViewCache) -> None:
        with self._changed:
            self._waiting.append(job)
            while self._committing and not job.is_settled:
                self._changed.wait()
            if job.is_settled:
                return
            group, self._waiting, self._committing = self._waiting, [], True
        try:
            commit(group, begin, cache)
        finally:
            with self._changed:
                for each in group:
                    if not each.is_settled:
                        each.fail(UnavailableError("The write was interrupted; retry it."))
                self._committing = False
                self._changed.notify_all()
