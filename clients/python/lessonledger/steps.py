"""Each method is written once, as steps free of I/O, which `Memory` and `AsyncMemory` both run."""

import functools
import inspect
import json
import os
import time
from base64 import urlsafe_b64encode
from collections.abc import Awaitable, Callable, Coroutine, Generator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import (
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    cast,
    overload,
)

import msgspec

from .errors import InvalidInputError
from .threads import in_thread, wait_for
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
    expects: Mapping[str, str] | None = None
    """What its ids should mean: see `wire.common.EXPECTS`."""

    def body(self) -> bytes:
        with suppress(TypeError, ValueError, RecursionError):
            if b"null" not in (body := _encode(self.payload)):
                return body
        # Slower, but it passes on NaN and lone surrogates for the service to refuse by name.
        try:
            return json.dumps(self.payload, default=_plain, separators=(",", ":")).encode()
        except (TypeError, ValueError, RecursionError) as error:
            raise InvalidInputError(f"The request cannot be sent as JSON: {error}") from None


def _plain(value: Any) -> Any:
    """Converts numpy's and torch's numbers, through their `tolist`."""
    if isinstance(value, str):
        return str(value)
    return value.tolist() if hasattr(value, "tolist") else msgspec.to_builtins(value)


_encode = msgspec.json.Encoder(enc_hook=_plain).encode

LanguageModel = Callable[[str], str | Awaitable[str]]
"""The caller's own model: a function, plain or async, from a prompt to the text of its answer."""


@dataclass(frozen=True)
class Ask:
    """A step that puts a prompt to the caller's model. What that raises reaches the caller."""

    llm: LanguageModel
    prompt: str

    def answer(self) -> str:
        reply = self.llm(self.prompt)
        return _checked(wait_for(reply) if inspect.isawaitable(reply) else reply)

    async def answer_async(self) -> str:
        reply = await in_thread(self.llm, self.prompt)  # a plain function may block
        return _checked(await reply if inspect.isawaitable(reply) else reply)


def _checked(reply: object) -> str:
    if not isinstance(reply, str):
        raise InvalidInputError(f"`llm` must return its answer as text, not {type(reply).__name__}")
    return reply


@dataclass(frozen=True)
class Work:
    """A step that blocks, on a disk or a thread, and so must stay off an event loop."""

    answer: Callable[[], Any]

    async def answer_async(self) -> Any:
        return await in_thread(self.answer)


Step = Call | Ask | Work
Steps = Generator[Step, Any, T]


async def run_steps_async(steps: Steps[T], send: Callable[[Call], Awaitable[Any]]) -> T:
    return await _drive(steps, lambda s: send(s) if isinstance(s, Call) else s.answer_async())


def run_steps(steps: Steps[T], send: Callable[[Call], Any]) -> T:
    async def answer(step: Step) -> Any:
        return send(step) if isinstance(step, Call) else step.answer()

    try:
        _drive(steps, answer).send(None)  # it never has to wait, so it needs no event loop
    except StopIteration as finished:
        return cast(T, finished.value)
    raise AssertionError("A blocking step was suspended")


async def _drive(steps: Steps[T], answer: Callable[[Step], Awaitable[Any]]) -> T:
    try:
        step = next(steps)
        while True:
            try:
                result = await answer(step)
            except Exception as error:  # noqa: BLE001 - raised where the step was yielded
                step = steps.throw(error)
            else:
                step = steps.send(result)
    except StopIteration as finished:
        return cast(T, finished.value)


def new_key() -> str:
    """Starts with the time, so that new keys sit together in the database's index."""
    return f"{time.time_ns() // 1_000_000:x}-{urlsafe_b64encode(os.urandom(12)).decode()}"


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
