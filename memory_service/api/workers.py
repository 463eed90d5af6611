"""Several processes on one socket. One that dies is replaced, and none outlives its parent.

uvicorn has a supervisor, but if that is killed its workers live on and keep the port.
"""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.process import BaseProcess

from .monitoring.logs import log

_LOOK_SECONDS = 0.5


def supervise(count: int, work: Callable[[int], None]) -> None:
    """Run `work(0)`, `work(1)`, ..., until a signal; then let each finish its requests."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    workers = [_start(work, index) for index in range(count)]
    while not stopping.wait(_LOOK_SECONDS):
        for index, worker in enumerate(workers):
            if worker.exitcode is not None and not stopping.is_set():
                fields = {"worker": worker.pid, "exit": worker.exitcode}
                log.error("replacing a worker that ended", extra={"fields": fields})
                workers[index] = _start(work, index)
    for worker in workers:
        worker.terminate()
    for worker in workers:
        worker.join()


def _start(work: Callable[[int], None], index: int) -> BaseProcess:
    worker = multiprocessing.get_context("spawn").Process(target=_run, args=(work, index))
    worker.start()
    return worker


def _run(work: Callable[[int], None], index: int) -> None:
    threading.Thread(target=_follow_parent, daemon=True).start()
    work(index)


def _follow_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)
