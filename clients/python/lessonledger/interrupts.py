"""Telling a person's Ctrl-C from a timeout. In asyncio, both arrive as a cancellation."""

import signal
import sys
import threading
from typing import Any


class CtrlC:
    """Watches from its making until `stop`. The program's own handler still gets each signal."""

    def __init__(self) -> None:
        self._pressed = False
        if _on_main_thread():
            handler = signal.getsignal(signal.SIGINT)
            if callable(handler) and not isinstance(handler, _Noting):
                signal.signal(signal.SIGINT, _Noting(handler))
            _watching.add(self)

    def stop(self, error: BaseException | None) -> bool:
        """Whether Ctrl-C ended the work. A program may also catch it, and let the work end."""
        _watching.discard(self)
        if _on_main_thread():
            if not _watching and isinstance(handler := signal.getsignal(signal.SIGINT), _Noting):
                signal.signal(signal.SIGINT, handler.theirs)
            return self._pressed and error is not None
        # Only the main thread gets the signal, and it may be waiting for this one as it unwinds.
        handled: Any = sys._current_exceptions().get(threading.main_thread().ident or 0)
        return isinstance(handled[1] if isinstance(handled, tuple) else handled, KeyboardInterrupt)


class _Noting:
    def __init__(self, theirs: Any) -> None:
        self.theirs = theirs

    def __call__(self, number: int, frame: object) -> None:
        for watcher in tuple(_watching):
            watcher._pressed = True
        self.theirs(number, frame)


_watching = set[CtrlC]()


def _on_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
