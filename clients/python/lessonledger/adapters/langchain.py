"""LangChain and LangGraph: `create_agent(..., middleware=[Lessons(memory, score)])`."""

from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Annotated, Any, NotRequired
from uuid import UUID

from langchain.agents.middleware import AgentMiddleware, AgentState, ModelRequest
from langchain.agents.middleware.types import ExtendedModelResponse, PrivateStateAttr
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import HumanMessage, SystemMessage, convert_to_messages
from langchain_core.tracers.context import register_configure_hook
from langgraph.config import get_config
from langgraph.errors import GraphBubbleUp, ParentCommand
from langgraph.graph.message import add_messages
from langgraph.types import Command

from ..steps import new_key
from ..threads import in_thread
from .experiment import SAVED_AS, Experiment, Run, log

_KEY = "lessonledger_key"


class _State(AgentState):
    lessonledger: NotRequired[Annotated[list[Any] | None, PrivateStateAttr]]  # type: ignore[valid-type]
    lessonledger_key: NotRequired[Annotated[str, PrivateStateAttr]]  # type: ignore[valid-type]


class Lessons(Experiment, AgentMiddleware):
    """List it first, except after middleware that chooses the model."""

    state_schema = _State
    pauses = (GraphBubbleUp, CancelledError)  # `_Graphs` finds out what a cancellation meant
    _is_bypassed = False

    def before_agent(self, state: Any, runtime: Any) -> dict[str, str | None]:
        """Puts the episode's key in the state, so that a resumed run gets the same episode."""
        key = self._unfinished.pop(_attempt(state, runtime), None) or new_key()
        return {SAVED_AS: None, _KEY: key}

    def wrap_model_call(self, request: Any, handler: Any) -> Any:
        with self._noting_crash(request), self._run_in(request.state) as run:
            self._offer_model(request)
            run.open(*_about(request))
            with _Delivery(run, request) as delivery:
                response = handler(delivery.request)
            if problem := self._problem_with(delivery):
                run.discard(problem)
        return ExtendedModelResponse(response, Command(update={SAVED_AS: run.saved}))

    async def awrap_model_call(self, request: Any, handler: Any) -> Any:
        with self._noting_crash(request):
            async with self._run_in(request.state) as run:
                self._offer_model(request)
                await run.open_async(*_about(request))
                with _Delivery(run, request) as delivery:
                    response = await handler(delivery.request)
                if problem := self._problem_with(delivery):
                    await in_thread(run.discard, problem)
        return ExtendedModelResponse(response, Command(update={SAVED_AS: run.saved}))

    def wrap_tool_call(self, request: Any, handler: Any) -> Any:
        with self._noting_crash(request), self._run_in(request.state) as run:
            outcome = None
            try:
                return (outcome := handler(request))
            except ParentCommand as raised:
                outcome = raised.args[0]
                raise
            finally:
                if state := _handed_over(request.state, outcome):
                    run.finish(state)

    async def awrap_tool_call(self, request: Any, handler: Any) -> Any:
        with self._noting_crash(request):
            async with self._run_in(request.state) as run:
                outcome = None
                try:
                    return (outcome := await handler(request))
                except ParentCommand as raised:
                    outcome = raised.args[0]
                    raise
                finally:
                    if state := _handed_over(request.state, outcome):
                        await run.finish_async(state)

    def after_agent(self, state: Any, runtime: Any) -> None:
        self._unfinished.pop(_attempt(state, runtime), None)
        with self._run_in(state) as run:
            run.finish(state)

    async def aafter_agent(self, state: Any, runtime: Any) -> None:
        self._unfinished.pop(_attempt(state, runtime), None)
        async with self._run_in(state) as run:
            await run.finish_async(state)

    def _offer_model(self, request: Any) -> None:
        if self.reflector.calls_left and (model := _chat_model(request.model)):
            self.reflector.offer(_about(request)[1], lambda text: str(model.invoke(text).text))

    def _run_in(self, state: Any) -> Run:
        _graphs.watch(state.get(_KEY), run := Run(self, state.get(SAVED_AS)))
        return run

    def _problem_with(self, delivery: "_Delivery") -> str | None:
        """Why the lessons may not have reached the model, if so.

        Only a run's first call is checked, since later ones may depend on what the lessons did.
        """
        if delivery.run.answered or _chat_model(delivery.request.model) is None:
            return None
        if not delivery.was_called:
            return "Middleware answered in the model's place."
        # Remembered for later runs, since one that is given no lessons may not show it.
        self._is_bypassed |= not delivery.reached
        opened_for = delivery.run.guessed_model
        if self._is_bypassed:
            problem = "Middleware built a request of its own, which may lack the lessons."
        elif opened_for and {opened_for, None}.isdisjoint(delivery.reached):
            problem = f"Middleware sent the task to {delivery.reached[0]}, not to {opened_for}."
        else:
            return None
        log.warning("A run is not counted. %s List Lessons after that middleware.", problem)
        return problem

    @contextmanager
    def _noting_crash(self, request: Any) -> Iterator[None]:
        """Keeps the key after an error, since a parent's `RetryPolicy` restarts with no state."""
        try:
            yield
        except BaseException:
            if attempt := _attempt(request.state, request.runtime):
                self._keep_for_resume(attempt, request.state.get(_KEY))
            raise


class _Delivery(BaseCallbackHandler):
    """One model call, followed through the middleware after ours to what the model is sent."""

    run_inline = True

    def __init__(self, run: Run, request: Any) -> None:
        self.run, self.was_called = run, False
        self.reached: list[str | None] = []
        """The models that were sent a request of ours."""
        self._beginnings: set[tuple[str, str] | None] = set()
        carrier: Any = object.__new__(_Request)
        vars(carrier).update(vars(request), _delivery=self)
        self.request = carrier.override()

    def add_to(self, request: Any) -> None:
        system, prompt = request.system_message, self.run.prompt
        if prompt and not (system and prompt.strip() in system.text):
            system = system or SystemMessage("")
            more = prompt if isinstance(system.content, str) else [{"type": "text", "text": prompt}]
            system = system.model_copy(update={"content": system.content + more})
        vars(request).update(_delivery=self, system_message=system)
        self._beginnings.add(_beginning([system] if system else request.messages))

    def on_chat_model_start(self, serialized: Any, messages: Any, **details: Any) -> None:
        """Checks that our system message arrived.

        A search for the lessons would not do, since a run with none would always pass it.
        """
        self.was_called = True
        if _beginning(messages[0]) in self._beginnings:
            self.reached.append((details.get("metadata") or {}).get("ls_model_name"))

    def __enter__(self) -> "_Delivery":
        self._token = _delivery.set(self)
        return self

    def __exit__(self, *_: object) -> None:
        _delivery.reset(self._token)


_delivery: ContextVar[_Delivery | None] = ContextVar("lessonledger", default=None)
register_configure_hook(_delivery, inheritable=True)


class _Graphs(BaseCallbackHandler):
    """Sees how the graphs around a run end, which middleware cannot.

    A caller who leaves a stream closes its generator, and a timeout cancels its task. Inside a
    node both look like a cancellation, and between nodes no middleware runs at all.
    """

    run_inline = ignore_llm = ignore_chat_model = ignore_agent = ignore_retriever = True

    def __init__(self) -> None:
        self._paths: dict[UUID | None, tuple[UUID, ...]] = {}
        """For each chain under way, the ids from the outermost chain down to its own."""
        self._runs: dict[UUID, dict[str, tuple[Run, tuple[UUID, ...]]]] = {}
        """By outermost chain and by key: each run, with the path of its latest node."""

    def watch(self, key: str, run: Run) -> None:
        if path := self._paths.get(getattr(get_config().get("callbacks"), "parent_run_id", None)):
            self._runs.setdefault(path[0], {})[key] = (run, path)

    def on_chain_start(
        self, *_: Any, run_id: UUID, parent_run_id: UUID | None = None, **__: Any
    ) -> None:
        self._paths[run_id] = (*self._paths.get(parent_run_id, ()), run_id)

    def on_chain_end(self, *_: Any, run_id: UUID, **__: Any) -> None:
        self._paths.pop(run_id, None)
        self._runs.pop(run_id, None)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        path = self._paths.get(run_id, (run_id,))
        runs, is_outermost = self._runs.get(path[0], {}), len(path) == 1
        self.on_chain_end(run_id=run_id)
        for key, (run, place) in list(runs.items()):
            if isinstance(error, Exception):
                # A paused run may be resumed, though its reader leaves at the interrupt.
                if isinstance(error, GraphBubbleUp) and path[:-1] == place[: len(path) - 1]:
                    runs.pop(key, None)
            elif is_outermost or (isinstance(error, GeneratorExit) and run_id in place):
                runs.pop(key, None)
                run.stop(error)


_graphs = _Graphs()
register_configure_hook(ContextVar("lessonledger_graphs", default=_graphs), inheritable=True)


class _Request(ModelRequest):
    """Keeps the lessons when other middleware replaces its system message."""

    _delivery: _Delivery

    def override(self, **overrides: Any) -> Any:
        self._delivery.add_to(request := super().override(**overrides))
        return request

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        self._delivery.add_to(self)


def _beginning(messages: Any) -> tuple[str, str] | None:
    first = next(iter(convert_to_messages(messages[:1])), None)
    return first and (first.type, str(first.text))


def _chat_model(model: Any) -> Any:
    """Unwraps the chat model from wrappers, such as that of `with_retry()`."""
    while model is not None and not hasattr(model, "_get_ls_params"):
        model = getattr(model, "bound", None)
    return model


def _about(request: Any) -> tuple[str, str | None, Any, str | None]:
    """The arguments of `Run.open`: the task, the model's name, the context and the key."""
    model = _chat_model(request.model)
    name = model and model._get_ls_params().get("ls_model_name")
    return _task(request.messages), name, request.runtime, request.state.get(_KEY)


def _task(messages: Any) -> str:
    return next((str(each.text) for each in messages[::-1] if isinstance(each, HumanMessage)), "")


def _attempt(state: Any, runtime: Any) -> tuple[str, str] | None:
    """Identifies a parent graph's node across its retries, by its namespace and the task."""
    place = getattr(getattr(runtime, "execution_info", None), "checkpoint_ns", "").split("|")[:-1]
    nodes = "|".join(each for each in place if not each.isdigit())
    return (nodes, _task(state["messages"])) if nodes else None


def _handed_over(state: Any, outcome: Any) -> dict[str, Any] | None:
    """The final state, if a tool has ended this agent's run by going to a node of its parent."""
    for command in outcome if isinstance(outcome, list) else [outcome]:
        if isinstance(command, Command) and command.graph is not None:
            update = command.update if isinstance(command.update, dict) else {}
            messages = add_messages(state["messages"], update.get("messages", []))
            return {**state, **update, "messages": messages}
    return None
