"""Rewrites of the orchestrator's instructions, judged by the real memory on a quick task."""

import itertools

import pytest

from colony import run_colony
from colony.breeders.outer_loop import FIRST_INSTRUCTIONS
from colony.errors import NoReplyError
from colony.report.agents import Agents
from colony.report.history import History
from tests.colony.toys import Toy
from tests.provider import completion

REWRITE = "Take <b>more</b> care over every line."


class Adviser(Toy):
    def consult(self, candidate, request, key):
        return REWRITE


class Mute(Toy):
    def consult(self, candidate, request, key):
        raise NoReplyError("KeyError: 'answer'")


@pytest.fixture
def breed(provider, out):
    """The model writes a better child if `works(prompt)`, and else a broken one."""
    numbers = itertools.count(1)

    def run(works, generations, task="Adviser", **settings):
        def answer(request):
            good = works(request["messages"][-1]["content"])
            return completion(f"```\n{'x' if good else 'y'} = {next(numbers)}\n```")

        provider.answer = answer
        chosen = {"arm": "none", "report": False, "inner": 12, **provider.settings, **settings}
        task = f"tests.colony.test_agents_outer_loop:{task}"
        run_colony(out, task=task, breeder="orchestrate", generations=generations, **chosen)
        return Agents.of(History(out))

    return run


@pytest.mark.parametrize("concurrency", [1, 4])
def test_a_rewrite_that_breeds_better_is_adopted_across_a_resume(breed, provider, concurrency):
    def works(prompt):
        return REWRITE in prompt

    assert breed(works, 18, concurrency=concurrency).instructions == FIRST_INSTRUCTIONS
    found = breed(works, 40, concurrency=concurrency)

    adopted, repeated = found.rewrites
    assert (adopted.standing, found.instructions) == ("adopted", REWRITE)
    assert (adopted.treated, adopted.control) == (
        (6 * adopted.rounds,) * 2,
        (0, 6 * adopted.rounds),
    )
    assert (repeated.standing, repeated.reason) == ("unusable", "It changes nothing.")
    given = [REWRITE in prompt for prompt in provider.prompts]
    assert (len(given), sum(given[:12]), sum(given[12:24]), sum(given[36:])) == (40, 0, 6, 4)


def test_a_rewrite_that_breeds_worse_is_rejected(breed):
    found = breed(lambda prompt: REWRITE not in prompt, 36)
    assert (found.rewrites[0].standing, found.instructions) == ("rejected", FIRST_INSTRUCTIONS)


def test_a_rewrite_that_leads_without_proof_is_not_adopted(breed):
    found = breed(lambda prompt: REWRITE in prompt, 4, inner=2)
    (rewrite,) = found.rewrites
    assert (rewrite.treated, rewrite.control, rewrite.standing) == ((1, 1), (0, 1), "on trial")
    assert found.instructions == FIRST_INSTRUCTIONS


def test_a_rewrite_that_changes_no_outcome_makes_way(breed):
    first, second = breed(lambda _: True, 12, inner=2).rewrites
    assert (first.standing, first.rounds, second.number) == ("unproven", 5, 12)


def test_an_author_that_fails_is_recorded_and_the_run_goes_on(breed):
    rewrites = breed(lambda _: True, 4, task="Mute", inner=2).rewrites
    assert [each.reason for each in rewrites] == ["Its author failed: KeyError: 'answer'"] * 2


def test_the_control_has_no_rewrites(breed):
    assert breed(lambda _: True, 4, inner=0).rewrites == []


def test_a_rewrite_stays_text_in_the_report(breed, out):
    breed(lambda _: True, 2, inner=2, report=True)
    assert "Take &lt;b&gt;more" in (out / "report.html").read_text("utf-8")
