"""A lesson is judged first on the failure that it was written for."""

from contextlib import suppress
from random import Random

import pytest

from benchmarks.reflecting import targets
from lessonledger import Memory
from memory_service.service import events

WALLS, FOES, OTHER = (f"KeyError: '{name}'" for name in ("walls", "foes", "other"))


@pytest.fixture
def memory(tmp_path):
    with Memory.open(tmp_path / "memory.db", model="m", encoder="none") as opened:
        yield opened


def play(memory, numbers, failure_of):
    """`failure_of` takes the prompt and a number from 0 to 1."""
    for number in numbers:
        episode = memory.episode(key=f"task-{number}")
        failure = failure_of(episode.prompt, Random(number).random())
        yield episode.report(failure is None, failure=failure)


def cured(prompt, luck):
    return OTHER if luck < 0.4 else WALLS if luck < 0.55 and not prompt else None


def test_a_cure_is_a_bet_before_it_is_proven_overall(memory):
    lesson = memory.remember("Read state.walls.", prevents=WALLS)
    before = memory.should_act(lesson)
    receipts = []
    for receipt in play(memory, range(400), cured):
        receipts.append(receipt)
        if decision := memory.should_act(lesson):
            break
    assert (decision.basis, decision.evidence.e_benefit < 20) == ("target", True)
    (prevented,) = decision.failures
    assert (prevented.label, prevented.is_target, prevented.given) == (WALLS, True, 0)
    assert f"It prevents the failure “{WALLS}”: 0 of {prevented.withheld}" in decision.reason
    assert "a bet on its target" in decision.reason
    assert memory.should_act(lesson, strict=True).action == "trial"
    assert [len(memory.playbook(strict=each).lessons) for each in (False, True)] == [1, 0]
    assert [(each.seq, each.after) for each in memory.changes()] == [(decision.seq, "act")]

    list(play(memory, range(500, 510), cured))
    assert max(each.candidates[0].chance for each in memory.episodes()) == 0.8
    for episode, receipt in zip(memory.episodes(), receipts, strict=False):
        if episode.failure == WALLS:
            memory.retract(receipt)
    assert not memory.should_act(lesson)
    for _ in "before a rebuild", "and after":
        assert memory.should_act(lesson, as_of=decision.seq) == decision
        assert memory.should_act(lesson, as_of=before.seq) == before
        events.rebuild_views(memory._transport.service.project(memory.project))


def test_a_lesson_that_trades_its_failure_for_another_is_not_acted_on(memory):
    lesson = memory.remember("Read state.walls.", prevents=WALLS)
    list(play(memory, range(200), lambda p, luck: None if luck > 0.3 else FOES if p else WALLS))
    decision = memory.should_act(lesson)
    assert decision.action == "trial"
    assert f"It causes the failure “{FOES}”" in decision.reason


def test_a_target_that_is_named_in_hindsight_counts_only_from_then_on(memory):
    lesson = memory.remember("Read state.walls.")
    list(play(memory, range(100), cured))
    memory.remember("Read state.walls.", prevents=WALLS)
    assert memory.lesson(lesson).prevents is not None
    assert memory.should_act(lesson).basis != "target"


def test_a_crash_that_was_retried_counts_as_its_last_result(memory):
    lesson = memory.remember("Read state.walls.", prevents=WALLS)
    for number in range(40):
        with suppress(KeyError), memory.episode(key=str(number)) as episode:
            if not episode.prompt:
                raise KeyError("walls")
            episode.report(True)
    assert memory.should_act(lesson).failures
    for episode in memory.episodes():
        memory.report_outcome(True, episode=episode.id)
    assert memory.should_act(lesson).failures == []


@pytest.mark.parametrize(("revised", "is_better"), [(0.9, True), (0.3, False)])
def test_the_better_of_two_versions_displaces_the_other(memory, revised, is_better):
    """Both are far better than nothing, so their own proofs cannot tell them apart."""
    parent = memory.remember("Old words.")
    child = memory.revise(parent, "New words.")

    def failure_of(prompt, luck):
        assert not ("Old" in prompt and "New" in prompt)
        return None if luck < (revised if "New" in prompt else 0.6 if prompt else 0) else "Wrong."

    list(play(memory, range(300), failure_of))
    winner = child if is_better else parent
    given = [lesson.id for episode in memory.episodes()[-100:] for lesson in episode.lessons]
    assert given.count(winner.id) > 0.8 * len(given)
    assert [lesson.id for lesson in memory.playbook().lessons] == [winner.id]


def test_a_useless_lesson_seldom_prevents_its_target_and_a_cure_soon_does():
    def passes(name, seeds):
        return [targets.run(targets.LESSONS[name], s, 600).first_basis for s in range(seeds)]

    assert passes("Does nothing", 20).count("target") <= 1
    assert passes("Cures its failure", 10).count("target") >= 7


def test_a_trade_that_is_spread_over_several_kinds_stops_the_bet():
    spread = targets.LESSONS["Cures it, and adds as much over three old ones"]
    assert sum(targets.run(spread, seed).ends_on_act for seed in range(10)) <= 1
