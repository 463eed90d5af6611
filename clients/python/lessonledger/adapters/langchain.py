"""LangChain and LangGraph: `create_agent(..., middleware=[Lessons(memory, score)])`."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Annotated, Any, NotRequired, Unpack

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from ..episode import Episode, ShelteredOpening
from ..memory import AsyncMemory, Memory
from .experiment import Experiment, Options, Scorer, within

_RUN = "lessonledger"


class _State(AgentState):
    # Plain values, so that a checkpoint can resume the run in another process.
    lessonledger: NotRequired[Annotated[dict[str, Any] | None, PrivateStateAttr]]  # type: ignore[valid-type]


class Lessons(AgentMiddleware):
    """List it first, so that it sees only the errors that no other middleware recovers from."""

    state_schema = _State

    def __init__(self, memory: Memory | AsyncMemory, score: Scorer, **options: Unpack[Options]):
        self._experiment = Experiment(memory, score, **options)

    def before_agent(self, state: Any, runtime: Any) -> dict[str, None]:
        return {_RUN: None}

    def wrap_model_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        run = request.state.get(_RUN) or self._open(request)
        return _keeping(run, self._call(run, handler, _with_lessons(request, run["prompt"])))

    async def awrap_model_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        run = request.state.get(_RUN) or await asyncio.to_thread(self._open, request)
        return _keeping(run, await self._acall(run, handler, _with_lessons(request, run["prompt"])))

    def wrap_tool_call(self, request: Any, handler: Callable[[Any], Any]) -> Any:
        return self._call(request.state.get(_RUN), handler, request)

    async def awrap_tool_call(self, request: Any, handler: Callable[[Any], Awaitable[Any]]) -> Any:
        return await self._acall(request.state.get(_RUN), handler, request)

    def after_agent(self, state: Any, runtime: Any) -> None:
        if run := state.get(_RUN):
            with self._episode(run) as episode:
                self._experiment.finish(episode, run["task"], state)

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        if run := state.get(_RUN):
            async with within(episode := self._episode(run)):
                await self._experiment.finish_async(episode, run["task"], state)

    def _open(self, request: Any) -> dict[str, Any]:
        asked = (str(m.text) for m in reversed(request.messages) if isinstance(m, HumanMessage))
        task, model = next(asked, ""), request.model._get_ls_params().get("ls_model_name")
        episode = self._experiment.open(task, model, request.runtime)
        return {"task": task, "prompt": episode.prompt, "id": episode.id, "to": episode._target}

    def _episode(self, run: dict[str, Any]) -> Episode:
        opened = ShelteredOpening([], run["prompt"], run["id"], run["to"])
        return Episode(opened, self._experiment.memory._run)

    def _call(self, run: Any, handler: Callable[[Any], Any], request: Any) -> Any:
        try:
            return handler(request)
        except BaseException as error:
            self._fail(run, error)
            raise

    async def _acall(self, run: Any, handler: Callable[[Any], Awaitable[Any]], request: Any) -> Any:
        try:
            return await handler(request)
        except BaseException as error:
            await asyncio.to_thread(self._fail, run, error)
            raise

    def _fail(self, run: Any, error: BaseException) -> None:
        if run and not isinstance(error, GraphBubbleUp):  # a pause or a jump is no failure
            self._episode(run).__exit__(type(error), error, None)


def _with_lessons(request: Any, prompt: str) -> Any:
    if not prompt:
        return request
    system = request.system_message or SystemMessage("")
    more = prompt if isinstance(system.content, str) else [{"type": "text", "text": prompt}]
    longer = system.model_copy(update={"content": system.content + more})
    return request.override(system_message=longer)


def _keeping(run: dict[str, Any], response: Any) -> Any:
    return ExtendedModelResponse(response, Command(update={_RUN: run}))
