"""OpenAI Agents: `Runner = LessonRunner(memory, score)`, in place of the SDK's own."""

import inspect
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any, Unpack

from agents import Agent, RunConfig, Runner, RunResult, RunResultStreaming
from agents.models import get_default_model

from ..memory import AsyncMemory, Memory
from .experiment import Experiment, Options, Scorer, within


class LessonRunner:
    """A runner rather than hooks, because the SDK has no hook for a run that raises."""

    def __init__(self, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]):
        self._experiment = Experiment(memory, score, **options)

    async def run(self, starting_agent: Agent, input: Any, **options: Any) -> RunResult:
        task, model = _task(input), _model(starting_agent, _config(options))
        episode = await self._experiment.open_async(task, model, options.get("context"))
        async with within(episode):
            result = await Runner.run(
                starting_agent, input, **_with(episode.prompt, model, options)
            )
            await self._experiment.finish_async(episode, task, result)
        return result

    def run_sync(self, starting_agent: Agent, input: Any, **options: Any) -> RunResult:
        task, model = _task(input), _model(starting_agent, _config(options))
        with self._experiment.open(task, model, options.get("context")) as episode:
            result = Runner.run_sync(starting_agent, input, **_with(episode.prompt, model, options))
            self._experiment.finish(episode, task, result)
        return result

    @asynccontextmanager
    async def run_streamed(
        self, starting_agent: Agent, input: Any, **options: Any
    ) -> AsyncIterator[RunResultStreaming]:
        """Read the events inside `async with`. The result is scored when the block ends."""
        task, model = _task(input), _model(starting_agent, _config(options))
        episode = await self._experiment.open_async(task, model, options.get("context"))
        async with within(episode):
            options = _with(episode.prompt, model, options)
            yield (result := Runner.run_streamed(starting_agent, input, **options))
            await self._experiment.finish_async(episode, task, result)


def _with(prompt: str, model: str | None, options: dict[str, Any]) -> dict[str, Any]:
    config = _config(options)

    async def add_lessons(call: Any) -> Any:
        theirs = config.call_model_input_filter
        data = theirs(call) if theirs else call.model_data
        data = await data if inspect.isawaitable(data) else data
        # After a handoff to another model they stop: the evidence is on the first one's name.
        if not prompt or _model(call.agent, config) != model:
            return data
        return replace(data, instructions=(data.instructions or "") + prompt)

    return options | {"run_config": replace(config, call_model_input_filter=add_lessons)}


def _config(options: dict[str, Any]) -> RunConfig:
    config = options.get("run_config") or {}
    return RunConfig(**config) if isinstance(config, dict) else config


def _model(agent: Agent, config: RunConfig) -> str | None:
    model = config.model or agent.model or get_default_model()
    return model if isinstance(model, str) else getattr(model, "model", None)


def _task(input: Any) -> str:
    if isinstance(input, list):
        input = next((item["content"] for item in input[::-1] if item.get("role") == "user"), "")
    if isinstance(input, list):
        return "\n".join(part["text"] for part in input if "text" in part)
    return input if isinstance(input, str) else ""
