import itertools
import json

import pytest

from colony import Candidate, Child, Evaluation, run_colony
from colony.breeders.merging import claims
from colony.populations.top_fifth import TopFifth
from colony.report.history import History
from lessonledger import Memory
from tests.colony.toys import SMOKE, attempts, journal
from tests.provider import completion

MERGE = {"breeder": "merge", "population": 4}
CLAIM = "Even numbers are lucky."


@pytest.fixture
def scripted(provider):
    """Each bot writes a larger number. Set `synthesis` to choose what a merge gives."""
    numbers = itertools.count(1)

    def answer(request):
        if "## Parent 1" in request["messages"][-1]["content"]:
            return provider.synthesis
        n = next(numbers)
        report = f"My approach was number {n}. It rained.\n**Claim:** {CLAIM}"
        return completion(f"Notes on {n}.\n```text\nx = {n}\n```\n{report}")

    provider.synthesis = completion(f"Claim: {CLAIM}\n" + "Aim high. " * 50)
    provider.answer = answer
    return provider


def test_a_child_has_two_parents_words_memories_and_ancestry(toy_run, scripted, out):
    summary = toy_run(3, words=20, **MERGE)
    assert (summary.generations, summary.children) == (3, 6)
    mind = attempts(out)[-1].candidate.mind
    assert sorted(mind.ancestry) == [("child-3", 3), ("child-4", 4)]
    assert (mind.origin, mind.claims) == ("synthesis", (CLAIM,))
    assert len(f"{mind.inheritance} {CLAIM}".split()) == 20
    assert all(f"child-{n} scored {n}. My approach" in mind.long_term for n in (1, 2, 3, 4))
    assert (mind.working, mind.report) == ("Notes on 6.", "My approach was number 6. It rained.")
    system, user = (message["content"] for message in scripted.requests[-1]["messages"])
    assert all(habit in system for habit in mind.habits)
    assert all(text in user for text in ("Notes on 3.", "Notes on 4.", "Aim high.", CLAIM))
    assert "x = 4" not in user


def test_a_failed_synthesis_falls_back_on_key_sentences(toy_run, scripted, out):
    scripted.synthesis = completion("Cut sh", finish="length")
    toy_run(2, **MERGE)
    mind = attempts(out)[-1].candidate.mind
    assert (mind.origin, mind.claims) == ("key sentences", (CLAIM,))
    assert sorted(mind.inheritance.splitlines()) == [f"My approach was number {n}." for n in (1, 2)]


@pytest.mark.parametrize(("inheritance", "parents"), [("clone", 1), ("none", 0)])
def test_the_controls_merge_nothing(toy_run, scripted, out, inheritance, parents):
    summary = toy_run(2, inheritance=inheritance, **MERGE)
    assert summary.model_calls == summary.children
    assert len(attempts(out)[-1].parents) == parents
    assert scripted.prompts[-1].count("It rained.") == parents
    assert scripted.prompts[-1].count(CLAIM) == parents


def test_a_claim_is_a_lesson_that_reaches_only_those_who_draw_it(toy_run, scripted, out):
    summary = toy_run(3, arm="pooled", breeder="merge", population=12)
    assert ([each.text for each in summary.claims], summary.lessons) == ([CLAIM], [])
    lines = dict(journal(out))
    told = {n: CLAIM in lines[f"call/solve/{n}"]["prompt"] for n in range(11, 31)}
    assert set(told.values()) == {True, False}
    with Memory.open(out / "memory.db", project="colony", encoder="none") as memory:
        episodes = [each for each in memory.episodes() if each.metric == claims.METRIC]
    assert {int(e.unit.rpartition("/")[2]): bool(e.lessons) for e in episodes} == told
    assert {(each.status, each.value) for each in episodes} == {("reported", 1)}


def test_survivors_differ_and_no_board_crowds_out_another():
    population = TopFifth(15)
    for name, source, score, board in [
        *(("a", "a", 1, "general"), ("b", "b", 5, "other"), ("c", "c", 6, "other")),
        *(("d", "d", 7, "other"), ("twin", "d", 7, "other"), ("worse", "e", 2, "other")),
    ]:
        found = {"candidate": Candidate(source), "evaluation": Evaluation(score, board=board)}
        population.admit(Child(name=name, number=1, status="scored", **found))
    assert {each.name for each in population.members} == {"a", "c", "twin"}


def test_merged_bots_run_in_the_arena(out):
    summary = run_colony(out, generations=3, mistakes=0, arm="none", report=False, **MERGE, **SMOKE)
    assert summary.crashes == 0
    assert "`if (" in History(out).attempts[-1].candidate.mind.inheritance


def test_matmul_reports_two_boards_and_claims_no_discovery(colony, out):
    options = ("--task", "matmul", "--breeder", "merge", "--generations", 1, "--mistakes", 0.1)
    assert "nothing was discovered" in colony("run", "--out", out, *options)
    boards = json.loads((out / "summary.json").read_text())["boards"]
    assert boards["commutative"]["details"]["products"] == 48
    assert boards["general"]["details"]["products"] == 64
    page = (out / "report.html").read_text()
    for text in (
        "Nothing was discovered",
        "general board",
        "commutative board",
        "Inherited claims",
    ):
        assert text in page
    assert "0 changed" in colony("rescore", out)


def test_merging_is_compared_with_its_controls_like_any_arm(colony, tmp_path):
    plan = colony("plans", "merging").replace("seeds = 6", "seeds = 2")
    small = plan.replace("population = 15", "population = 4").replace("ions = 4", "ions = 1")
    (tmp_path / "small.toml").write_text(small)
    colony("experiment", "small.toml", "--workers", 1)
    findings = json.loads((tmp_path / "small/summary.json").read_text())
    assert {"merge − clone", "merge − none"} < set(findings["contrasts"])
