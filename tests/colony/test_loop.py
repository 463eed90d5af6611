"""The loop, and the faults that have been reported against others like it."""

import json
import threading
from random import Random

import pytest

from colony import Candidate, Child, Evaluation, run_colony
from colony.populations.archive import Archive, cell_of
from colony.report.history import History
from colony.rescoring import rescore_run
from tests.colony.toys import PROOFREADER, SMOKE, attempts, in_turn, journal
from tests.provider import completion, refusal


def random_children(count, rng):
    for number in range(count):
        traits = (rng.choice([0, 1, rng.random()]), rng.random())
        evaluation = Evaluation(score=rng.randrange(50), traits=traits)
        yield Child(name=str(number), number=number, status="scored", evaluation=evaluation)


def test_each_cell_holds_the_first_of_its_best():
    archive, children = Archive(), list(random_children(2000, Random(1)))
    for child in children:
        archive.admit(child)
    assert archive.coverage == 1
    for cell, elite in archive.elites.items():
        assert elite is max((c for c in children if cell_of(c) == cell), key=lambda c: c.score)


def test_any_elite_may_be_a_parent_the_best_most_often_and_its_inspiration_is_far_off():
    archive, rng = Archive(), Random(2)
    for child in random_children(1000, rng):
        archive.admit(child)
    pairs = [[cell_of(each) for each in archive.pick(2, rng)] for _ in range(4000)]
    assert len({parent for parent, _ in pairs}) == 36
    best = sorted(archive.elites, key=lambda cell: -archive.elites[cell].score)[:4]
    assert sum(parent in best for parent, _ in pairs) > 2500
    assert min(max(abs(a[0] - b[0]), abs(a[1] - b[1])) for a, b in pairs) >= 2


def test_a_copy_of_a_parent_is_noticed(toy_run, provider, out):
    provider.answer = in_turn("x  =  0\n")
    assert toy_run().clones == 1
    assert History(out).admitted == {"zero"}


def test_every_arm_shows_recent_crashes(toy_run, provider):
    provider.answer = in_turn("a boom", "x = 1")
    toy_run(2)
    assert ["a boom" in prompt for prompt in provider.prompts] == [False, True]


def test_boldness_changes_the_prompt(toy_run, provider):
    toy_run(boldness="bold")
    assert "Be bold" in provider.prompts[0]


def test_without_lineage_only_seeds_breed(out):
    run_colony(out, task=PROOFREADER, generations=40, lineage=False, arm="none", report=False)
    assert {name for c in attempts(out) for name in c.parents} == {"drifter", "rusher", "turret"}
    assert len(History(out).archive.members) > 3


def test_calls_run_at_once(toy_run, provider):
    together, usual = threading.Barrier(4, timeout=20), provider.answer
    provider.answer = lambda request: (together.wait(), usual(request))[1]
    assert toy_run(8, concurrency=4).children == 8


def test_one_failure_in_a_batch_loses_no_paid_reply(toy_run, provider):
    provider.answer = in_turn(refusal(402), "x = 1", "x = 2", "x = 3", "x = 4")
    assert toy_run(4, concurrency=4).children == 3
    assert toy_run(4, concurrency=4).children == 4
    assert len(provider.requests) == 5


def test_a_crash_an_endless_loop_a_loss_and_a_draw_are_told_apart(toy_run, provider, out):
    sources = ["null.x", "for (;;);", 'return "wait"']
    provider.answer = in_turn(*(f"function act(state) {{ {each} }}" for each in sources))
    toy_run(3, task="arena", library=False, maps=1, rules={"ticks": 60, "turn_fuel": 10**7})
    thrown, endless, idle = attempts(out)
    assert [each.status for each in (thrown, endless, idle)] == ["crashed", "crashed", "scored"]
    assert [each.evaluation.details["kind"] for each in (thrown, endless)] == ["throw", "overrun"]
    assert thrown.evaluation.losses == idle.evaluation.wins == 0
    assert idle.evaluation.losses > 0
    assert idle.evaluation.draws > 0


def test_old_children_can_be_rescored(out):
    run_colony(out, generations=8, arm="none", report=False, **SMOKE)
    before = journal(out)
    assert all(each.before == each.after for each in rescore_run(out))
    assert any(each.before != each.after for each in rescore_run(out, rules={"ticks": 40}))
    assert json.loads((out / "rescored.json").read_text())["changes"] == {"rules": {"ticks": 40}}
    assert journal(out) == before


class Stillborn:
    brief = language = ""
    trait_names = ("", "")

    def seeds(self):
        return {"broken": Candidate("")}

    def evaluate(self, candidate, rivals, rng):
        return Evaluation(error="no")


def test_a_task_whose_seeds_all_crash_is_refused(toy_run):
    with pytest.raises(ValueError, match="None of the task's seeds runs"):
        toy_run(task=f"{__name__}:Stillborn")


def test_the_journal_has_every_prompt_and_reply(toy_run, provider, out):
    provider.answer = in_turn(completion("<think>Hm.</think>x = 7"))
    toy_run()
    entries = dict(journal(out))
    system, user = (message["content"] for message in provider.requests[0]["messages"])
    assert (entries["brief/mutate/1"], entries["call/mutate/1"]["prompt"]) == (system, user)
    assert entries["call/mutate/1"]["reply"] == "<think>Hm.</think>x = 7"
