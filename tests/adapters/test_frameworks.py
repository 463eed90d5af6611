"""What is particular to one framework, and the scoring that all of them share."""

import asyncio
import signal
import time
from contextlib import aclosing, closing

import pytest

from lessonledger import AsyncMemory, InvalidInputError
from tests.adapters.conftest import PASSED, failing_once, outcomes
from tests.adapters.scripted import LangChain, OpenAIAgents, PydanticAI, Smolagents, chat_model

ANN = {"user": "ann"}
LEFT = [("ann", "discarded", None)]


def test_scores_that_are_late_missing_or_broken(memory, script):
    scores = {"later": None, "misnamed": {"solved": True}, "wordy": "Good."}
    script.score = lambda task, _answer: scores[task]
    run = PydanticAI(memory, script).run
    run("later")
    with pytest.raises(InvalidInputError, match="'success'"):
        run("misnamed")
    with pytest.raises(KeyError):
        run("unreadable")
    with pytest.raises(InvalidInputError, match=r"`score` must return .* not str"):
        run("wordy")
    statuses = [status for _, status, _ in outcomes(memory)]
    assert statuses == ["open", "discarded", "reported", "reported"]


def test_a_score_that_cannot_be_called_is_refused_before_any_run(memory):
    from lessonledger.adapters.pydantic_ai import Lessons

    for score in (lambda result: True, True):
        with pytest.raises(InvalidInputError, match=r"score\(task, result\)"):
            Lessons(memory, score)


def test_ctrl_c_in_an_async_with_block_counts_as_nothing(memory, server):
    async def work():
        awaited = AsyncMemory(server.url, project=memory.project, model="m")
        async with awaited, awaited.episode("ann"):
            signal.raise_signal(signal.SIGINT)
            await asyncio.sleep(60)

    with pytest.raises(KeyboardInterrupt):
        asyncio.run(work())
    assert outcomes(memory) == [("ann", "discarded", None)]


class TestLangChain:
    @pytest.fixture
    def invoke(self, memory, script):
        from langchain.agents import create_agent

        lessons = LangChain(memory, script).lessons()

        def invoke(*, before=(), after=(), model=None, user="ann", history=()):
            model = model or chat_model(script, tool=None)
            agent = create_agent(model, middleware=[*before, lessons, *after])
            return agent.invoke({"messages": [*history, "ann"]}, context={"user": user})

        return invoke

    @pytest.mark.parametrize("place", ["before_model", "in_tool"])
    def test_a_crashed_run_resumes_with_its_episode(self, memory, script, place):
        setattr(script, place, failing_once())
        driver = LangChain(memory, script, "saved")
        with pytest.raises(RuntimeError):
            driver.run("ann")
        driver.agent().invoke(None, driver.thread, context=ANN)
        assert outcomes(memory) == [PASSED]
        driver.run("bob", "bob")
        assert outcomes(memory) == [PASSED, ("bob", "reported", 1)]

    @pytest.mark.parametrize("features", [(), ("retry",)], ids=["alone", "in a parent graph"])
    @pytest.mark.parametrize("way", ["sync", "async"])
    def test_a_stream_that_is_left_early_does_not_count(self, memory, script, features, way):
        agent = LangChain(memory, script, *features).agent()
        asked = {"input": {"messages": ["ann"]}, "context": ANN, "subgraphs": True}

        async def leave_in_the_middle_of_a_tool():
            async with aclosing(agent.astream(**asked, stream_mode="tasks")) as tasks:
                async for _, task in tasks:
                    if task["name"] == "tools":
                        await asyncio.sleep(0.05)
                        break

        script.in_tool = lambda: time.sleep(0.2)
        if way == "async":
            asyncio.run(leave_in_the_middle_of_a_tool())
        else:
            with closing(agent.stream(**asked)) as updates:
                next(update for _, update in updates if "model" in update)
        # A parent that is left waits for its blocking subgraph, which so ends and is scored.
        assert outcomes(memory) == ([PASSED] if features and way == "sync" else LEFT)

    def test_a_reader_may_leave_at_an_interrupt_and_resume(self, memory, script):
        from langgraph.types import Command

        driver = LangChain(memory, script, "approval")
        stream = driver.agent().stream({"messages": ["ann"]}, driver.thread, context=ANN)
        with closing(stream):
            next(update for update in stream if "__interrupt__" in update)
        driver.agent().invoke(Command(resume=1), driver.thread)
        assert outcomes(memory) == [PASSED]

    def test_models_and_middleware_that_retry(self, memory, script, invoke):
        from langchain.agents.middleware import ModelRetryMiddleware

        script.before_model = failing_once()
        invoke(model=chat_model(script, tool=None).with_retry(wait_exponential_jitter=False))
        for place in ("before", "after"):
            script.before_model = failing_once()
            invoke(**{place: [ModelRetryMiddleware(initial_delay=0, jitter=False)]})
        assert outcomes(memory) == [PASSED] * 3
        assert {each.model for each in memory.episodes()} == {"scripted-1"}

    def test_evidence_never_goes_to_a_model_that_was_not_asked(
        self, memory, script, invoke, caplog
    ):
        from langchain.agents.middleware import wrap_model_call

        other = chat_model(script, "other", tool=None)
        router = wrap_model_call(lambda request, call: call(request.override(model=other)))
        invoke(after=[router])
        assert "List Lessons after" in caplog.text
        invoke(before=[router])
        seen = [(each.model, each.status) for each in memory.episodes()]
        assert seen == [("scripted-1", "discarded"), ("other", "reported")]

    def test_runs_that_bypass_the_lessons_are_left_out_with_or_without_any(self, memory, invoke):
        from langchain.agents.middleware import ModelRequest, wrap_model_call
        from langchain_core.messages import AIMessage

        cache = wrap_model_call(lambda *_: AIMessage("Greet ann."))
        anew = wrap_model_call(
            lambda old, call: call(ModelRequest(model=old.model, messages=old.messages))
        )
        for user in ("ann", "no lessons"):
            invoke(user=user, history=[("system", "Be brief.")])
        for middleware in (cache, anew):
            for user in ("ann", "no lessons"):
                invoke(user=user, after=[middleware])
        assert [status for _, status, _ in outcomes(memory)] == ["reported"] * 2 + ["discarded"] * 4


class TestOpenAIAgents:
    def stream(self, memory, script, last_event, then=lambda _: None):
        from agents import GuardrailFunctionOutput, output_guardrail

        driver, left = OpenAIAgents(memory, script), asyncio.Event()

        @output_guardrail
        async def slow(*_):
            await left.wait()
            return GuardrailFunctionOutput(None, False)

        async def read():
            agent = driver.agent(output_guardrails=[slow])
            async with driver.runner().run_streamed(agent, "ann", context=ANN) as result:
                async for event in (_kept := result.stream_events()):
                    if getattr(event, "name", "") == last_event:
                        break
                then(result)
                left.set()

        asyncio.run(read())
        return outcomes(memory)

    @pytest.mark.parametrize("event", ["tool_called", "message_output_created"])
    def test_a_stream_that_is_left_early_is_scored_when_its_run_ends(self, memory, script, event):
        assert self.stream(memory, script, event) == [PASSED]

    def test_a_cancelled_stream_is_a_failure_and_is_not_scored(self, memory, script):
        seen = self.stream(memory, script, "tool_called", lambda result: result.cancel())
        assert (seen, script.scored) == ([("ann", "reported", 0)], [])

    @pytest.mark.parametrize("parallel", [True, False])
    def test_a_task_that_is_refused_for_its_input_does_not_count(self, memory, script, parallel):
        from agents import GuardrailFunctionOutput, InputGuardrailTripwireTriggered, input_guardrail

        @input_guardrail(run_in_parallel=parallel)
        async def refuse(*_):
            while parallel and not script.calls:
                await asyncio.sleep(0.01)
            return GuardrailFunctionOutput(None, True)

        driver = OpenAIAgents(memory, script)
        with pytest.raises(InputGuardrailTripwireTriggered):
            driver.runner().run_sync(driver.agent(input_guardrails=[refuse]), "ann", context=ANN)
        assert outcomes(memory) == [("ann", "discarded", None)] * parallel

    def test_the_callers_own_hooks_still_run(self, memory, script):
        from agents import RunHooks

        class Counting(RunHooks):
            count = 0

            async def on_agent_start(self, *_):
                self.count += 1

            on_tool_end = on_llm_end = on_agent_start

        driver, hooks = OpenAIAgents(memory, script), Counting()
        driver.runner().run_sync(driver.agent(), "ann", context=ANN, hooks=hooks)
        assert hooks.count == 4


class TestPydanticAI:
    def test_the_task_is_found_wherever_it_is_given(self, memory, script):
        from pydantic_ai import ModelRequest, TextContent
        from pydantic_ai.ui.vercel_ai import VercelAIAdapter

        agent = PydanticAI(memory, script).agent()
        agent.run_sync([TextContent("ann")], deps=ANN)
        agent.run_sync(message_history=[ModelRequest.user_text_prompt("ann")], deps=ANN)
        body = b"""{"trigger": "submit-message", "id": "chat", "messages":
            [{"id": "1", "role": "user", "parts": [{"type": "text", "text": "ann"}]}]}"""

        async def from_a_browser():
            adapter = VercelAIAdapter(agent, VercelAIAdapter.build_run_input(body))
            assert [event async for event in adapter.run_stream(deps=ANN)]

        asyncio.run(from_a_browser())
        assert outcomes(memory) == [PASSED] * 3

    def test_a_stream_that_is_left_does_not_count_but_one_that_times_out_does(self, memory, script):
        agent = PydanticAI(memory, script).agent()

        async def read():
            async with agent.run_stream("ann", deps=ANN) as result:
                async for _ in result.stream_text(debounce_by=None):
                    break
            async with agent.iter("ann", deps=ANN) as nodes:
                async for node in nodes:
                    if agent.is_call_tools_node(node):
                        break
            async with asyncio.timeout(None) as deadline, agent.run_stream("ann", deps=ANN):
                deadline.reschedule(0)
                await asyncio.sleep(60)

        with pytest.raises(TimeoutError):
            asyncio.run(read())
        assert outcomes(memory) == [*LEFT, *LEFT, ("ann", "reported", 0)]

    def test_a_history_that_lost_its_metadata_resumes_in_the_same_process(self, memory, script):
        from pydantic_ai import DeferredToolResults

        agent = PydanticAI(memory, script, "approval").agent()
        paused = agent.run_sync("ann", deps=ANN)
        paused.response.metadata = None
        yes = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
        agent.run_sync(message_history=paused.all_messages(), deferred_tool_results=yes)
        assert outcomes(memory) == [PASSED]

    def test_compacting_a_history_is_no_task(self, memory, script):
        from pydantic_ai import CompactionPart, ModelRequest, ModelResponse
        from pydantic_ai.capabilities import AbstractCapability, CompactionResult
        from pydantic_ai.models import ModelRequestParameters

        class Summarise(AbstractCapability):
            async def compact_history(self, ctx, request):
                question = [ModelRequest.user_text_prompt("Summarise.", instructions="Be brief.")]
                model = request.conversation_request.model
                await model.request(question, None, ModelRequestParameters())
                part = CompactionPart("They said hello.")
                kept = [ModelResponse([part]), request.messages[-1]]
                return CompactionResult(messages=kept, part=part, handler="test")

        agent = PydanticAI(memory, script).agent(Summarise())
        history = agent.run_sync("ann", deps=ANN).all_messages()
        asyncio.run(agent.compact_history(history, deps=ANN))
        assert (outcomes(memory), script.calls[-1]) == ([PASSED], "Be brief.")


class TestSmolagents:
    def test_plans_and_the_last_call_get_the_lessons(self, memory, script):
        memory.pin(memory.remember("Keep {{ this }} and {% that %}, 'é' \\n."))
        agent = Smolagents(memory, script).agent(ANN, planning_interval=1, max_steps=2)
        agent.model = Smolagents(memory, script).model("1", "2", "3")
        agent.run("ann")
        (episode,) = memory.episodes()
        assert [call.count(episode.prompt.strip()) for call in script.calls] == [1] * 5
        assert "Greet" not in agent.system_prompt + str(agent.prompt_templates)

    # The framework's own generator objects to being closed.
    @pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")
    def test_a_stream_that_is_left_early_does_not_count(self, memory, script):
        with closing(Smolagents(memory, script).agent(ANN).run("ann", stream=True)) as steps:
            next(steps)
        assert outcomes(memory) == LEFT

    def test_a_reader_may_stop_at_the_first_sign_of_the_answer(self, memory, script):
        steps = Smolagents(memory, script).agent(ANN).run("ann", stream=True)
        next(step for step in steps if getattr(step, "is_final_answer", False))
        assert outcomes(memory) == [PASSED]
