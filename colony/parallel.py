"""Work on threads that neither hold up Ctrl-C nor lose what the others have paid for."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def in_parallel(work: Callable[[A], B], items: Sequence[A], width: int) -> Iterator[B]:
    """Finish every item, then yield the results in order, up to the first that raised."""
    if width == 1:
        yield from [work(item) for item in items]
        return
    slots = threading.Semaphore(width)

    def finish(item: A, future: Future[B]) -> None:
        try:
            with slots:
                future.set_result(work(item))
        except BaseException as error:  # noqa: BLE001 - raised again by `result`
            future.set_exception(error)

    futures: list[Future[B]] = [Future() for _ in items]
    for job in zip(items, futures, strict=True):
        # ThreadPoolExecutor joins its threads at exit, however long a model takes to answer.
        threading.Thread(target=finish, args=job, daemon=True).start()
    wait(futures)
    for future in futures:
        yield future.result()
