"""Short, seeded versions of `benchmarks/calibration`."""

from statistics import median

import numpy as np
import pytest

from benchmarks.calibration import agreement, delays, forecasts, loop, replays, trials, useless
from benchmarks.calibration.ledgers import Ledger, action_of, cases_of
from memory_service.evidence import gate, pieces, policy
from memory_service.evidence.overdue import Overdue
from memory_service.evidence.pool import Pool
from tests.shared_data import needs_data

NO_BENEFIT = useless.YES_NO | useless.NUMERIC


@pytest.mark.parametrize("name", NO_BENEFIT)
def test_a_useless_lesson_is_seldom_proven_however_often_one_asks(name):
    looks = 60 if name.startswith("episodes") else 100
    assert useless.share_ever_proven(NO_BENEFIT[name], runs=100, looks=looks) <= 0.05


def test_jackpots_that_all_fall_in_the_bigger_arm_prove_nothing():
    """At a chance of 0.95, this happens to twenty jackpots in a row a third of the time."""
    pool = Pool()
    for n in range(2000):
        residual = 99.0 if n % 100 == 0 else -1.0
        pool.add_episode(
            pieces.from_episode(n % 20 != 1, 0.95, residual, numeric=True), "a", (n, n)
        )
        assert not pool.helps


def test_one_tiny_trial_whose_arms_agree_by_luck_proves_nothing():
    pool = Pool()
    for n in range(100):
        pool.add_trial(pieces.from_means((5, 1, 2), (5, 1, 2)), "a", (n, n))
    pool.add_trial(pieces.from_means((900, 10, 2), (700, 10, 2)), "a", (100, 100))
    assert not pool.helps


def test_a_family_of_small_true_effects_is_acted_on():
    assert trials.uniform_family(0.059, runs=40)[1] >= 0.8


def test_a_family_with_no_effect_is_not():
    assert trials.uniform_family(-0.003, runs=60)[1] <= 0.02


def test_a_good_family_does_not_carry_its_superstitions():
    good_acted_on, harmful_share = trials.family_with_superstitions(runs=20)
    assert good_acted_on >= 0.4
    assert harmful_share <= 0.02


def test_a_law_that_turns_is_dropped_within_fifteen_trials():
    wait, acted_on_before = trials.turning_law(runs=100)
    assert acted_on_before >= 0.9
    assert wait <= 15


@needs_data
def test_step_by_step_reasoning_is_proven_within_400_episodes():
    assert median(replays.big_bench_waits(runs=15)) <= 400


@needs_data
def test_no_thoughtsource_prompt_is_ever_acted_on():
    tried, acted_on = replays.thoughtsource()
    assert (len(tried), acted_on) == (54, set())


def test_a_lesson_that_only_slows_agents_is_seldom_proven():
    assert delays.share_ever_proven(Ledger, slowdown=4, runs=60, length=800) <= 0.05
    assert delays.share_ever_proven(delays.ArrivalOrder, slowdown=4, runs=5, length=800) > 0.5


def test_a_lesson_that_only_speeds_overdue_tasks_is_seldom_acted_on():
    assert delays.share_ever_proven(delays.Overdue, slowdown=0.5, runs=20, length=800) <= 0.05


class TestOverdueOutcomes:
    """Every episode expires, and then the outcomes of those with the lesson come first."""

    @pytest.fixture
    def unreported(self, memory):
        memory.declare_metric("success", "increase", window=1e-6)
        memory.remember("Hurry.", any_task=True)
        episodes = [memory.episode(key=f"e{n}") for n in range(60)]
        for episode in episodes:
            if episode.lessons:
                episode.report(True)
        return [episode for episode in episodes if not episode.lessons]

    @pytest.mark.parametrize(("outcome", "action"), [(True, "trial"), (False, "act")])
    def test_a_proof_waits_for_those_that_could_undo_it(self, memory, unreported, outcome, action):
        held = memory.should_act("Hurry.")
        assert (held.action, held.evidence.e_benefit >= 20) == ("trial", True)
        assert "Declare a longer window" in held.reason
        assert not memory.playbook().lessons

        for episode in unreported:
            episode.report(outcome)
        assert memory.should_act("Hurry.").action == action
        assert memory.should_act("Hurry.", as_of=held.seq).reason == held.reason


def test_a_lesson_that_keeps_agents_alive_is_acted_on_despite_a_stray_late_outcome():
    pool = Pool(overdue={False: (overdue := Overdue())})
    for n in range(200):
        pool.add_episode(pieces.from_episode(True, 0.5, 0.5, numeric=False), "a", (n, n))
        overdue.wait(-0.5)
        pool.add_episode(pieces.from_episode(False, 0.5, -0.5, numeric=False), "a", (n, n))
    real, imputed = (pieces.from_episode(False, 0.5, r, numeric=False) for r in (0.5, -0.5))
    overdue.arrive(-0.5, (real - imputed).sums.score)
    pool.revise(real - imputed, "a")
    assert action_of(pool) == "act"


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("sd", [1e-160, 1e-100, 1e-20, 1, 1e18])
def test_belief_stays_a_probability_however_little_outcomes_vary(sd):
    pools = [Pool(), Pool(), Pool()]
    for pool, mean in zip(pools, (1e18, -1e18), strict=False):
        pool.add_trial(pieces.from_means((mean, sd, 10**9), (0, sd, 100)), "a", (1, 1))
    good, bad, untried = (case.belief for case in cases_of(pools))
    assert 0 <= bad <= untried <= good <= 1


def test_episodes_soon_win_most_of_the_possible_gain():
    result = loop.runs("mixed", loop.GATE, seeds=1, length=2500)
    assert (result.gains / result.possible)[0, -20:].mean() >= 0.7


@pytest.mark.parametrize(
    ("scenario", "length"), list(zip(agreement.SCENARIOS, (100, 200, 500), strict=True))
)
def test_the_service_does_what_the_simulations_do(scenario, length):
    served, pure, gap = agreement.compare(scenario, seed=0, length=length)
    assert served == pure
    assert gap < 1e-9


@pytest.mark.parametrize("numeric", [False, True])
def test_the_count_of_further_tasks_is_about_right_in_the_middle(numeric):
    for found in forecasts.ratios(seed=1, lessons=100, numeric=numeric).values():
        assert 0.5 <= np.median(found) <= 2


@pytest.mark.parametrize(
    ("yeses", "proven_chance", "action", "chance"),
    [
        (1420, 0.95, "inert", 0.01),
        (1420, 0.99, "inert", 0.01),
        (1585, 0.95, "trial", 0.95),
        (1585, 0.7, "trial", 0.7),
        (1585, 1.0, "trial", 0.99),
    ],
)
def test_chances_stop_short_of_certainty_until_there_is_proof(yeses, proven_chance, action, chance):
    pool = Pool()
    pool.add_trial(pieces.from_counts(yeses, 3000, 1500, 3000), "a", (1, 1))
    (case,) = cases_of([pool])
    judgement = gate.judge(case)
    assert judgement.action == action
    prospects = [policy.Prospect(case, judgement)]
    assert policy.believe(prospects, numeric=False, proven_chance=proven_chance) == [chance]
