"""Pydantic AI: `Agent(..., capabilities=[Lessons(memory, score)])`."""

import copy
from collections.abc import Awaitable, Callable
from typing import Any, Self

from pydantic_ai import RunContext
from pydantic_ai.capabilities import AbstractCapability

from .experiment import Experiment


class Lessons(Experiment, AbstractCapability):
    _prompt = ""

    async def for_run(self, ctx: RunContext) -> Self:
        return copy.copy(self)

    def get_instructions(self) -> Callable[[], Awaitable[str]]:
        async def lessons() -> str:
            return self._prompt.strip()

        return lessons

    async def wrap_run(self, ctx: RunContext, *, handler: Callable[[], Awaitable[Any]]) -> Any:
        parts = [ctx.prompt] if isinstance(ctx.prompt, str) else ctx.prompt or []
        task = "\n".join(part for part in parts if isinstance(part, str))
        async with await self.open_async(task, ctx.model.model_name, ctx) as run:
            self._prompt = run.prompt
            await run.finish_async(result := await handler())
        return result
