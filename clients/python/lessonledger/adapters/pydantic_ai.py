"""Pydantic AI: `Agent(..., capabilities=[Lessons(memory, score)])`."""

import asyncio
import copy
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any, Self

from pydantic_ai import (
    DeferredToolRequests,
    InstructionPart,
    ModelRequest,
    ModelResponse,
    RunContext,
    TextContent,
    UserPromptPart,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.direct import model_request
from pydantic_ai.models.wrapper import WrapperModel

from ..threads import in_thread
from .experiment import SAVED_AS, Experiment, Run, Saved
from .reflector import on_this_loop


class Lessons(Experiment, AbstractCapability):
    _run: Run | None = None
    _caller: asyncio.Task[Any] | None = None

    async def for_run(self, ctx: RunContext) -> Self:
        return copy.copy(self)

    def get_model_settings(self) -> None:
        """Changes no setting. Unlike the async hooks, it is called in the caller's own task."""
        with suppress(RuntimeError):  # no event loop, as when the agent is made
            self._caller = asyncio.current_task()

    def get_wrapper_model(self, model: Any) -> Any:
        """Adds the lessons in a wrapper of the model, where no other capability can remove them."""
        return _WithLessons(model, self._run, self._ctx) if self._run else None

    async def wrap_run(self, ctx: RunContext, *, handler: Callable[[], Awaitable[Any]]) -> Any:
        async with Run(self, self._paused_in(ctx)) as run:
            self._run, self._ctx = run, ctx
            try:
                result = await handler()
            except asyncio.CancelledError:
                # A timeout cancels the caller's task too. Leaving a stream cancels only this one.
                if self._caller and not self._caller.cancelling():
                    await asyncio.shield(in_thread(run.stop, GeneratorExit()))
                raise
            if isinstance(result.output, DeferredToolRequests):
                self._pause(ctx, result.response, run.saved)
            elif not _only_compacted(result):
                await run.finish_async(result)
        return result

    def _pause(self, ctx: RunContext, response: Any, saved: Saved | None) -> None:
        """Saves the run in its response, and here too, since a browser may drop the metadata."""
        response.metadata = {**(response.metadata or {}), SAVED_AS: saved}
        self._keep_for_resume(_calls(ctx, response), saved)

    def _paused_in(self, ctx: RunContext) -> Saved | None:
        last = next((each for each in ctx.messages[::-1] if isinstance(each, ModelResponse)), None)
        if last is None or not last.tool_calls:
            return None
        saved: Saved | None = (last.metadata or {}).get(SAVED_AS)
        return saved or self._unfinished.get(_calls(ctx, last))


class _WithLessons(WrapperModel):
    def __init__(self, model: Any, run: Run, ctx: RunContext) -> None:
        super().__init__(model)
        self._run, self._ctx = run, ctx

    async def request(
        self, messages: Any, model_settings: Any, model_request_parameters: Any
    ) -> Any:
        parameters = await self._with_lessons(messages, model_request_parameters)
        response = await super().request(messages, model_settings, parameters)
        self._run.answered = True
        return response

    @asynccontextmanager
    async def request_stream(
        self,
        messages: Any,
        model_settings: Any,
        model_request_parameters: Any,
        run_context: Any = None,
    ) -> AsyncIterator[Any]:
        parameters = await self._with_lessons(messages, model_request_parameters)
        async with super().request_stream(
            messages, model_settings, parameters, run_context
        ) as stream:
            self._run.answered = True
            yield stream

    async def _ask(self, prompt: str) -> str:
        response = await model_request(self.wrapped, [ModelRequest.user_text_prompt(prompt)])
        return response.text or ""

    async def _with_lessons(self, messages: Any, parameters: Any) -> Any:
        asked = (
            p.content
            for m in messages[::-1]
            for p in m.parts[::-1]
            if isinstance(p, UserPromptPart)
        )
        self._run.offer(self.model_name, on_this_loop(self._ask))
        task = _text(self._ctx.prompt or next(asked, ""))
        if not (prompt := await self._run.open_async(task, self.model_name, self._ctx)):
            return parameters
        lessons = InstructionPart(prompt.strip(), dynamic=True)
        return replace(
            parameters, instruction_parts=[*(parameters.instruction_parts or ()), lessons]
        )


def _only_compacted(result: Any) -> bool:
    new = result.new_messages()
    return result.output is None and not (new and isinstance(new[-1], ModelResponse))


def _text(content: str | Sequence[Any]) -> str:
    parts = [content] if isinstance(content, str) else content
    texts = (part.content if isinstance(part, TextContent) else part for part in parts)
    return "\n".join(text for text in texts if isinstance(text, str))


def _calls(ctx: RunContext, response: Any) -> tuple[str | None, ...]:
    return (ctx.conversation_id, *(call.tool_call_id for call in response.tool_calls))
