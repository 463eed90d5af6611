"""Group commit: writes that arrive while one is being flushed to disk share the next flush."""

import threading
from collections import deque
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

from lessonledger.errors import UnavailableError

from .sql import Session

T = TypeVar("T")
Begin = Callable[[], AbstractContextManager[Session]]


class _Job:
    def __init__(self, work: Callable[[Session], Any]) -> None:
        self.work = work
        self.settled = False
        self.result: Any = None
        self.error: Exception | None = None

    def attempt(self, session: Session) -> None:
        try:
            self.result = run_apart(self.work, session)
        except session.outages:
            raise
        except Exception as error:  # noqa: BLE001 - raised again in its caller's own thread
            self.error = error


class CommitQueue:
    """Whichever caller finds the database free commits for all who are waiting."""

    def __init__(self) -> None:
        self._waiting: deque[_Job] = deque()
        self._changed = threading.Condition()
        self._committing = False

    def run(self, work: Callable[[Session], T], begin: Begin) -> T:
        job = _Job(work)
        with self._changed:
            self._waiting.append(job)
            self._changed.wait_for(lambda: job.settled or not self._committing)
            if leading := not job.settled:
                self._committing = True
                group = list(self._waiting)
                self._waiting.clear()
        if leading:
            self._lead(group, begin)
        if job.error is not None:
            raise job.error
        result: T = job.result
        return result

    def _lead(self, group: list[_Job], begin: Begin) -> None:
        failure: Exception | None = UnavailableError("The write was interrupted; retry it.")
        try:
            with begin() as session:
                if len(group) == 1:
                    group[0].result = group[0].work(session)
                else:
                    for job in group:
                        job.attempt(session)
            failure = None
        except Exception as error:  # noqa: BLE001 - raised again in each caller's own thread
            failure = error
        finally:
            with self._changed:
                for job in group:
                    job.error = failure or job.error
                    job.settled = True
                self._committing = False
                self._changed.notify_all()


def run_apart(work: Callable[[Session], T], session: Session) -> T:
    """Run one write of a group so that its refusal undoes nothing but itself."""
    session.command("SAVEPOINT job")
    try:
        result = work(session)
        session.flush()
    except session.outages:
        raise
    except Exception:
        session.forget_pending()
        session.command("ROLLBACK TO job")
        raise
    session.command("RELEASE job")
    return result
