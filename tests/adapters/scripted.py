"""The same small agent in each framework. It calls one tool, and then answers.

Each function takes `think(task, system)`, which gives the answer, and returns `run(task, user)`.
Frameworks are imported here one at a time, so that collecting the tests does not pay for them.
"""

import asyncio

MODEL = "Scripted-1"


def look_up(task: str) -> str:
    """Looks something up.

    Args:
        task: What to look up.
    """
    if task == "break the tool":
        raise RuntimeError("The tool broke")
    return "Found."


def langchain_agent(think, middleware, **options):
    from langchain.agents import create_agent
    from langchain_core.language_models import BaseChatModel
    from langchain_core.messages import AIMessage
    from langchain_core.outputs import ChatGeneration, ChatResult

    class Scripted(BaseChatModel):
        model: str = MODEL
        _llm_type = property(lambda _: "scripted")

        def bind_tools(self, tools, **_):
            return self

        def _generate(self, messages, *_, **__):
            task = [each.text for each in messages if each.type == "human"][-1]
            answer = think(task, messages[0].text)
            call = {"name": "look_up", "args": {"task": task}, "id": str(len(messages))}
            calls = [] if messages[-1].type == "tool" else [call]
            reply = AIMessage(answer, tool_calls=calls)
            return ChatResult(generations=[ChatGeneration(message=reply)])

    options.setdefault("tools", [look_up])
    return create_agent(Scripted(), system_prompt="Be brief.", middleware=middleware, **options)


def langchain(memory, think, score, way):
    from lessonledger.adapters.langchain import Lessons

    lessons = Lessons(
        memory,
        lambda task, state: score(task, state["messages"][-1].text),
        per_run=lambda runtime: {"conditions": runtime.context},
    )
    agent = langchain_agent(think, [lessons])

    def run(task, user):
        given = {"input": {"messages": [("user", task)]}, "context": {"user": user}}
        if way == "stream":
            state = list(agent.stream(**given, stream_mode="values"))[-1]
        else:
            state = asyncio.run(agent.ainvoke(**given)) if way == "async" else agent.invoke(**given)
        return state["messages"][-1].text

    return run


def openai_agents(memory, think, score, way):
    from agents import Agent, function_tool
    from agents.testing import ModelStep, ScriptedModel, assistant_message, function_call

    from lessonledger.adapters.openai_agents import LessonRunner

    def respond(call):
        task = call.input[0]["content"]
        answer = think(task, call.system_instructions)
        if len(call.input) > 1:
            return [assistant_message(answer)]
        return [function_call("look_up", {"task": task}, call_id="1")]

    model = ScriptedModel([ModelStep.respond(respond) for _ in range(10)])
    model.model = MODEL  # where the SDK's own models keep their name
    tool = function_tool(look_up, failure_error_function=None)
    agent = Agent(name="a", instructions="Be brief.", model=model, tools=[tool])
    runner = LessonRunner(
        memory,
        lambda task, result: score(task, result.final_output),
        per_run=lambda context: {"conditions": context},
    )

    async def stream(*arguments, **options):
        async with runner.run_streamed(*arguments, **options) as result:
            assert [event async for event in result.stream_events()]
        return result

    def run(task, user):
        given = (agent, [{"role": "user", "content": task}] if way == "async" else task)
        if way == "sync":
            return runner.run_sync(*given, context={"user": user}).final_output
        start = stream if way == "stream" else runner.run
        return asyncio.run(start(*given, context={"user": user})).final_output

    return run


def pydantic_ai(memory, think, score, way):
    from pydantic_ai import Agent, ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import DeltaToolCall, FunctionModel

    from lessonledger.adapters.pydantic_ai import Lessons

    def respond(messages, info):
        task = messages[0].parts[0].content
        answer = think(task, info.instructions)
        call = ToolCallPart("look_up", {"task": task})
        return ModelResponse([TextPart(answer) if len(messages) > 1 else call])

    async def respond_in_pieces(messages, info):
        (part,) = respond(messages, info).parts
        if isinstance(part, TextPart):
            yield part.content
        else:
            yield {0: DeltaToolCall(part.tool_name, part.args_as_json_str())}

    lessons = Lessons(
        memory,
        lambda task, result: score(task, result.output),
        per_run=lambda ctx: {"conditions": ctx.deps},
    )
    model = FunctionModel(respond, stream_function=respond_in_pieces, model_name=MODEL)
    agent = Agent(model, instructions="Be brief.", tools=[look_up], capabilities=[lessons])

    async def stream(task, deps):
        async with agent.run_stream(task, deps=deps) as result:
            return await result.get_output()

    def run(task, user):
        deps = {"user": user}
        if way == "sync":
            return agent.run_sync(task, deps=deps).output
        if way == "stream":
            return asyncio.run(stream(task, deps))
        return asyncio.run(agent.run(task, deps=deps)).output

    return run


def smolagents(memory, think, score, way):
    from smolagents import ChatMessage, CodeAgent, Model

    from lessonledger.adapters.smolagents import add_lessons

    class Scripted(Model):
        def generate(self, messages, **_):
            system, task = (each.content[0]["text"] for each in messages[:2])
            answer = think(task.removeprefix("New task:\n"), system)
            code = f"final_answer({answer!r})" if len(messages) > 2 else "print(1)"
            return ChatMessage("assistant", f"<code>{code}</code>")

    idle = []

    def new_agent():
        agent = CodeAgent(
            [], Scripted(model_id=MODEL), instructions="Be brief.", verbosity_level=-1
        )
        return add_lessons(agent, memory, score, per_run=lambda own: {"conditions": own.who})

    def run(task, user):
        agent = idle.pop() if idle else new_agent()  # one agent holds one run at a time
        agent.who = {"user": user}
        answer = (
            list(agent.run(task, stream=True))[-1].output if way == "stream" else agent.run(task)
        )
        idle.append(agent)
        return answer

    return run
