"""Each method is written once, as steps free of I/O, which `Memory` and `AsyncMemory` both run."""

import asyncio
import functools
import inspect
import json
import os
import secrets
import threading
import time
from collections.abc import Awaitable, Callable, Coroutine, Generator, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, Concatenate, Generic, Literal, ParamSpec, Protocol, Self, TypeVar, overload

import msgspec

from .errors import InvalidInputError
from .wire.common import Operation

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True)
class Call:
    operation: Operation[Any, Any]
    payload: Any
    ids: tuple[str, ...] = ()
    patience: float | None = None
    """Seconds after which a silent server is given up on, with no retry."""
    once: bool = False
    """No retry of any kind."""

    def body(self) -> bytes:
        """NaN is passed on for the service to refuse by name; msgspec would turn it into null."""
        try:
            return json.dumps(self.payload, default=_plain, separators=(",", ":")).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInputError(f"The request cannot be sent as JSON: {error}") from None


LanguageModel = Callable[[str], str | Awaitable[str]]
"""The caller's own model: a function, plain or async, from a prompt to the text of its answer."""


@dataclass(frozen=True)
class Ask:
    """A step that puts a prompt to the caller's model. What that raises reaches the caller."""

    llm: LanguageModel
    prompt: str

    def answer(self) -> str:
        reply = self.llm(self.prompt)
        if inspect.isawaitable(reply):
            return _checked(wait_for(reply))
        return _checked(reply)

    async def answer_async(self) -> str:
        reply = await asyncio.to_thread(self.llm, self.prompt)  # a plain function may block
        return _checked(await reply if inspect.isawaitable(reply) else reply)


def wait_for(awaitable: Awaitable[T]) -> T:
    async def result() -> T:
        return await awaitable

    return asyncio.run_coroutine_threadsafe(result(), _loop(os.getpid())).result()


@functools.cache
def _loop(_process: int) -> asyncio.AbstractEventLoop:
    """Where a blocking memory runs async models.

    It lasts, because their clients keep connections that belong to a loop, and it has a thread of
    its own, because the caller's may be running another, as in a notebook.
    """
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name="lessonledger-llm", daemon=True).start()
    return loop


def _checked(reply: object) -> str:
    if not isinstance(reply, str):
        raise InvalidInputError(f"`llm` must return its answer as text, not {type(reply).__name__}")
    return reply


@dataclass(frozen=True)
class Work:
    """A step that blocks, on a disk or a thread, and so must stay off an event loop."""

    answer: Callable[[], Any]

    async def answer_async(self) -> Any:
        return await asyncio.to_thread(self.answer)


Steps = Generator[Call | Ask | Work, Any, T]


def run_steps(steps: Steps[T], send: Callable[[Call], Any]) -> T:
    try:
        step = next(steps)
        while True:
            try:
                answer = send(step) if isinstance(step, Call) else step.answer()
            except Exception as error:  # noqa: BLE001 - raised where the step was yielded
                step = steps.throw(error)
            else:
                step = steps.send(answer)
    except StopIteration as finished:
        result: T = finished.value
        return result


async def run_steps_async(steps: Steps[T], send: Callable[[Call], Awaitable[Any]]) -> T:
    try:
        step = next(steps)
        while True:
            try:
                answer = await (send(step) if isinstance(step, Call) else step.answer_async())
            except Exception as error:  # noqa: BLE001
                step = steps.throw(error)
            else:
                step = steps.send(answer)
    except StopIteration as finished:
        result: T = finished.value
        return result


def relay(steps: Steps[T], send: Callable[[Call], Steps[Any]]) -> Steps[T]:
    """The same steps, with each call answered by further steps."""
    try:
        step = next(steps)
        while True:
            try:
                answer = (yield from send(step)) if isinstance(step, Call) else (yield step)
            except Exception as error:  # noqa: BLE001
                step = steps.throw(error)
            else:
                step = steps.send(answer)
    except StopIteration as finished:
        result: T = finished.value
        return result


def _plain(value: Any) -> Any:
    if isinstance(value, date):
        return value.isoformat()
    if hasattr(value, "tolist"):  # numpy's and torch's numbers
        return value.tolist()
    return msgspec.to_builtins(value)


def new_key() -> str:
    """Starts with the time, so that new keys sit together in the database's index."""
    return f"{time.time_ns() // 1_000_000:x}-{secrets.token_urlsafe(12)}"


def given(fields: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def call(operation: Operation[Any, T], *ids: str, **fields: Any) -> Steps[T]:
    """One request. A write always carries a key, which is what makes retrying it safe."""
    payload = given(fields)
    if operation.method == "POST":
        payload.setdefault("key", new_key())
    answer: T = yield Call(operation, payload, ids)
    return answer


class Blocking(Protocol):
    is_async: Literal[False]


class Awaiting(Protocol):
    is_async: Literal[True]


class method(Generic[P, T]):  # noqa: N801 - a decorator, like `property`
    """Makes steps a method: plain on a blocking object, a coroutine on an asynchronous one."""

    def __init__(self, steps: Callable[Concatenate[Any, P], Steps[T]]) -> None:
        @functools.wraps(steps)
        def run(owner: Any, /, *args: Any, **kwargs: Any) -> Any:
            return owner._run(steps(owner, *args, **kwargs))

        self._function = run

    @overload
    def __get__(self, owner: None, kind: type) -> Self: ...
    @overload
    def __get__(self, owner: Blocking, kind: type) -> Callable[P, T]: ...
    @overload
    def __get__(self, owner: Awaiting, kind: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    def __get__(self, owner: Any, kind: type) -> Any:
        return self._function.__get__(owner, kind)
