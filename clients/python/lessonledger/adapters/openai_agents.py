"""OpenAI Agents: `Runner = LessonRunner(memory, score)`, in place of the SDK's own."""

import asyncio
import inspect
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from agents import (
    Agent,
    InputGuardrailTripwireTriggered,
    RunConfig,
    RunHooks,
    Runner,
    RunResult,
    RunResultStreaming,
    RunState,
)
from agents.models import get_default_model

from ..threads import in_thread
from .experiment import SAVED_AS, Experiment, Run
from .reflector import on_this_loop


class LessonRunner(Experiment):
    """A runner rather than hooks, because the SDK has no hook for a run that raises."""

    refusals = (InputGuardrailTripwireTriggered,)

    async def run(self, starting_agent: Agent, input: Any, **options: Any) -> RunResult:
        async with self._run_from(input) as run:
            options = _Delivery(run, starting_agent, input, options).options
            result = await Runner.run(starting_agent, input, **options)
            if not result.interruptions:
                await run.finish_async(result)
        return result

    def run_sync(self, starting_agent: Agent, input: Any, **options: Any) -> RunResult:
        with self._run_from(input) as run:
            options = _Delivery(run, starting_agent, input, options).options
            result = Runner.run_sync(starting_agent, input, **options)
            if not result.interruptions:
                run.finish(result)
        return result

    @asynccontextmanager
    async def run_streamed(
        self, starting_agent: Agent, input: Any, **options: Any
    ) -> AsyncIterator[RunResultStreaming]:
        """Read the events inside `async with`. Its end waits for the run's, and scores it."""
        async with self._run_from(input) as run:
            options = _Delivery(run, starting_agent, input, options).options
            result = Runner.run_streamed(starting_agent, input, **options)
            events, readers = result.stream_events, list[AsyncGenerator[Any]]()

            def stream_events() -> AsyncGenerator[Any]:
                readers.append(events())
                return readers[-1]

            result.stream_events = stream_events
            yield result
            try:
                for reader in readers:  # the run waits for one that was left halfway
                    await reader.aclose()
                async for _ in events():
                    pass
            except Exception as error:  # noqa: BLE001 - the reader has had it, or left before it
                await in_thread(run.fail, error)
                return
            if result.final_output is None and not result.interruptions:
                await in_thread(run.fail, asyncio.CancelledError())
            elif not result.interruptions:
                await run.finish_async(result)

    def _run_from(self, input: Any) -> Run:
        return Run(self, _saved_in(input._context) if isinstance(input, RunState) else None)


class _Delivery(RunHooks):
    """Adds the lessons to the calls of the agent that leads the run.

    An agent that is called as a tool inherits the run's filter, but not its hooks.
    """

    def __init__(self, run: Run, first: Agent, input: Any, options: dict[str, Any]) -> None:
        config = options.get("run_config") or {}
        self._config = RunConfig(**config) if isinstance(config, dict) else config
        self._run, self._task = run, _task(input)
        self._leader = input._current_agent if isinstance(input, RunState) else first
        self._model = self._model_of(first)
        self._theirs = options.get("hooks") or RunHooks()
        for name in dir(RunHooks):
            if name.startswith("on_") and name not in vars(_Delivery):
                setattr(self, name, getattr(self._theirs, name))
        config = replace(self._config, call_model_input_filter=self._add_lessons)
        self.options = options | {"run_config": config, "hooks": self}

    async def on_agent_start(self, context: Any, agent: Agent) -> None:
        self._leader = agent
        await self._theirs.on_agent_start(context, agent)

    async def on_llm_end(self, context: Any, agent: Agent, response: Any) -> None:
        self._run.answered = True
        # A `RunState` has no room for notes, but keeps this field, which only nested runs use.
        if context.tool_input is None or _saved_in(context):
            context.tool_input = {SAVED_AS: self._run.saved}
        await self._theirs.on_llm_end(context, agent, response)

    async def _add_lessons(self, call: Any) -> Any:
        task, theirs = (
            self._task or _task(call.model_data.input),
            self._config.call_model_input_filter,
        )
        data = theirs(call) if theirs else call.model_data
        data = await data if inspect.isawaitable(data) else data
        # A handoff to another model gets no lessons, since the episode names the first.
        if call.agent is not self._leader or self._model_of(call.agent) != self._model:
            return data
        self._run.offer(self._model, on_this_loop(partial(self._ask, call.agent)))
        prompt = await self._run.open_async(task, self._model, call.context)
        return replace(data, instructions=(data.instructions or "") + prompt) if prompt else data

    async def _ask(self, agent: Agent, prompt: str) -> str:
        writer = Agent(name="Reflection", model=self._config.model or agent.model)
        config = RunConfig(
            model_provider=self._config.model_provider,
            tracing_disabled=self._config.tracing_disabled,
            trace_include_sensitive_data=self._config.trace_include_sensitive_data,
        )
        return str((await Runner.run(writer, prompt, run_config=config)).final_output)

    def _model_of(self, agent: Agent) -> str | None:
        model = self._config.model or agent.model or get_default_model()
        return model if isinstance(model, str) else getattr(model, "model", None)


def _task(input: Any) -> str:
    if isinstance(input, list):
        input = next((item["content"] for item in input[::-1] if item.get("role") == "user"), "")
    if isinstance(input, list):
        input = "\n".join(part["text"] for part in input if "text" in part)
    return input if isinstance(input, str) else ""


def _saved_in(context: Any) -> Any:
    return context.tool_input.get(SAVED_AS) if isinstance(context.tool_input, dict) else None
