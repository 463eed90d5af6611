import numpy as np
import pytest
from scipy import stats

from memory_service.evidence.meta import (
    Labels,
    breakdown,
    check_split,
    e_bh,
    forest,
    pool,
)
from tests.evidence.meta.results import Trials, difference, from_bodies


def simulated(rng, sizes, effect=0.0, spread=0.0, base=0.4):
    rates = np.clip(base + rng.normal(effect, spread, len(sizes)), 0, 1)
    return Trials.counts(rng.binomial(sizes, rates), sizes, rng.binomial(sizes, base), sizes)


def test_a_paired_trial_pools_as_strata_of_one_task_each():
    counts = {"treated": {"count": 14, "total": 20}, "control": {"count": 9, "total": 20}}
    paired = {"paired": {"treated_only": 3, "control_only": 1, "both": 2, "neither": 1}}
    mixed = pool(from_bodies([counts, paired]), "increase")
    sizes = [20, *[1] * 7]
    strata = Trials.counts([14, 1, 1, 1, 0, 1, 1, 0], sizes, [9, 0, 0, 0, 1, 1, 1, 0], sizes)
    expected = pool(strata, "increase")
    assert (mixed.effect.estimate, mixed.effect.se, mixed.cmh_p) == pytest.approx(
        (expected.effect.estimate, expected.effect.se, expected.cmh_p)
    )


def test_a_paired_trials_test_is_mcnemars():
    result = pool(Trials.paired(24, 6, 200, 70), "increase")
    assert result.cmh_p == pytest.approx(stats.chi2.sf((24 - 6) ** 2 / 30, 1))


def test_trials_that_share_a_control_count_as_one():
    nine = Trials.counts([14] * 9, 20, 9, 20).sharing_controls(np.full(9, 9.0))
    found, one = pool(nine, "increase"), pool(Trials.counts(14, 20, 9, 20), "increase")
    assert (found.effect.se, found.cmh_p, found.common_effect.se) == pytest.approx(
        (one.effect.se, one.cmh_p, one.common_effect.se)
    )


@pytest.mark.parametrize("unit", [1e-60, 1e60])
def test_units_do_not_matter(unit):
    def random_effects(unit):
        trials = Trials.means(np.array([1, 5, 2]) * unit, unit, [9, 20, 4], 0, 2 * unit, 30)
        result = pool(trials, "increase").random_effects
        return result.low / unit, result.tau2 / unit**2, result.i2

    assert random_effects(unit) == pytest.approx(random_effects(1))


def test_a_subgroup_is_the_pool_of_its_trials():
    trials = simulated(np.random.default_rng(0), np.arange(10, 40))
    groups = breakdown(trials, Labels.of(["b", None, 3] * 10))
    assert [group.trials for group in groups] == [10] * 3
    own, group = pool(trials[1::3], "increase"), groups[1]
    assert (group.estimate, group.low, group.p, group.control_mean, group.treated) == pytest.approx(
        (own.effect.estimate, own.effect.low, own.cmh_p, own.control_mean, own.treated)
    )


def test_clustering_is_a_t_test_on_the_agents_own_effects():
    trials = Trials.counts([14, 12, 8, 150], [20, 20, 20, 200], [9, 9, 9, 90], [20, 20, 20, 200])
    result = pool(trials, "increase", agents=Labels.of("aabc")).clustered
    expected = stats.ttest_1samp([0.2, -0.05, 0.3], 0)
    assert (result.low, result.high) == pytest.approx(expected.confidence_interval())
    assert result.p == pytest.approx(expected.pvalue)
    assert (result.agents, result.positive, result.negative) == (3, 2, 1)


def test_forest_intervals_are_newcombes_and_welchs():
    # The first worked example of Newcombe (1998), by method 10.
    (counts,) = forest(Trials.counts(56, 70, 48, 80))
    assert (counts.low, counts.high) == pytest.approx((0.0524, 0.3339), abs=5e-5)
    (means,) = forest(Trials.means(12, 4, 8, 10, 1, 30))
    welch = stats.ttest_ind_from_stats(12, 4, 8, means.low + 10, 1, 30, equal_var=False)
    assert welch.pvalue == pytest.approx(0.05)


def test_paired_intervals_cover_the_truth():
    cells = np.random.default_rng(0).multinomial(60, [0.15, 0.05, 0.5, 0.3], 4_000)
    rows = forest(Trials.paired(*cells.T))
    assert 0.94 < np.mean([row.low < 0.1 < row.high for row in rows]) < 0.975


def test_a_forest_can_keep_to_its_heaviest_trials():
    rows = forest(Trials.counts(1, [10, 40, 20, 30], 1, [10, 40, 20, 30]), limit=2)
    assert [(row.index, row.weight) for row in rows] == [(1, 0.4), (3, 0.3)]


def test_two_single_trials_differ_by_a_z_test():
    first, second = Trials.counts(70, 100, 40, 100), Trials.counts(40, 100, 40, 100)
    result = difference(first, second)
    se = np.sqrt((0.21 + 3 * 0.24) / 100)
    assert (result.estimate, result.se, result.p) == pytest.approx(
        (0.3, se, 2 * stats.norm.sf(0.3 / se))
    )


@pytest.mark.parametrize(("gap", "least", "most"), [(0, 0.02, 0.08), (0.25, 0.8, 1)])
def test_an_uneven_lesson_is_not_mistaken_for_a_difference_between_models(gap, least, most):
    rng, sizes = np.random.default_rng(0), np.full(12, 200)
    found = [
        difference(simulated(rng, sizes, gap, 0.15), simulated(rng, sizes, 0, 0.15)).p < 0.05
        for _ in range(300)
    ]
    assert least <= np.mean(found) <= most


def test_e_bh_steps_up_from_the_largest():
    assert e_bh([41, 1, 41, 26]) == [True, False, True, False]
    assert e_bh([79, 1, 39, 0]) == [False] * 4
    assert e_bh([1e300, np.inf, 20]) == [True] * 3
    assert e_bh([]) == []
    with pytest.raises(ValueError, match="0 or more"):
        e_bh([np.nan])


@pytest.mark.parametrize(("hide_bad_news", "least", "most"), [(False, 0, 0.05), (True, 0.6, 1)])
def test_small_trials_look_better_when_bad_results_go_unreported(hide_bad_news, least, most):
    rng = np.random.default_rng(0)
    found = []
    for _ in range(100):
        trials = simulated(rng, np.geomspace(10, 2_000, 60).astype(int), base=0.2)
        shown = (trials.treated_value > trials.control_value) | (trials.treated_total > 200)
        result = pool(trials[shown] if hide_bad_news else trials, "increase")
        found.append(result.small_trials.look_better)
    assert least <= np.mean(found) <= most


def test_trials_of_one_size_cannot_show_a_size_effect():
    assert pool(simulated(np.random.default_rng(0), [20] * 30), "increase").small_trials is None


def test_chance_flags_among_many_trials_do_not_break_the_split():
    treated = np.random.default_rng(0).binomial(1_000, 0.3, 20_000)
    result = check_split(treated, 1_000 - treated, 0.3)
    assert result.flagged
    assert not result.broken


def test_a_slight_lean_in_every_trial_breaks_the_split():
    result = check_split([23] * 50, 17, 0.5)
    assert (result.flagged, result.broken) == ([], True)


def test_tiny_trials_get_the_exact_test_and_unplanned_ones_none():
    result = check_split([1, 50], [0, 0], [0.05, None])
    assert (result.checked, result.p) == (1, pytest.approx(0.1))
    assert pool(Trials.paired(9, 1, 50, 50), "increase", planned_share=0.1).split is None
