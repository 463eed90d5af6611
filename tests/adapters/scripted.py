"""The same small agent in each framework. It calls one tool, and then answers.

A `Script` is the model's mind and the tool's body, and `features` are what the framework adds.
Frameworks are imported here one at a time, so that collecting the tests does not pay for them.
"""

import asyncio
import json

MODEL = "Scripted-1"
BRIEF, DYNAMIC, HELPER = "Be brief.", "Be brief. It is Monday.", "You are a helper."
REFLECTED = "Keep it short."
"""An answer that every model gives as it is, with no tool first."""


class Script:
    """The model answers with the lessons that it was given."""

    def __init__(self):
        self.calls, self.scored = [], []
        self.before_model = self.in_tool = lambda: None

    def think(self, system):
        self.before_model()
        self.calls.append(system)
        return " ".join(line[2:] for line in system.splitlines() if line.startswith("- Greet"))

    def score(self, task, answer):
        self.scored.append(answer)
        return answer == f"Greet {task}."


class Driver:
    def __init__(self, memory, script, *features, **options):
        self.memory, self.script, self.features, self.options = memory, script, features, options
        self.task = None

    def run(self, task, user="ann", way="sync"):
        async def in_a_task():
            self.task = asyncio.current_task()
            return await (self.streamed if way == "stream" else self.awaited)(task, {"user": user})

        return self.blocking(task, {"user": user}) if way == "sync" else asyncio.run(in_a_task())

    def shared(self):
        """From now on all runs use one agent and one adapter, as in a server."""
        for name in ("agent", "runner"):
            if hasattr(self, name):
                setattr(self, name, lambda made=getattr(self, name)(): made)  # noqa: B008
        return self

    def cancel(self):
        self.task.get_loop().call_soon_threadsafe(self.task.cancel)


def chat_model(script, name=MODEL, tool="look_up"):
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        model: str = name
        _llm_type = property(lambda _: "scripted")

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            call = {"name": tool, "args": {}, "id": str(len(messages))}
            calls = [call] if tool and messages[-1].type != "tool" else []
            reply = AIMessage(script.think(messages[0].text), tool_calls=calls)
            return ChatResult(generations=[ChatGeneration(message=reply)])

    return Scripted()


class LangChain(Driver):
    def __init__(self, *arguments, **options):
        from langgraph.checkpoint.memory import InMemorySaver

        super().__init__(*arguments, **options)
        self.saver, self.thread = InMemorySaver(), {"configurable": {"thread_id": "1"}}

    def lessons(self):
        from lessonledger.adapters.langchain import Lessons

        return Lessons(
            self.memory,
            lambda task, state: self.script.score(task, state["messages"][-1].text),
            per_run=lambda runtime: {"conditions": runtime.context},
            **self.options,
        )

    def agent(self):
        from langchain.agents import create_agent
        from langchain.agents.middleware import dynamic_prompt
        from langchain_core.messages import AIMessage
        from langgraph.graph import START, MessagesState, StateGraph
        from langgraph.types import Command, RetryPolicy, interrupt

        def look_up():
            """Looks something up."""
            self.script.in_tool()
            if "approval" in self.features:
                interrupt("May I?")
            if "subagent" in self.features:
                helper = create_agent(chat_model(self.script, tool=None), system_prompt=HELPER)
                helper.invoke({"messages": ["Help."]})
            if "handoff" in self.features:
                answer = AIMessage(self.script.think(self.script.calls[-1]))
                return Command(graph=Command.PARENT, goto="next", update={"messages": [answer]})
            return "Found."

        others = [dynamic_prompt(lambda _: DYNAMIC)] * ("dynamic" in self.features)
        agent = create_agent(
            chat_model(self.script),
            [look_up],
            system_prompt=BRIEF,
            middleware=[self.lessons(), *others],
            checkpointer=self.saver if {"approval", "saved"} & {*self.features} else None,
        )
        if not {"handoff", "retry"} & {*self.features}:
            return agent
        retry = RetryPolicy(initial_interval=0, jitter=False, retry_on=RuntimeError)
        parent = StateGraph(MessagesState).add_node("first", agent, retry_policy=retry)
        return parent.add_node("next", lambda _: {}).add_edge(START, "first").compile()

    def blocking(self, task, who):
        state = self.agent().invoke({"messages": [task]}, self.thread, context=who)
        return state["messages"][-1].text

    async def awaited(self, task, who):
        state = await self.agent().ainvoke({"messages": [task]}, self.thread, context=who)
        return state["messages"][-1].text

    async def streamed(self, task, who):
        states = self.agent().astream({"messages": [task]}, context=who, stream_mode="values")
        return [state async for state in states][-1]["messages"][-1].text

    def pause(self, task):
        from langgraph.types import Command

        self.run(task)
        return lambda: self.agent().invoke(Command(resume=1), self.thread)["messages"][-1].text


class OpenAIAgents(Driver):
    def runner(self):
        from lessonledger.adapters.openai_agents import LessonRunner

        return LessonRunner(
            self.memory,
            lambda task, result: self.script.score(task, result.final_output),
            per_run=lambda context: {"conditions": {"user": context["user"]}},
            **self.options,
        )

    def model(self, *tools):
        from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

        def respond(call):
            answer = self.script.think(call.system_instructions)
            done = sum(item.get("type") == "function_call" for item in call.input)
            if done >= len(tools) or answer == REFLECTED:
                return [assistant_message(answer)]
            arguments = {"input": "Help."} if tools[done] == "helper" else {}
            return [function_call(tools[done], arguments, call_id=str(done))]

        model = ScriptedModel([ModelStep.respond(respond) for _ in range(10)])
        model.model = MODEL  # where the SDK's own models keep their name
        return model

    def agent(self, **more):
        from agents import Agent, function_tool

        def look_up() -> str:
            self.script.in_tool()
            return "Found."

        has = self.features.__contains__
        raising = {} if has("retry") else {"failure_error_function": None}
        helper = Agent(name="helper", instructions=HELPER, model=self.model())
        calls = ["look_up"] * (1 + has("retry"))
        calls += ["helper"] * has("subagent") + ["transfer_to_next"] * has("handoff")
        return Agent(
            name="first",
            instructions=(lambda _context, _agent: DYNAMIC) if has("dynamic") else BRIEF,
            model=self.model(*calls),
            tools=[
                function_tool(look_up, needs_approval=has("approval"), **raising),
                helper.as_tool("helper", "Helps."),
            ],
            handoffs=[Agent(name="next", instructions=BRIEF, model=self.model())],
            **more,
        )

    def blocking(self, task, who):
        return self.runner().run_sync(self.agent(), task, context=who).final_output

    async def awaited(self, task, who):
        items = [{"role": "user", "content": [{"type": "input_text", "text": task}]}]
        return (await self.runner().run(self.agent(), items, context=who)).final_output

    async def streamed(self, task, who):
        async with self.runner().run_streamed(self.agent(), task, context=who) as result:
            assert [event async for event in result.stream_events()]
        return result.final_output

    def pause(self, task):
        from agents import RunState

        paused = self.runner().run_sync(self.agent(), task, context={"user": "ann"})
        text = paused.to_state().to_string()

        async def resume():
            state = await RunState.from_string(agent := self.agent(), text)
            state.approve(state.get_interruptions()[0])
            return (await self.runner().run(agent, state)).final_output

        return lambda: asyncio.run(resume())


class PydanticAI(Driver):
    def model(self, *tools):
        from pydantic_ai import ModelResponse, TextPart, ToolCallPart, ToolReturnPart
        from pydantic_ai.models.function import DeltaToolCall, FunctionModel

        def respond(messages, info):
            answer = self.script.think(info.instructions)
            if (
                tools
                and answer != REFLECTED
                and not isinstance(messages[-1].parts[-1], ToolReturnPart)
            ):
                return ModelResponse([ToolCallPart(tools[0], {})])
            if info.output_tools:
                return ModelResponse([ToolCallPart(info.output_tools[0].name, {"answer": answer})])
            return ModelResponse([TextPart(answer or "None.")])

        async def respond_in_pieces(messages, info):
            (part,) = respond(messages, info).parts
            if isinstance(part, TextPart):
                yield part.content
            else:
                yield {0: DeltaToolCall(part.tool_name, part.args_as_json_str())}

        return FunctionModel(respond, stream_function=respond_in_pieces, model_name=MODEL)

    def agent(self, *others):
        from pydantic_ai import Agent, DeferredToolRequests, ModelRetry, Tool
        from pydantic_ai.capabilities import AbstractCapability

        from lessonledger.adapters.pydantic_ai import Lessons

        has, helper = self.features.__contains__, Agent(self.model(), instructions=HELPER)

        async def look_up() -> str:
            try:
                await asyncio.to_thread(self.script.in_tool)
            except RuntimeError as error:
                raise (ModelRetry("Try again.") if has("retry") else error) from None
            return (await helper.run("Help.")).output if has("subagent") else "Found."

        async def hand_off(answer: str) -> str:
            await helper.run("Go on.")
            return answer

        class Rewrite(AbstractCapability):
            async def before_model_request(self, ctx, request):
                from pydantic_ai import InstructionPart

                request.model_request_parameters.instruction_parts = [InstructionPart(DYNAMIC)]
                return request

        lessons = Lessons(
            self.memory,
            lambda task, result: self.script.score(task, result.output),
            per_run=lambda ctx: {"conditions": ctx.deps},
            **self.options,
        )
        return Agent(
            self.model("look_up"),
            instructions=BRIEF,
            tools=[Tool(look_up, requires_approval=has("approval"))],
            output_type=hand_off if has("handoff") else [str, DeferredToolRequests],
            capabilities=[lessons, *[Rewrite()] * has("dynamic"), *others],
        )

    def blocking(self, task, who):
        return self.agent().run_sync(task, deps=who).output

    async def awaited(self, task, who):
        return (await self.agent().run(task, deps=who)).output

    async def streamed(self, task, who):
        async with self.agent().run_stream(task, deps=who) as result:
            return await result.get_output()

    def pause(self, task):
        from pydantic_ai import DeferredToolResults, ModelMessagesTypeAdapter

        paused = self.agent().run_sync(task, deps={"user": "ann"})
        history = ModelMessagesTypeAdapter.validate_json(paused.all_messages_json())
        yes = DeferredToolResults(approvals={paused.output.approvals[0].tool_call_id: True})
        return lambda: (
            self.agent().run_sync(message_history=history, deferred_tool_results=yes).output
        )


class Smolagents(Driver):
    def model(self, *steps):
        from smolagents import ChatMessage, Model

        script = self.script

        class Scripted(Model):
            def generate(self, messages, **_):
                texts = [part["text"] for each in messages for part in each.content]
                answer = script.think("\n".join(texts))
                done = sum(each.role == "tool-call" for each in messages)
                code = steps[done] if done < len(steps) else f"final_answer({json.dumps(answer)})"
                return ChatMessage(
                    "assistant", answer if answer == REFLECTED else f"<code>{code}</code>"
                )

        return Scripted(model_id=MODEL)

    def agent(self, who, **more):
        from smolagents import CodeAgent, tool

        from lessonledger.adapters.smolagents import add_lessons

        @tool
        def look_up() -> str:
            """Looks something up."""
            self.script.in_tool()
            return "Found."

        has, quiet = self.features.__contains__, {"verbosity_level": -1}
        helper = CodeAgent(
            [], self.model(), name="helper", description="Helps.", instructions=HELPER, **quiet
        )
        steps = ["look_up()"] * (1 + has("retry"))
        steps += ["helper('Help.')"] * (has("subagent") or has("handoff"))
        agent = CodeAgent(
            [look_up],
            self.model(*steps),
            managed_agents=[helper],
            instructions=BRIEF,
            **quiet,
            **more,
        )
        self.last = add_lessons(
            agent,
            self.memory,
            self.script.score,
            per_run=lambda _: {"conditions": who},
            **self.options,
        )
        if has("dynamic"):
            agent.prompt_templates["system_prompt"] = DYNAMIC
        return agent

    def run(self, task, user="ann", way="sync"):
        agent = self.agent({"user": user})
        return list(agent.run(task, stream=True))[-1].output if way == "stream" else agent.run(task)

    def shared(self):
        return self  # one agent holds one run at a time

    def cancel(self):
        self.last.interrupt()

    def pause(self, task):
        """It has no approvals, but its reader may wait between two steps."""
        steps = self.agent({"user": "ann"}).run(task, stream=True)
        next(steps)
        return lambda: list(steps)[-1].output
