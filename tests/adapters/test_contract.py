"""What every adapter promises, inside its real framework, with a scripted model.

An outcome counts only if the model got the lessons and the run has ended, and then exactly once.
"""

import asyncio
import os
import signal
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import pytest

from lessonledger import AsyncMemory, Memory
from tests.adapters.conftest import PASSED, failing_once, outcomes
from tests.adapters.scripted import DYNAMIC, HELPER, LangChain, OpenAIAgents, PydanticAI, Smolagents
from tests.client.outage import Line

FRAMEWORKS = [LangChain, OpenAIAgents, PydanticAI, Smolagents]
each_framework = pytest.mark.parametrize("driver", FRAMEWORKS)
each_way = pytest.mark.parametrize(
    ("driver", "way"),
    [
        (driver, way)
        for driver in FRAMEWORKS
        for way in ("sync", "async", "stream")
        if (driver, way) != (Smolagents, "async")
    ],
)


def delivered(script):
    """For each call of the agent's own: how often it held the lesson."""
    return {call.count("- Greet ann.") for call in script.calls if HELPER not in call}


@each_way
def test_a_run_is_an_episode(memory, script, driver, way):
    agent = driver(memory, script)
    assert agent.run("ann", way=way) == "Greet ann."
    assert delivered(script) == {1}
    assert agent.run("ann", "bob", way) == "Greet bob."
    assert outcomes(memory) == [PASSED, ("ann", "reported", 0)]
    assert {each.model for each in memory.episodes()} == {"scripted-1"}
    assert {call.count("Be brief.") for call in script.calls} == {1}


@each_way
def test_a_crash_is_a_failure(memory, script, driver, way):
    # smolagents shows a tool's error to the model, and goes on.
    places = ["before_model"] + ["in_tool"] * (driver is not Smolagents)
    for place in places:
        setattr(script, place, failing_once())
        with pytest.raises(Exception, match="broke"):
            driver(memory, script).run("ann", way=way)
    assert outcomes(memory) == [("ann", "reported", 0)] * len(places)
    assert script.scored == []


@each_framework
def test_a_wrong_key_is_no_failure_of_the_lessons(memory, script, driver):
    script.before_model = failing_once(status_code=401)
    with pytest.raises(Exception, match="broke"):
        driver(memory, script).run("ann")
    # Once the model has answered, its lessons may be the cause.
    script.in_tool = lambda: setattr(script, "before_model", failing_once(status_code=401))
    with pytest.raises(Exception, match="broke"):
        driver(memory, script).run("ann")
    assert outcomes(memory) == [("ann", "discarded", None), ("ann", "reported", 0)]


@each_framework
def test_retried_by_the_framework(memory, script, driver):
    script.in_tool = failing_once()
    assert driver(memory, script, "retry").run("ann") == "Greet ann."
    assert (outcomes(memory), delivered(script)) == ([PASSED], {1})


@each_framework
def test_retried_by_the_caller(memory, script, driver, caplog):
    script.before_model, agent = failing_once(), driver(memory, script, unit="ticket")
    with pytest.raises(Exception, match="broke"):
        agent.run("ann")
    assert agent.run("ann") == "Greet ann."
    assert agent.run("bob") == "Greet ann."  # a second outcome is dropped, and the answer is not
    assert outcomes(memory) == [PASSED]
    assert "score was not recorded" in caplog.text


@each_framework
def test_paused_and_resumed_by_a_new_agent(memory, script, driver):
    resume = driver(memory, script, "approval").pause("ann")
    assert (outcomes(memory), script.scored) == ([("ann", "open", None)], [])
    assert resume() == "Greet ann."
    assert (outcomes(memory), delivered(script)) == ([PASSED], {1})


def stopped_in_its_tool(memory, script, stop):
    """Makes the tool call `stop`, and then last until the run has been closed or has gone on."""

    def is_starting_a_thread():
        frames = traceback.walk_stack(sys._current_frames()[threading.main_thread().ident])
        return any(frame.f_code.co_name == "submit" for frame, _ in frames)

    def in_tool():
        while is_starting_a_thread():  # an executor that is stopped just then forgets the thread
            time.sleep(0.001)
        stop()
        deadline = time.monotonic() + 0.3
        while outcomes(memory)[0][1] == "open" and time.monotonic() < deadline:
            time.sleep(0.02)

    script.in_tool = in_tool


@each_way
def test_interrupted_from_the_keyboard(memory, script, driver, way):
    stopped_in_its_tool(memory, script, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        driver(memory, script).run("ann", way=way)
    assert outcomes(memory) == [("ann", "discarded", None)]
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler


@each_framework
def test_cancelled_as_by_a_timeout(memory, script, driver):
    """A failure, or a lesson that slows the agent down would be hidden."""
    agent = driver(memory, script)
    stopped_in_its_tool(memory, script, agent.cancel)
    with pytest.raises((asyncio.CancelledError, Exception), match=r"^$|interrupted"):
        agent.run("ann", way="async")
    assert (outcomes(memory), script.scored) == ([("ann", "reported", 0)], [])


@each_framework
@pytest.mark.parametrize("way", ["sync", "async"])
def test_handed_off(memory, script, driver, way):
    assert driver(memory, script, "handoff").run("ann", way=way) == "Greet ann."
    assert (outcomes(memory), delivered(script)) == ([PASSED], {1})


@each_way
def test_with_a_dynamic_prompt(memory, script, driver, way):
    driver(memory, script, "dynamic").run("ann", way=way)
    assert all(call.startswith(DYNAMIC) for call in script.calls)
    assert (outcomes(memory), delivered(script)) == ([PASSED], {1})


@each_framework
def test_a_sub_agent_gets_none_of_the_lessons(memory, script, driver):
    """It may be the judge."""
    driver(memory, script, "subagent").run("ann")
    assert ["Greet ann" in call for call in script.calls if HELPER in call] == [False]
    assert (outcomes(memory), delivered(script)) == ([PASSED], {1})


@each_framework
def test_two_runs_at_once_keep_their_own_lessons(memory, server, script, driver):
    async def score(task, answer):
        return {"success": answer == f"Greet {task}.", "length": len(answer)}

    script.before_model, script.score = threading.Barrier(2, timeout=60).wait, score
    agent = driver(AsyncMemory(server.url, project=memory.project), script).shared()
    with ThreadPoolExecutor(2) as pool:
        answers = pool.map(agent.run, ["ann"] * 2, ["ann", "bob"], ["async"] * 2)
        assert list(answers) == ["Greet ann.", "Greet bob."]
    seen = {each.conditions["user"]: (each.value, each.also) for each in memory.episodes()}
    assert seen == {"ann": (1, {"length": 10}), "bob": (0, {"length": 10})}


@each_framework
def test_the_agent_outlives_the_server(memory, server, script, driver):
    line = Line(server)
    script.before_model = line.cut
    with Memory(line.url, project=memory.project, retries=0) as fragile:
        agent = driver(fragile, script)
        assert [agent.run("ann"), agent.run("bob", "bob")] == ["Greet ann.", "Greet bob."]
        line.mend()
        assert fragile.flush()
    line.cut()
    assert outcomes(memory) == [PASSED]
