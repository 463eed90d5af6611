"""Knows whether the service is away, and empties the outbox from a thread once it is back."""

import atexit
import logging
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Final, TypeVar
from weakref import WeakSet, WeakValueDictionary

from ..errors import AccessError, LedgerError, NotFoundError, UnavailableError
from ..remote import Remote
from ..steps import Call, Steps, run_steps
from ..wire.metrics import LIST_METRICS
from .delivery import deliver, holds
from .outbox import Mark, Outbox, UnsentWrite

T = TypeVar("T")

PATIENCE: Final = 5.0
"""Seconds that a caller waits for a sign of life."""
_GRACE = 2.0
"""Seconds for which callers let a backlog go first, so as to get real answers after it."""
_LONGEST_TURN = 0.2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 3.0
_TRIES_AFTER_A_CRASH = 3
_OTHER_STORE = "It was made for another store, or for events that this one has lost."

_log = logging.getLogger("lessonledger")
_couriers: WeakValueDictionary[object, "Courier"] = WeakValueDictionary()


def courier_for(outbox: Outbox, remote: Remote) -> "Courier":
    """One for all the memories of a process that would send the same writes in the same name."""
    return _couriers.setdefault((outbox.path, remote.identity), Courier(outbox, remote.twin()))


@atexit.register
def _finish_all() -> None:
    for courier in list(_couriers.values()):
        courier.finish()


class Courier:
    def __init__(self, outbox: Outbox, remote: Remote) -> None:
        self.outbox, self._remote = outbox, remote
        self.users: WeakSet[object] = WeakSet()
        self.trouble: str | None = None
        """Why the service is away, for as long as it is."""
        self.outages = 0
        self._project = "default"
        self._next_look = self._grace_until = 0.0
        self._room = threading.Semaphore(0)
        self._passed = 0
        self._tries = 0
        self._stopping = self._passed_over = False
        self._thread: threading.Thread | None = None
        self._mutex = threading.RLock()
        self._empty, self._wake = threading.Event(), threading.Event()
        self._empty.set()

    @property
    def is_clear(self) -> bool:
        """The service is there, and no write is waiting ahead of the next."""
        return self.trouble is None and self._empty.is_set()

    def take_over(self, project: str) -> None:
        """Start from what other processes have found, and have left."""
        self._project = project
        with suppress(UnavailableError):
            if not self.outbox.exists():
                return
            self.trouble = self.trouble or self.outbox.note("away", str) or None
            if refused := self.outbox.count(refused=True):
                _log.warning("%d refused writes are kept: see memory.unsent()", refused)
        self.look_for_writes()

    def look_for_writes(self) -> None:
        with suppress(UnavailableError), self._mutex:
            if self.outbox.exists() and self.outbox.next_after(self._passed):
                self._begin_backlog()

    def post(self, write: UnsentWrite) -> None:
        with self._mutex:
            self.outbox.add(write)
            self._begin_backlog()

    def is_there(self) -> bool:
        """One cheap question. Even a refusal shows that the service is up."""
        began = time.monotonic()
        try:
            self._remote.send(self._project, Call(LIST_METRICS, {}, patience=PATIENCE, once=True))
        except LedgerError as error:
            if error.status >= 500:
                # Callers look for themselves only if that is cheap, as a refused connection is.
                self._next_look = time.monotonic() + 4 * (time.monotonic() - began)
                self._lose(error.detail)
                return False
        if self.trouble is not None:
            self._grace_until, self.trouble = time.monotonic() + _GRACE, None
            self.outbox.keep_notes({"away": ""})
            _log.info("The memory at %s is back", self._remote.address)
        return True

    def make_way(self, *, for_write: bool) -> None:
        """A long backlog holds up nobody, but new writes join it more slowly than it drains."""
        if self._look():
            is_empty = self._empty.wait(max(0, self._grace_until - time.monotonic()))
            if for_write and not is_empty:
                self._room.acquire(timeout=_LONGEST_TURN)

    def catch_up(self, timeout: float) -> bool:
        """Wait for the outbox to empty, and say whether it has."""
        self._look()
        return self._empty.wait(timeout)

    def finish(self) -> None:
        if (
            not self._stopping
            and not self._empty.is_set()
            and not (self._look() and self._empty.wait(PATIENCE))
        ):
            _log.warning(
                "Writes wait in %s. The next program here that uses %s will send them.",
                self.outbox.path,
                self._remote.address,
            )
        self._stopping = True
        self._wake.set()

    def _look(self) -> bool:
        if self.trouble is not None and time.monotonic() >= self._next_look:
            self.is_there()
        with self._mutex:
            if not self.is_clear:
                self._start()
        if self.trouble is None:
            self._wake.set()
        return self.trouble is None

    def _begin_backlog(self) -> None:
        if self._empty.is_set():
            self._grace_until, self._room = time.monotonic() + _GRACE, threading.Semaphore(0)
            self._empty.clear()
        self._start()

    def _lose(self, trouble: str) -> None:
        with self._mutex:
            if self.trouble is None:
                self.outages += 1
                self._passed = 0  # what comes back may be the store that some are waiting for
                self.outbox.keep_notes({"away": trouble})
                self.trouble = trouble
                self._start()

    def _start(self) -> None:
        self._stopping = False
        if self._thread is None or not self._thread.is_alive():
            self._thread = threading.Thread(target=self._work, name="lessonledger", daemon=True)
            # While the interpreter shuts down no thread can start, and the writes stay on disk.
            with suppress(RuntimeError):
                self._thread.start()

    def _work(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            with suppress(OSError, LedgerError):  # nothing is removed unsent, so try again
                if self.is_there() and self._send_all():
                    return
            self._wake.wait(pause)
            self._wake.clear()
            pause = min(2 * pause, _LONGEST_PAUSE)
            with self._mutex:
                if self._stopping:
                    self._thread = None
                    return

    def _send_all(self) -> bool:
        stores: dict[tuple[str, Mark | None], bool] = {}
        with self.outbox.turn_to_send() as mine:
            while self.trouble is None:
                with self._mutex:
                    if (write := self.outbox.next_after(self._passed)) is None:
                        self._empty.set()
                        self._thread = None if self.trouble is None else self._thread
                        return self._thread is None
                if not mine or self._stopping:
                    break
                self._send(write, stores)
                self._passed, self._tries = write.number, 0
                if write.number % 2:
                    self._room.release()
        return False

    def _send(self, write: UnsentWrite, stores: dict[tuple[str, Mark | None], bool]) -> None:
        """Deliver a write or set it aside. It raises if the write should keep its place."""
        try:
            if (store := (write.project, write.store)) not in stores:
                stores[store] = self._run(write.project, holds(write.store))
            if not stores[store]:
                return self._set_aside(write, _OTHER_STORE, refused=False)
            self._run(write.project, deliver(write))
        except UnavailableError:
            raise
        except LedgerError as error:
            self._tries += 1
            if error.status >= 500 and (self._tries < _TRIES_AFTER_A_CRASH or not self.is_there()):
                raise
            # Another token may be allowed to send it, or to send the write that it depends on.
            depends = self._passed_over and isinstance(error, NotFoundError)
            is_final = not (depends or isinstance(error, AccessError))
            return self._set_aside(write, error.detail, refused=is_final)
        return self.outbox.remove(write)

    def _set_aside(self, write: UnsentWrite, problem: str, *, refused: bool) -> None:
        self._passed_over |= not refused
        if (problem, refused) != (write.problem, write.refused):
            self.outbox.set_aside(write, problem, refused=refused)
            _log.warning(
                "A queued %s was not delivered, and is kept in memory.unsent(): %s",
                write.operation,
                problem,
            )

    def _run(self, project: str, steps: Steps[T]) -> T:
        return run_steps(steps, partial(self._send_once, project))

    def _send_once(self, project: str, call: Call) -> Any:
        return self._remote.send(project, replace(call, once=True))
