"""Knows whether the service is away, and empties the outbox from a thread once it is back."""

import atexit
import logging
import threading
import time
from contextlib import suppress
from typing import Final
from weakref import WeakSet, WeakValueDictionary

from ..errors import LedgerError, UnavailableError
from ..queued import Mark, UnsentWrite
from ..remote import Remote
from ..steps import Call
from ..wire.metrics import LIST_METRICS
from .delivery import Sender
from .outbox import Outbox

PATIENCE: Final = 5.0
"""Seconds that a caller waits for a sign of life."""
_GRACE = 2.0
"""Seconds for which callers let a backlog go first, so as to get real answers after it."""
_LONGEST_TURN = 0.2
"""Seconds for which a new write waits for room behind a backlog."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 3.0

_log = logging.getLogger("lessonledger")
_couriers: WeakValueDictionary[object, "Courier"] = WeakValueDictionary()


def courier_for(outbox: Outbox, remote: Remote) -> "Courier":
    """One for all the memories of a process that would send the same writes in the same name."""
    return _couriers.setdefault((outbox.path, remote.identity), Courier(outbox, remote))


@atexit.register
def _finish_all() -> None:
    for courier in list(_couriers.values()):
        courier.finish()


class Courier:
    def __init__(self, outbox: Outbox, remote: Remote) -> None:
        self.outbox, self._remote, self._sender = outbox, remote, Sender(outbox, remote)
        self.users: WeakSet[object] = WeakSet()
        self.trouble: str | None = None
        """Why the service is away, for as long as it is."""
        self.outages = 0
        self._project = "default"  # any that the token may ask about
        self._next_look = self._grace_until = 0.0
        self._room = threading.Semaphore(0)  # for one new write after every two that are sent
        self._last_handled = 0  # the number of the last write that was sent or set aside
        self._stopping = False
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
            if self.outbox.exists() and self.outbox.next_after(self._last_handled):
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
                self._begin_outage(error.detail)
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

    def catch_up(self, timeout: float) -> None:
        """Wait for the outbox to empty."""
        self.look_for_writes()
        self._look()
        self._empty.wait(timeout)

    def finish(self) -> None:
        """Give the outbox a last few seconds, and stop the thread."""
        has_work = not self._stopping and not self._empty.is_set()
        if has_work and not (self._look() and self._empty.wait(PATIENCE)):
            _log.warning(
                "Writes wait in %s. The next program here that uses %s will send them.",
                self.outbox.path,
                self._remote.address,
            )
        self._stopping = True
        self._wake.set()

    def _look(self) -> bool:
        """Whether the service is there. If it is, the thread is woken to send what waits."""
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

    def _begin_outage(self, trouble: str) -> None:
        with self._mutex:
            if self.trouble is None:
                self.outages += 1
                self._last_handled = 0  # what comes back may be the store that some are waiting for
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
        """False if writes are left: the service went away, or another process is sending them."""
        marks_held: set[tuple[str, Mark | None]] = set()
        with self.outbox.turn_to_send() as has_turn:
            while self.trouble is None:
                with self._mutex:
                    if (write := self.outbox.next_after(self._last_handled)) is None:
                        self._empty.set()
                        self._thread = None if self.trouble is None else self._thread
                        return self._thread is None
                if not has_turn or self._stopping:
                    break
                self._sender.send(write, marks_held, self.is_there)
                self._last_handled = write.number
                if write.number % 2:
                    self._room.release()
        return False
