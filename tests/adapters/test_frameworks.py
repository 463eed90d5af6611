"""Each adapter inside its real framework, with a scripted model, against a real server."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lessonledger import AsyncMemory, InvalidInputError, Memory
from tests.adapters import scripted
from tests.client.outage import Line

FRAMEWORKS = ["langchain", "openai_agents", "pydantic_ai", "smolagents"]
WAYS = [
    (name, way)
    for name in FRAMEWORKS
    for way in ("sync", "async", "stream")
    if (name, way) != ("smolagents", "async")
]


def think(task, system):
    """Answers with the lessons that it was given."""
    assert system.count("Be brief.") == 1
    if task == "break the model":
        raise RuntimeError("The model broke")
    return " ".join(line[2:] for line in system.splitlines() if line.startswith("- Greet"))


def greeted(task, answer):
    return answer == f"Greet {task}."


def outcomes(memory):
    return [(each.task, each.status, each.value) for each in memory.episodes()]


@pytest.mark.parametrize(("name", "way"), WAYS)
def test_a_run_is_an_episode_and_a_crash_is_a_failure(memory, name, way):
    run = getattr(scripted, name)(memory, think, greeted, way)
    assert run("ann", "ann") == "Greet ann."
    assert run("ann", "bob") == "Greet bob."
    # smolagents shows a tool's error to the model, and goes on.
    crashes = ["break the model"] + ["break the tool"] * (name != "smolagents")
    for task in crashes:
        with pytest.raises(Exception, match="broke"):
            run(task, "ann")
    expected = [("ann", 1), ("ann", 0), *((task, 0) for task in crashes)]
    assert outcomes(memory) == [(task, "reported", value) for task, value in expected]
    assert {each.model for each in memory.episodes()} == {"scripted-1"}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_two_runs_at_once_keep_their_own_lessons(memory, server, name):
    both = threading.Barrier(2, timeout=60)

    def think_together(task, system):
        both.wait()
        return think(task, system)

    async def score(task, answer):
        return {"success": greeted(task, answer), "length": len(answer)}

    awaited = AsyncMemory(server.url, project=memory.project)
    run = getattr(scripted, name)(awaited, think_together, score, "async")
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(run, ["ann", "ann"], ["ann", "bob"])) == ["Greet ann.", "Greet bob."]
    seen = {each.conditions["user"]: (each.value, each.also) for each in memory.episodes()}
    assert seen == {"ann": (1, {"length": 10}), "bob": (0, {"length": 10})}


@pytest.mark.parametrize("name", FRAMEWORKS)
def test_the_agent_outlives_the_server(memory, server, name):
    line = Line(server)

    def think_and_cut(task, system):
        line.cut()
        return think(task, system)

    with Memory(line.url, project=memory.project, retries=0) as fragile:
        run = getattr(scripted, name)(fragile, think_and_cut, greeted, "sync")
        assert [run("ann", "ann"), run("bob", "bob")] == ["Greet ann.", "Greet bob."]
        line.mend()
        assert fragile.flush()
    line.cut()
    assert outcomes(memory) == [("ann", "reported", 1)]


def test_scores_that_are_late_missing_or_broken(memory):
    def score(task, _answer):
        return {"later": None, "misnamed": {"solved": True}, "wordy": "Good."}[task]

    run = scripted.pydantic_ai(memory, think, score, "sync")
    run("later", "ann")
    with pytest.raises(InvalidInputError, match="'success'"):
        run("misnamed", "ann")
    with pytest.raises(KeyError):
        run("unreadable", "ann")
    with pytest.raises(InvalidInputError, match=r"`score` must return .* not str"):
        run("wordy", "ann")
    statuses = [status for _, status, _ in outcomes(memory)]
    assert statuses == ["open", "discarded", "reported", "reported"]


def test_a_score_that_cannot_be_called_is_refused_before_any_run(memory):
    from lessonledger.adapters.pydantic_ai import Lessons

    for score in (lambda result: True, True):
        with pytest.raises(InvalidInputError, match=r"score\(task, result\)"):
            Lessons(memory, score)


def test_a_langgraph_pause_keeps_its_episode_and_the_next_turn_has_another(memory):
    from langgraph.checkpoint.memory import InMemorySaver
    from langgraph.types import Command, interrupt

    from lessonledger.adapters.langchain import Lessons

    def look_up(task: str) -> str:
        """Asks a person first."""
        return interrupt("May I?")

    def restarted():
        lessons = Lessons(memory, lambda *_: True, conditions={"user": "ann"})
        return scripted.langchain_agent(think, [lessons], tools=[look_up], checkpointer=saver)

    saver, thread = InMemorySaver(), {"configurable": {"thread_id": "1"}}
    restarted().invoke({"messages": ["first"]}, thread)
    assert outcomes(memory) == [("first", "open", None)]
    assert restarted().invoke(Command(resume="Yes"), thread)["messages"][-1].text == "Greet ann."
    restarted().invoke({"messages": ["second"]}, thread)
    assert outcomes(memory) == [("first", "reported", 1), ("second", "open", None)]
