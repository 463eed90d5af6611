"""LangChain and LangGraph: `create_agent(..., middleware=[Lessons(memory, score)])`."""

from contextlib import nullcontext
from typing import Annotated, Any, NotRequired

from langchain.agents.middleware import AgentMiddleware, AgentState
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from ..threads import in_thread
from .experiment import Experiment, Run

_RUN = "lessonledger"


class _State(AgentState):
    lessonledger: NotRequired[Annotated[list[Any] | None, PrivateStateAttr]]  # type: ignore[valid-type]


class Lessons(Experiment, AgentMiddleware):
    """List it first, so that it sees only the errors that no other middleware recovers from."""

    state_schema = _State
    pauses = (GraphBubbleUp,)

    def before_agent(self, state: Any, runtime: Any) -> dict[str, None]:
        return {_RUN: None}

    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        with self._run_in(request.state) or self._open(request) as run:
            response = handler(_with_lessons(request, run.prompt))
        return ExtendedModelResponse(response, Command(update={_RUN: run.saved}))

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        async with self._run_in(request.state) or await in_thread(self._open, request) as run:
            response = await handler(_with_lessons(request, run.prompt))
        return ExtendedModelResponse(response, Command(update={_RUN: run.saved}))

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        with self._run_in(request.state) or nullcontext():
            return handler(request)

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        async with self._run_in(request.state) or nullcontext():
            return await handler(request)

    def after_agent(self, state: Any, runtime: Any) -> None:
        if run := self._run_in(state):
            with run:
                run.finish(state)

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        if run := self._run_in(state):
            async with run:
                await run.finish_async(state)

    def _open(self, request: Any) -> Run:
        asked = (str(m.text) for m in reversed(request.messages) if isinstance(m, HumanMessage))
        model = request.model._get_ls_params().get("ls_model_name")
        return self.open(next(asked, ""), model, request.runtime)

    def _run_in(self, state: Any) -> Run | None:
        return Run(self, *saved) if (saved := state.get(_RUN)) else None


def _with_lessons(request: Any, prompt: str) -> Any:
    if not prompt:
        return request
    system = request.system_message or SystemMessage("")
    more = prompt if isinstance(system.content, str) else [{"type": "text", "text": prompt}]
    longer = system.model_copy(update={"content": system.content + more})
    return request.override(system_message=longer)
