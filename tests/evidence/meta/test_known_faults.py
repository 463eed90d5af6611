"""Faults that users of other meta-analysis and A/B tools have reported."""

import json
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memory_service.evidence.meta import (
    Labels,
    breakdown,
    check_split,
    forest,
    format_p,
    pool,
)
from tests.evidence.meta.results import Trials, difference, from_bodies


def test_two_of_two_against_none_of_two_is_a_difference_of_one():
    trials = Trials.counts(2, 2, 0, 2)
    (row,) = forest(trials)
    assert row.estimate == row.high == pool(trials, "increase").effect.estimate == 1
    assert row.low == pytest.approx(0.07, abs=0.005)
    assert pool(trials, "increase").favours is None


def test_no_spread_gives_an_effect_but_no_false_certainty():
    result = pool(Trials.means([3, 3], 0, 10, [1, 1], 0, 10), "increase", agents=Labels.of("ab"))
    assert (result.effect.estimate, result.effect.low, result.clustered.low) == (2, None, None)
    assert result.common_effect is result.random_effects is None
    no_events = pool(Trials.counts(0, [20, 30], 0, 20), "increase")
    assert (no_events.effect.estimate, no_events.effect.se, no_events.cmh_p) == (0, None, None)


def test_a_trial_with_no_spread_neither_takes_over_nor_vanishes():
    rows = forest(Trials.means([9, 1, 2], [0, 2, 2], 10, 0, [0, 2, 2], 10))
    assert [row.common_weight for row in rows] == pytest.approx([1 / 3] * 3)


def restricted_likelihood(effects, variances, tau2):
    weights = 1 / (variances + np.reshape(tau2, (-1, 1)))
    mean = (weights * effects).sum(1, keepdims=True) / weights.sum(1, keepdims=True)
    return (np.log(weights) - weights * (effects - mean) ** 2).sum(1) - np.log(weights.sum(1))


def test_reml_always_reaches_the_highest_peak():
    rng = np.random.default_rng(1)
    grid = np.append(0, np.geomspace(1e-9, 1e9, 1_500))
    with_several_peaks = 0
    for _ in range(300):
        sd = 10 ** rng.uniform(-2, 2, rng.integers(2, 9))
        effects = rng.standard_t(2, len(sd)) * sd
        tau2 = pool(Trials.means(effects, sd, 2, 0, sd, 2), "increase").random_effects.tau2
        heights = restricted_likelihood(effects, sd**2, grid)
        assert restricted_likelihood(effects, sd**2, tau2)[0] >= heights.max() - 1e-9
        steps = np.diff(heights)
        rising = np.append(True, steps[np.abs(steps) > 1e-9] > 0)
        with_several_peaks += (rising[:-1] & ~rising[1:]).sum() > 1
    assert with_several_peaks > 20


def test_the_plot_agrees_with_its_table():
    trials = Trials.counts([14, 0, 90], [20, 5, 100], [9, 3, 40], [20, 6, 120])
    result = pool(trials, "increase")
    rows = forest(trials, result.random_effects.tau2)
    assert sum(r.weight * r.estimate for r in rows) == pytest.approx(
        result.mantel_haenszel.estimate
    )
    assert sum(r.common_weight * r.adjusted for r in rows) == pytest.approx(
        result.common_effect.estimate
    )
    assert sum(r.random_weight * r.adjusted for r in rows) == pytest.approx(
        result.random_effects.estimate
    )
    assert result.treated_mean - result.control_mean == pytest.approx(result.effect.estimate)


def test_a_p_value_is_never_zero():
    p = pool(Trials.counts(9 * 10**8, 10**9, 10**8, 10**9), "increase").cmh_p
    assert p > 0
    assert [format_p(x) for x in (p, 1.84e-31, 0.05, 1)] == ["< 1e-300", "1.8e-31", "0.050", "1.0"]


@pytest.mark.parametrize("events", [0, 5 * 10**8])
def test_a_huge_trial_has_its_weight(events):
    trials = Trials.counts([events, 14], [10**9, 20], [events, 9], [10**9, 20])
    huge, _ = forest(trials)
    assert (huge.weight, huge.common_weight) == pytest.approx((1, 1))
    assert pool(trials, "increase").effect.estimate == pytest.approx(0.25 * 10 / (5e8 + 10))


def test_i2_stays_below_one_when_a_weight_dwarfs_the_rest():
    random = pool(Trials.means([0, 3], [1e-12, 1], 2, 0, [1e-12, 1], 2), "increase").random_effects
    assert (random.tau2, random.i2, random.q) == pytest.approx((4, 8 / 9, 9))


def test_the_split_check_sees_an_empty_arm():
    split = check_split([0, 20], [40, 20], 0.5)
    assert (split.flagged, split.broken) == ([0], True)


def test_lower_is_better_picks_the_lower_arm():
    fewer_when_treated = Trials.counts(10, 100, 40, 100)
    assert pool(fewer_when_treated, "decrease").favours == "treated"
    assert pool(fewer_when_treated, "increase").favours == "control"


SIZES = st.sampled_from([1, 2, 3, 20, 10**9])
NUMBERS = st.sampled_from([0, 1e-300, 1e-120, 1e-9, 0.1, 1, 1e18])
COUNT_ARM = st.builds(
    lambda total, rate: {"count": round(total * rate), "total": total},
    SIZES,
    st.sampled_from([0, 1e-9, 0.3, 1]),
)
MEAN_ARM = st.fixed_dictionaries({"mean": NUMBERS, "sd": NUMBERS, "total": SIZES})
PAIRS = dict.fromkeys(("treated_only", "control_only", "both", "neither"), SIZES | st.just(0))
YES_NO = st.fixed_dictionaries({"treated": COUNT_ARM, "control": COUNT_ARM}) | (
    st.fixed_dictionaries(
        {"paired": st.fixed_dictionaries(PAIRS).filter(lambda p: any(p.values()))}
    )
)
NUMERIC = st.fixed_dictionaries({"treated": MEAN_ARM, "control": MEAN_ARM})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.lists(YES_NO, max_size=5) | st.lists(NUMERIC, max_size=5), st.sampled_from([1, 4]))
def test_no_result_holds_nan_or_infinity(bodies, copies):
    trials = from_bodies(bodies * copies)
    agents = Labels.of(number % 3 for number in range(len(trials)))
    result = pool(trials, "increase", agents=agents, planned_share=0.3)
    random = result.random_effects
    rows = forest(trials, random and random.tau2)
    results = [
        result,
        *rows,
        *breakdown(trials, agents),
        difference(trials[::2], trials[1::2]),
        check_split(trials.treated_total, trials.control_total, 1e-9),
    ]
    json.dumps([asdict(each) for each in results if each], allow_nan=False)
    assert random is None or 0 <= random.i2 <= 1
    assert all(row.low is None or row.low <= row.estimate <= row.high for row in rows)
