"""Adapters pass on what went wrong, and can reflect with the agent's own model."""

import time

import pytest

from lessonledger import InvalidInputError
from tests.adapters.scripted import (
    REFLECTED,
    LangChain,
    OpenAIAgents,
    PydanticAI,
    Script,
    Smolagents,
)


class Failing(Script):
    def think(self, system):
        """The agent's own calls have a system prompt, and a reflection's has none."""
        is_reflection = not system or "keeps failing" in system
        return REFLECTED if is_reflection else super().think(system)

    def score(self, task, answer):
        return False, "Too long."


def written(memory, patience=20):
    """An idle event loop gets to the model only during the next run."""
    deadline = time.monotonic() + patience
    while not (found := [each for each in memory.lessons() if each.prevents]):
        if time.monotonic() > deadline:
            break
        time.sleep(0.05)
    return found


@pytest.mark.parametrize("way", ["sync", "stream"])
@pytest.mark.parametrize("driver", [LangChain, OpenAIAgents, PydanticAI, Smolagents])
def test_the_agents_own_model_writes_a_lesson_in_the_background(memory, driver, way):
    agent = driver(memory, Failing(), reflect=True)
    for _ in range(14):
        agent.run("ann", way=way)
        if len(memory.episodes()) >= 5 and written(memory, patience=1):
            break
    (lesson,) = written(memory)
    assert lesson.text == REFLECTED
    assert memory.episodes()[0].failure == "Too long."


def test_the_budget_counts_calls_that_fail_and_no_run_sees_their_error(memory, caplog):
    def llm(prompt):
        prompts.append(prompt)
        raise RuntimeError("No credit")

    prompts = []
    agent = LangChain(memory, Failing(), reflect=llm, reflections=2).shared()
    while caplog.text.count("No credit") < 2:
        agent.run("ann")
    for _ in range(6):
        agent.run("ann")
    assert len(prompts) == 2


def test_a_mistaken_option_is_refused_at_once(memory, script):
    with pytest.raises(InvalidInputError, match="`reflect` is True"):
        LangChain(memory, script, reflect="gpt").lessons()
