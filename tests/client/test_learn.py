"""`learn`: a ripe failure becomes a candidate lesson, once."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from lessonledger import AsyncMemory, InvalidInputError, Learned
from lessonledger.replies import advice_in
from memory_service.service import events
from memory_service.service.failures import agenda

ADVICE = "Read walls from state.walls."


def advise(_prompt):
    return ADVICE


def ripen(memory, failure="Boom 1"):
    for _ in range(4):
        assert memory.learn(failure, pytest.fail).lesson is None


def test_the_fifth_sighting_becomes_a_candidate(memory):
    def crash(number):
        try:
            return {}["walls"]
        except KeyError as error:
            return memory.learn(error, llm, context=f'Bot "{number}"', scope={"game": "duel"})

    def llm(prompt):
        prompts.append(prompt)
        return f"<think>Hm.</think>**Lesson:** {ADVICE}"

    prompts = []
    learned = [crash(number) for number in range(1, 23)]
    assert [number for number, each in enumerate(learned, 1) if each.lesson] == [5]
    (prompt,) = prompts
    assert "KeyError: 'walls'" in prompt
    assert r'"Bot \"5\""' in prompt
    lesson = memory.lesson(learned[4].lesson)
    assert (lesson.text, lesson.family, lesson.scope) == (ADVICE, "distilled", {"game": "duel"})
    assert lesson.metadata == {"failure": learned[0].signature}
    assert memory.should_act(lesson).action == "trial"
    events.rebuild_views(memory._transport.service.project(memory.project))
    assert (crash(23).lesson, memory.observations()[0].count) == (None, 23)


def test_of_many_agents_one_asks_its_model_however_slow_that_is(memory):
    asked, others_are_done = [], threading.Event()

    def slow(prompt):
        asked.append(prompt)
        assert others_are_done.wait(30)
        return ADVICE

    def sight(number):
        learned = memory.using(agent=f"agent-{number % 8}").learn(f"Boom {number}", slow)
        finished.append(learned)
        if len(finished) == 29:
            others_are_done.set()

    finished = []
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(sight, range(30)))
    assert (len(asked), len(memory.lessons())) == (1, 1)


def test_a_failure_that_ripened_unattended_is_distilled_at_the_next_sighting(memory):
    for _ in range(7):
        memory.observe("Boom")
    assert memory.learn("Boom", advise).lesson.text == ADVICE


def test_another_agent_takes_over_from_a_model_that_fails(memory, monkeypatch):
    ripen(memory)
    with pytest.raises(ZeroDivisionError):
        memory.learn("Boom 2", lambda _: 1 / 0)
    assert memory.learn("Boom 3", lambda _: " ").lesson is None
    assert memory.learn("Boom 4", pytest.fail).lesson is None  # no answer is no reason to hurry
    for _ in range(3):
        memory.observe("Boom 4")
    monkeypatch.setattr(agenda, "LEASE_SECONDS", 0)

    def overtaken(_prompt):
        assert memory.using(agent="quick").learn("Boom 6", advise).lesson
        return "Something else."

    assert memory.learn("Boom 5", overtaken).lesson is None
    assert [lesson.text for lesson in memory.lessons()] == [ADVICE]
    memory.quarantine("quick")
    assert memory.verify().problem is None


def test_a_rule_and_a_prompt_of_ones_own_repeat_with_a_key(memory):
    for _ in range(2):
        learned = memory.learn("Boom", str.title, prompt="be brief", due=lambda _: True, key="k")
        assert learned.lesson.text == "Be Brief"
    assert len(memory.events()) == 2


def test_async_over_http(server, direct):
    async def llm(_prompt):
        return ADVICE

    async def main():
        async with AsyncMemory(server.url, project=direct.project, model="m") as memory:
            return await asyncio.gather(*(memory.learn("Boom", llm) for _ in range(10)))

    assert [each.lesson.text for each in asyncio.run(main()) if each.lesson] == [ADVICE]


def test_failures_seen_during_an_outage_are_distilled_after_it(agent, line):
    ripen(agent)
    line.cut()
    assert agent.learn("Boom 2", pytest.fail) == Learned("")
    line.mend()
    assert agent.flush()
    assert agent.learn("Boom 3", advise).lesson.text == ADVICE


@pytest.mark.parametrize(
    ("reply", "advice"),
    [
        (f'"{ADVICE}"', ADVICE),
        (f"Here is my advice:\n- {ADVICE}\n\nIt follows from the error.", ADVICE),
        (f"Never shut.</think>{ADVICE}\0", ADVICE),
        ("<think>Cut short", ""),
        ("墙" * 500, "墙" * 400),
        (f"**{ADVICE}**", ADVICE),
        ("**Always** check first.", "Always check first."),
        (f"## Lesson\n\n1. {ADVICE}", ADVICE),
        (f"**Advice:**\n\n```text\n{ADVICE}\n```", ADVICE),
        (f'```json\n{{"lesson": "{ADVICE}"}}\n```', ADVICE),
        ("...", ""),
        *((text, text) for text in ("--force is unsafe.", "*.pyc and *.o stay.", "1.5 is least.")),
    ],
    ids=range(14),
)
def test_replies_as_models_write_them(reply, advice):
    assert advice_in(reply) == advice


def test_a_models_name_is_refused_before_any_failure_is_due(memory):
    for mistake in (lambda: memory.reflect("gpt-5"), lambda: memory.learn("Boom", "gpt-5")):
        with pytest.raises(InvalidInputError, match="`llm` is a function"):
            mistake()


def test_a_batch_names_its_targets_as_one_lesson_does(memory):
    memory.observe("KeyError: 'walls'")
    (kind,) = memory.failures()
    targets = {"Look first.": kind, "Use a default.": KeyError("walls")}
    lessons = memory.remember_all({"text": k, "prevents": v} for k, v in targets.items())
    assert [memory.lesson(each).prevents for each in lessons] == [kind.id] * 2
