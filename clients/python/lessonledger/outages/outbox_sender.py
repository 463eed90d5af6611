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
from .delivery import Delivery
from .outbox import Outbox

PATIENCE: Final = 5.0
"""Seconds that a caller waits for an answer before it suspects an outage."""
_GRACE = 2.0
"""Seconds for which new calls wait for a backlog to drain, so that they need not be queued."""
_LONGEST_TURN = 0.2
"""Seconds for which a new write waits for room behind a backlog."""
_FIRST_PAUSE, _LONGEST_PAUSE = 0.05, 3.0

_log = logging.getLogger("lessonledger")
_senders: WeakValueDictionary[object, "OutboxSender"] = WeakValueDictionary()


def sender_for(outbox: Outbox, remote: Remote) -> "OutboxSender":
    """Memories in one process share a sender if they have the same outbox, server and token."""
    return _senders.setdefault((outbox.path, remote.identity), OutboxSender(outbox, remote))


@atexit.register
def _finish_all() -> None:
    for sender in list(_senders.values()):
        sender.finish()


class OutboxSender:
    def __init__(self, outbox: Outbox, remote: Remote) -> None:
        self.outbox, self._remote, self._delivery = outbox, remote, Delivery(outbox, remote)
        self.users: WeakSet[object] = WeakSet()
        self.outage: str | None = None
        """Why the service is away, for as long as it is."""
        self.outage_count = 0
        self._project = "default"  # probes ask about it, so the token must be able to read it
        self._next_probe = self._grace_until = 0.0
        self._room = threading.Semaphore(0)  # admits one new write for every two that are sent
        self._last_handled = 0  # the number of the last write that was sent or set aside
        self._stopping = False
        self._thread: threading.Thread | None = None
        self._mutex = threading.RLock()
        self._empty, self._wake = threading.Event(), threading.Event()
        self._empty.set()

    @property
    def is_clear(self) -> bool:
        """The service is there, and no write is waiting ahead of the next."""
        return self.outage is None and self._empty.is_set()

    def resume(self, project: str) -> None:
        """Pick up any outage and any unsent writes that other processes have recorded."""
        self._project = project
        with suppress(UnavailableError):
            if not self.outbox.exists():
                return
            self.outage = self.outage or self.outbox.note("away", str) or None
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

    def probe(self) -> bool:
        """Whether the service is up, by one cheap request. Even a refusal shows that it is."""
        began = time.monotonic()
        try:
            self._remote.send(self._project, Call(LIST_METRICS, {}, patience=PATIENCE, once=True))
        except LedgerError as error:
            if error.status >= 500:
                # Callers probe too, so a slow failure must be repeated less often than a quick one.
                self._next_probe = time.monotonic() + 4 * (time.monotonic() - began)
                self._begin_outage(error.detail)
                return False
        if self.outage is not None:
            self._grace_until, self.outage = time.monotonic() + _GRACE, None
            self.outbox.keep_notes({"away": ""})
            _log.info("The memory at %s is back", self._remote.address)
        return True

    def wait_for_backlog(self, *, for_write: bool) -> None:
        """Wait briefly. If the backlog is long, slow new writes down so that it still shrinks."""
        if self._wake_if_up():
            is_empty = self._empty.wait(max(0, self._grace_until - time.monotonic()))
            if for_write and not is_empty:
                self._room.acquire(timeout=_LONGEST_TURN)

    def catch_up(self, timeout: float) -> None:
        """Wait for the outbox to empty."""
        self.look_for_writes()
        self._wake_if_up()
        self._empty.wait(timeout)

    def finish(self) -> None:
        """Give the outbox a last few seconds, and stop the thread."""
        has_work = not self._stopping and not self._empty.is_set()
        if has_work and not (self._wake_if_up() and self._empty.wait(PATIENCE)):
            _log.warning(
                "Writes wait in %s. The next program here that uses %s will send them.",
                self.outbox.path,
                self._remote.address,
            )
        self._stopping = True
        self._wake.set()

    def _wake_if_up(self) -> bool:
        """Whether the service is there. If it is, the thread is woken to send what waits."""
        if self.outage is not None and time.monotonic() >= self._next_probe:
            self.probe()
        with self._mutex:
            if not self.is_clear:
                self._start()
        if self.outage is None:
            self._wake.set()
        return self.outage is None

    def _begin_backlog(self) -> None:
        if self._empty.is_set():
            self._grace_until, self._room = time.monotonic() + _GRACE, threading.Semaphore(0)
            self._empty.clear()
        self._start()

    def _begin_outage(self, outage: str) -> None:
        with self._mutex:
            if self.outage is None:
                self.outage_count += 1
                # Start over: writes that were set aside may belong to the store that comes back.
                self._last_handled = 0
                self.outbox.keep_notes({"away": outage})
                self.outage = outage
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
                if self.probe() and self._send_all():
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
            while self.outage is None:
                with self._mutex:
                    if (write := self.outbox.next_after(self._last_handled)) is None:
                        self._empty.set()
                        self._thread = None if self.outage is None else self._thread
                        return self._thread is None
                if not has_turn or self._stopping:
                    break
                self._delivery.send(write, marks_held, self.probe)
                self._last_handled = write.number
                if write.number % 2:
                    self._room.release()
        return False
