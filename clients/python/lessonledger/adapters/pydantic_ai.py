"""Pydantic AI: `Agent(..., capabilities=[Lessons(memory, score)])`."""

import copy
from collections.abc import Awaitable, Callable
from typing import Any, Self, Unpack

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability

from ..memory import AsyncMemory, Memory
from .experiment import Experiment, Options, Scorer, within


class Lessons(AbstractCapability):
    def __init__(self, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]):
        super().__init__()
        self._experiment, self._prompt = Experiment(memory, score, **options), ""

    async def for_run(self, ctx: RunContext) -> Self:
        return copy.copy(self)

    def get_instructions(self) -> Callable[[], Awaitable[str]]:
        async def lessons() -> str:
            return self._prompt.strip()

        return lessons

    async def wrap_run(self, ctx: RunContext, *, handler: Callable[[], Awaitable[Any]]) -> Any:
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
        task = "\n".join(part for part in parts if isinstance(part, str))
        episode = await self._experiment.open_async(task, ctx.model.model_name, ctx)
        self._prompt = episode.prompt
        async with within(episode):
            result = await handler()
            await self._experiment.finish_async(episode, task, result)
        return result
