"""Where colonies run: on this machine's cores, or on a Dask cluster."""

import multiprocessing
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from typing import TypeVar

from arena.tournament import follow_parent, usable_cores

A = TypeVar("A")
B = TypeVar("B")


def on_processes(work: Callable[[A], B], jobs: Sequence[A], workers: int | None) -> Iterator[B]:
    """Results as they come."""
    workers = min(workers or usable_cores(), len(jobs))
    if workers <= 1:
        yield from map(work, jobs)
        return
    others = set(multiprocessing.active_children())
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), follow_parent) as pool:
        try:
            for future in as_completed([pool.submit(work, job) for job in jobs]):
                yield future.result()
        except BaseException:
            # A colony can be killed at any point, so Ctrl-C need not wait for one.
            for process in set(multiprocessing.active_children()) - others:
                process.kill()
            raise


def on_cluster(work: Callable[[A], B], jobs: Sequence[A], scheduler: str) -> Iterator[B]:
    try:
        import distributed
    except ImportError:
        raise ValueError("--scheduler needs Dask: pip install 'lessonledger[cluster]'") from None
    with distributed.Client(scheduler, set_as_default=False) as client:
        futures = client.map(work, jobs, pure=False)
        for future in distributed.as_completed(futures, loop=client.loop):
            yield future.result()
