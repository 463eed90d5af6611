"""`reflect`: a model writes lessons against the commonest failures, and hears how they did."""

import json
import re
from contextlib import closing
from itertools import pairwise

import pytest

from lessonledger import InvalidInputError, Memory
from memory_service.service import events
from memory_service.service.failures.question import read_reply
from tests.provider import Provider, completion, refusal

WALLS, FOES = "KeyError: 'walls'", "KeyError: 'foes'"
ADVICE = "Read the walls from state.walls."


class Model:
    def __init__(self, *replies):
        self.replies, self.prompts = list(replies), []

    def __call__(self, prompt):
        self.prompts.append(prompt)
        return self.replies[min(len(self.prompts), len(self.replies)) - 1]


def fail(memory, failure, times, task="Walk round wall {}."):
    for _ in range(times):
        number = len(memory.events())
        memory.episode(task.format(number), key=f"task-{number}").report(False, failure=failure)


def test_the_commonest_kinds_get_a_lesson_each_with_examples_and_a_target(reader):
    fail(reader, FOES, 5, "Shoot enemy {}.")
    fail(reader, WALLS, 4)
    reader.episode("Walk round the last wall.").report(True)
    fail(reader, WALLS, 2)
    fail(reader, "TypeError: rare", 4)
    llm = Model(ADVICE, "Enemies are in state.foes.")
    lessons = reader.reflect(llm, context="The bot's code.")
    assert [each.text for each in lessons] == llm.replies
    assert [each.lessons for each in reader.failures()] == [[each.id] for each in lessons] + [[]]
    shown = [json.loads(line) for line in llm.prompts[0].splitlines() if line[:1] in ("{", '"')]
    assert shown[:2] == ["The bot's code.", "Walk round the last wall."]
    assert [each["failure"] for each in shown[2:]] == [WALLS] * 6
    candidates = reader.get_episode(reader.episode("Walk round wall 99.").id).candidates
    assert max(candidates, key=lambda each: each.chance).lesson == lessons[0].id
    fail(reader, WALLS, 5)
    assert reader.reflect(pytest.fail) == []  # both are being tested


SUBJECTS = [
    "Where is my new card?",
    "Translate this poem into French.",
    "Sort the list in Python.",
    "Who won the cup final?",
    "Give me a recipe for soup.",
    "Book a flight to Rome.",
    "My knee hurts when I run.",
    "Why is the sky blue?",
    "Prune the roses in spring.",
    "Tune the violin.",
]
NO_DATE = "It gave no delivery date."


def fail_everywhere(memory, failure, times):
    for number in range(times):
        memory.episode(SUBJECTS[number % len(SUBJECTS)]).report(False, failure=failure)


@pytest.fixture
def busy(reader):
    """A memory whose commonest failure comes on all sorts of tasks, and has had its one call."""
    fail_everywhere(reader, "TimeoutError: too slow", 80)
    (lesson,) = reader.reflect(Model("Avoid timeouts: a slow call should be cut short."))
    assert reader.lesson(lesson).any_task
    return reader


def test_a_kind_on_similar_tasks_is_due_sooner_than_a_rare_one_on_all_sorts(busy):
    fail_everywhere(busy, "ValueError: empty reply", 6)
    fail(busy, NO_DATE, 3, SUBJECTS[0])
    (lesson,) = busy.reflect(llm := Model("Give the delivery date."))
    assert [NO_DATE in prompt for prompt in llm.prompts] == [True]
    assert not busy.lesson(lesson).any_task
    fail_everywhere(busy, "ValueError: empty reply", 4)
    assert len(busy.reflect(Model("Never send an empty reply."))) == 1


@pytest.mark.parametrize(("reply", "calls"), [("Give the delivery date.", 1), ("Be thorough.", 2)])
def test_a_lesson_that_is_beside_the_point_does_not_hold_its_kind_up(busy, reply, calls):
    llm = Model(reply, "NOTHING")
    for _ in range(2):
        fail(busy, NO_DATE, 3, SUBJECTS[0])
        busy.reflect(llm)
    assert len(llm.prompts) == calls


def test_a_kind_whose_lessons_fail_is_tried_less_and_less_often(memory):
    llm, asked_at = Model(ADVICE, "NOTHING"), []
    for number in range(1, 66):
        fail(memory, WALLS, 1)
        memory.reflect(llm)
        asked_at += [number] * (len(llm.prompts) - len(asked_at))
    assert asked_at[0] == 5
    assert [later - earlier for earlier, later in pairwise(asked_at[1:])] == [8, 13, 20]
    assert re.search(f'"{ADVICE}", "verdict": "It (did not stop|showed no sign)', llm.prompts[1])


@pytest.mark.parametrize("again", [ADVICE, "Please read the walls from state.walls."])
@pytest.mark.parametrize("lead", ["", "REVISE {}: "])
def test_a_rejected_lesson_that_is_written_again_keeps_its_verdict(reader, lead, again):
    lesson = reader.remember(ADVICE, prevents=WALLS)
    reader.record_trial(lesson, treated=(10, 100), control=(60, 100))
    fail(reader, WALLS, 5)
    llm = Model(lead.format(lesson.id) + again)
    (kept,) = reader.reflect(llm)
    assert "It made results worse." in llm.prompts[0]
    assert (kept.id, kept.duplicate) == (lesson.id, True)
    assert reader.should_act(again).action == "avoid"
    assert reader.episode("Walk round wall 1.").lessons == []


def test_a_revision_that_a_model_wrote_is_aimed_and_is_no_incumbent(memory):
    parent = memory.remember("Read the walls from state.wallList.", incumbent=True)
    fail(memory, WALLS, 5)
    (kept,) = memory.reflect(lambda prompt: f"REVISE {parent.id}: {ADVICE}" * (parent.id in prompt))
    revision = memory.lesson(kept)
    assert (revision.text, revision.parent, revision.incumbent) == (ADVICE, parent.id, False)
    assert revision.prevents == memory.failures()[0].id


def test_what_comes_back_awaits_approval_and_is_shown_to_no_model(memory):
    memory.require_approval()
    fail(memory, WALLS, 5)
    (kept,) = memory.reflect(Model(ADVICE))
    fail(memory, WALLS, 20)
    assert memory.lesson(kept).awaits_approval
    assert not any(episode.lessons for episode in memory.episodes())
    assert memory.reflect(pytest.fail) == []


def test_one_agent_holds_a_kind_and_a_key_repeats_the_answer(memory):
    fail(memory, WALLS, 5)
    other = memory.using(agent="other")
    with pytest.raises(ZeroDivisionError):
        memory.reflect(lambda _: 1 / 0, key="k")
    held = other.begin_reflection()
    assert memory.reflect(pytest.fail) == []
    with pytest.raises(InvalidInputError, match="is other's"):
        memory.end_reflection(held, ADVICE)
    first = memory.reflect(Model(ADVICE), key="k")
    assert other.end_reflection(held, "Something else.") is None
    events.rebuild_views(memory._transport.service.project(memory.project))
    assert memory.reflect(pytest.fail, key="k") == first != []


def test_learn_finds_wrong_answers_of_one_kind_in_any_words(reader):
    comments = [
        "The price was quoted in dollars, but the customer pays in euros.",
        "Wrong currency: the amount should be in euros, not dollars.",
        "It gave the fee in dollars although the account's currency is euros.",
        "The total is in dollars. This customer uses euros.",
        "Dollars again, where the price must be in euros.",
    ]
    learned = [reader.learn(each, Model("Quote prices in euros.")).lesson for each in comments]
    assert [each is not None for each in learned] == [False] * 4 + [True]
    assert reader.lesson(learned[-1]).prevents == reader.failures()[0].id


@pytest.mark.parametrize(
    ("reply", "read"),
    [
        ("NOTHING", ("", None)),
        ("**Nothing.**", ("", None)),
        ("NOTHING, since they have no cause in common.", ("", None)),
        ("Nothing may be deleted unasked.", ("Nothing may be deleted unasked.", None)),
        (f"<think>Hm.</think>**REVISE les_3:**\n\n{ADVICE}", (ADVICE, "les_3")),
        (f'Revise les_3 - "{ADVICE}"', (ADVICE, "les_3")),
    ],
)
def test_replies_as_models_write_them(reply, read):
    assert read_reply(reply) == read


def test_the_command_asks_any_chat_endpoint(cli, monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    with Memory.open("memory.db", model="m") as memory:
        fail(memory, WALLS, 5)
    answers = [refusal(401, "Wrong key."), completion(ADVICE)]
    with closing(Provider(lambda _: answers.pop(0))) as provider:
        command = ["reflect", "--model", "m", "--llm", provider.url, "--llm-model", "writer"]
        assert "writer gave no answer" in cli(*command, status=1)
        assert ADVICE in cli(*command)
        assert "No failure of m is due" in cli(*command)
    assert [each["model"] for each in provider.requests] == ["writer"] * 2
    assert f"100.0%  {WALLS}  (against it: les_" in cli("failures")
    assert "no failure of other on speed" in cli(
        "failures", "--model", "other", "--metric", "speed"
    )
    assert "and an encoder" in cli("topics")


def test_the_remember_command_takes_a_target_by_its_number_or_its_words(cli, monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    cli("remember", "Look first.", "--prevents", WALLS)
    cli("remember", "Use a default.", "--prevents", "1")
    with Memory.open("memory.db") as memory:
        assert [each.prevents for each in memory.lessons()] == [1, 1]
