"""Reflecting on an agent's failures in the background, within a budget of model calls."""

import asyncio
import logging
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import wait
from typing import Any

from ..errors import InvalidInputError
from ..memory import Memory
from ..steps import LanguageModel
from ..threads import PerProcess, wait_for

REFLECTIONS = 20

log = logging.getLogger("lessonledger")


class Reflector:
    """Reflects in a background thread, so that no run waits for it or sees its errors."""

    def __init__(self, memory: Memory, reflect: bool | LanguageModel, calls: int) -> None:
        if not (isinstance(reflect, bool) or callable(reflect)):
            raise InvalidInputError("`reflect` is True, or a function from a prompt to its answer")
        if not isinstance(calls, int) or calls < 0:
            raise InvalidInputError(f"`reflections` must be a number of calls, not {calls!r}")
        self._memory, self.calls_left = memory, calls if reflect else 0
        self._llm = reflect if callable(reflect) else None
        self._own: dict[str | None, LanguageModel] = {}
        self._busy = PerProcess(threading.Lock)

    def offer(self, name: str | None, llm: LanguageModel) -> None:
        """Notes how to call the agent's own model, under the framework's name for it."""
        if self.calls_left:
            self._own[name] = llm

    def after_failure(self, framework_name: str | None, **about: Any) -> None:
        """Starts a reflection, unless one is already under way."""
        llm = self._llm or self._own.get(framework_name)
        if llm and self.calls_left and self._busy.get().acquire(blocking=False):
            threading.Thread(target=self._reflect, args=(llm, about), daemon=True).start()

    def _reflect(self, llm: LanguageModel, about: dict[str, Any]) -> None:
        def counted(prompt: str) -> Any:
            self.calls_left -= 1
            if not self.calls_left:
                log.info("Reflection has used its last call. `reflections` allows more.")
            return llm(prompt)

        try:
            for lesson in self._memory.reflect(counted, limit=min(self.calls_left, 3), **about):
                log.info("Reflection wrote %s: %s", lesson.id, lesson.text)
        except Exception as error:  # noqa: BLE001 - whatever the model's client raises
            log.warning("Reflection failed: %r", error)
        finally:
            self._busy.get().release()


def on_this_loop(ask: Callable[[str], Coroutine[Any, Any, str]]) -> LanguageModel:
    """Lets a thread call an async model on the agent's loop, which owns its connections."""
    loop = asyncio.get_running_loop()

    def llm(prompt: str) -> str:
        if not loop.is_closed():
            # A loop that is idle between blocking runs will make the call during the next.
            answer = asyncio.run_coroutine_threadsafe(ask(prompt), loop)
            while not (answer.done() or loop.is_closed()):
                wait([answer], timeout=0.2)
            if answer.done() and not answer.cancelled():
                return answer.result()
        return wait_for(ask(prompt))

    return llm
