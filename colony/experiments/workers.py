"""Where colonies run: on this machine's cores, or on a Dask cluster.

Jobs come in queues. Those of one queue run in turn, and different queues run at the same time.
"""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from typing import TypeVar

from arena.tournament import follow_parent, usable_cores
from colony.errors import StopError

A = TypeVar("A")
B = TypeVar("B")


def on_processes(
    work: Callable[[A], B], queues: Sequence[Sequence[A]], workers: int | None
) -> Iterator[tuple[A, B]]:
    """Each job with its result, as they come."""
    workers = min(workers or usable_cores(), len(queues))
    if workers <= 1:
        yield from ((job, work(job)) for queue in queues for job in queue)
        return
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), follow_parent) as pool:
        try:
            yield from ((job, future.result()) for job, future in _done(pool, work, queues))
        except BrokenProcessPool:
            raise StopError("A worker was killed. The same command resumes") from None
        except BaseException:
            # A colony can be killed at any point, so Ctrl-C need not wait for one.
            for process in set(multiprocessing.active_children()) - others:
                process.kill()
            raise


def on_cluster(
    work: Callable[[A], B], queues: Sequence[Sequence[A]], scheduler: str
) -> Iterator[tuple[A, B | str]]:
    """A job that Dask gave up, because workers kept dying under it, has a message as its result."""
    try:
        import distributed
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'lessonledger[cluster]'") from None
    with distributed.Client(scheduler, set_as_default=False) as client:
        for job, future in _done(client.get_executor(pure=False), work, queues):
            given_up = isinstance(future.exception(), distributed.KilledWorker)
            yield job, "the workers that ran it died" if given_up else future.result()


def _done(
    executor: Executor, work: Callable[[A], B], queues: Sequence[Sequence[A]]
) -> Iterator[tuple[A, Future[B]]]:
    running = {executor.submit(work, queue[0]): queue for queue in queues}
    while running:
        for future in wait(running, return_when=FIRST_COMPLETED).done:
            job, *rest = running.pop(future)
            yield job, future
            if rest:
                running[executor.submit(work, rest[0])] = rest
