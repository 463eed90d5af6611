"""OpenAI Agents: `Runner = LessonRunner(memory, score)`, in place of the SDK's own."""

import inspect
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from agents import Agent, RunConfig, Runner, RunResult, RunResultStreaming
from agents.models import get_default_model

from .experiment import Experiment


class LessonRunner(Experiment):
    """A runner rather than hooks, because the SDK has no hook for a run that raises."""

    async def run(self, starting_agent: Agent, input: Any, **options: Any) -> RunResult:
        async with await self.open_async(*_about(starting_agent, input, options)) as run:
            options = _with_lessons(run.prompt, starting_agent, options)
            await run.finish_async(result := await Runner.run(starting_agent, input, **options))
        return result

    def run_sync(self, starting_agent: Agent, input: Any, **options: Any) -> RunResult:
        with self.open(*_about(starting_agent, input, options)) as run:
            options = _with_lessons(run.prompt, starting_agent, options)
            run.finish(result := Runner.run_sync(starting_agent, input, **options))
        return result

    @asynccontextmanager
    async def run_streamed(
        self, starting_agent: Agent, input: Any, **options: Any
    ) -> AsyncIterator[RunResultStreaming]:
        """Read the events inside `async with`. The result is scored when the block ends."""
        async with await self.open_async(*_about(starting_agent, input, options)) as run:
            options = _with_lessons(run.prompt, starting_agent, options)
            yield (result := Runner.run_streamed(starting_agent, input, **options))
            await run.finish_async(result)


def _about(agent: Agent, input: Any, options: dict[str, Any]) -> tuple[str, str | None, Any]:
    """The task, the model and the context."""
    if isinstance(input, list):
        input = next((item["content"] for item in input[::-1] if item.get("role") == "user"), "")
    if isinstance(input, list):
        input = "\n".join(part["text"] for part in input if "text" in part)
    task = input if isinstance(input, str) else ""
    return task, _model(agent, _config(options)), options.get("context")


def _with_lessons(prompt: str, first: Agent, options: dict[str, Any]) -> dict[str, Any]:
    config = _config(options)

    async def add_lessons(call: Any) -> Any:
        theirs = config.call_model_input_filter
        data = theirs(call) if theirs else call.model_data
        data = await data if inspect.isawaitable(data) else data
        # After a handoff to another model they stop: the evidence is on the first one's name.
        if not prompt or _model(call.agent, config) != _model(first, config):
            return data
        return replace(data, instructions=(data.instructions or "") + prompt)

    return options | {"run_config": replace(config, call_model_input_filter=add_lessons)}


def _config(options: dict[str, Any]) -> RunConfig:
    config = options.get("run_config") or {}
    return RunConfig(**config) if isinstance(config, dict) else config


def _model(agent: Agent, config: RunConfig) -> str | None:
    model = config.model or agent.model or get_default_model()
    return model if isinstance(model, str) else getattr(model, "model", None)
