"""Running a Python function as an audit's agent: here, on threads, on a loop or on an executor."""

import inspect
import math
import time
from collections.abc import Awaitable, Callable, Iterator, Mapping
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from traceback import format_exception
from typing import TYPE_CHECKING, Any, SupportsFloat

from ..caller import ends, storable
from ..chat import ChatAccessError, ChatUnavailableError
from ..errors import InvalidInputError, UnavailableError
from ..threads import background_loop, wait_for
from ..wire.audits import MAX_METRICS
from .journal import Attempt

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

Outcome = SupportsFloat | Mapping[str, SupportsFloat]
RunTask = Callable[[Any, str], Outcome | Awaitable[Outcome]]
"""From a task and the lessons' prompt to a bool, a number, or a value for each metric."""
Submit = Callable[[str, Any, str, str], "Future[Attempt]"]
"""Takes the metric, the task, the prompt and the run's name."""

_AWAY = (ConnectionError, UnavailableError, ChatUnavailableError, ChatAccessError)
_BUSY = (408, 429, 502, 503, 504, 529)
_LONGEST_ERROR = 2_000
_LONGEST_NAME = 100
_LARGEST = 1e18


@contextmanager
def workers(
    run: RunTask, jobs: int, executor: Executor | None, loop: "AbstractEventLoop | None"
) -> Iterator[Submit]:
    """Chooses where `run` is called. With one job and no `loop`, that is this thread."""
    _check(run)
    if executor is not None:
        yield lambda *job: executor.submit(_attempt, run, *job)
    elif inspect.iscoroutinefunction(run):
        from asyncio import run_coroutine_threadsafe

        on = loop or background_loop.get()
        yield lambda *job: run_coroutine_threadsafe(_attempt_async(run, *job), on)
    elif jobs == 1 and loop is None:
        yield lambda *job: _done(_attempt(run, *job))
    else:
        threads = ThreadPoolExecutor(jobs, "lessonledger-audit")
        try:
            yield partial(threads.submit, partial(_attempt, run, loop=loop))
        finally:
            threads.shutdown(wait=False, cancel_futures=True)


def _check(run: RunTask) -> None:
    try:
        with suppress(ValueError):  # some built-in functions have no signature
            inspect.signature(run, follow_wrapped=False).bind("task", "prompt")
    except TypeError as error:
        raise InvalidInputError(f"`run` is called as run(task, prompt): {error}") from None


def _done(attempt: Attempt) -> "Future[Attempt]":
    future: Future[Attempt] = Future()
    future.set_result(attempt)
    return future


def _attempt(
    run: RunTask,
    metric: str,
    task: Any,
    prompt: str,
    _name: str,  # Dask would take two calls with the same arguments for one
    loop: "AbstractEventLoop | None" = None,
) -> Attempt:
    began = time.monotonic()
    try:
        outcome = run(task, prompt)
        outcome = wait_for(outcome, loop) if inspect.isawaitable(outcome) else outcome
    except Exception as error:  # noqa: BLE001 - the agent's failure
        return _broken(error, began)
    return Attempt(scores_of(outcome, metric), seconds=time.monotonic() - began)


async def _attempt_async(run: Any, metric: str, task: Any, prompt: str, _name: str) -> Attempt:
    began = time.monotonic()
    try:
        outcome = await run(task, prompt)
    except Exception as error:  # noqa: BLE001 - the agent's failure
        return _broken(error, began)
    return Attempt(scores_of(outcome, metric), seconds=time.monotonic() - began)


def _broken(error: Exception, began: float) -> Attempt:
    """Turns an error into a failed run, or into an outage if its HTTP status says so."""
    away = isinstance(error, _AWAY) or getattr(error, "status_code", None) in _BUSY
    text = ends(storable("".join(format_exception(error)).strip()), _LONGEST_ERROR)
    return Attempt(error=text, away=away, seconds=time.monotonic() - began)


def scores_of(outcome: object, metric: str) -> dict[str, float]:
    named = outcome if isinstance(outcome, Mapping) else {metric: outcome}
    if metric not in named:
        raise InvalidInputError(f"The outcome must include the metric {metric!r}")
    return checked_scores(named)


def checked_scores(named: Mapping[str, object]) -> dict[str, float]:
    if len(named) > MAX_METRICS:
        raise InvalidInputError(f"An outcome may have {MAX_METRICS} metrics, not {len(named):,}")
    scores = {}
    for name, value in named.items():
        if not isinstance(value, SupportsFloat):
            found = type(value).__name__
            raise InvalidInputError(f"The outcome {name!r} must be a bool or a number, not {found}")
        if not math.isfinite(value) or abs(float(value)) > _LARGEST:
            raise InvalidInputError(f"The outcome {name!r} is {value}, which cannot be compared")
        if not 0 < len(key := str(name).strip()) <= _LONGEST_NAME:
            raise InvalidInputError(
                f"A metric's name has 1 to 100 characters, unlike {name!r:.120}"
            )
        scores[key] = float(value)
    return scores
