"""The gate's figures, held to values worked out apart from this code."""

import csv
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from memory_service.evidence import pieces
from memory_service.evidence.alternatives import THETAS, e_values
from memory_service.evidence.belief import Fit
from tests.shared_data import DATA, needs_data

COUNTS = {"treated": (14, 20), "control": (9, 20)}
MEANS = {"treated": (12, 4, 30), "control": (10, 5, 30)}


@pytest.mark.parametrize(
    ("trials", "e_benefit", "e_harm", "interval"),
    [
        ([COUNTS], 1.967932, 0.398650, (-0.408774, 0.908774)),
        ([COUNTS] * 10, 30353.38, 0.035559, (0.110386, 0.389614)),
        ([{"treated": (4, 4), "control": (3, 4)}], 1.225834, 0.774166, None),
        ([{"treated": (0, 20), "control": (0, 20)}], 1, 1, (-0.146183, 0.146183)),
        ([{"paired": (24, 6, 200, 70)}], 43.64372, 0.128976, (0.008691, 0.111309)),
        ([MEANS], 0.735166, 0.110640, (-2.300720, 6.300720)),
    ],
)
def test_e_values_and_intervals(memory, trials, e_benefit, e_harm, interval):
    for trial in trials:
        memory.record_trial("A lesson.", **trial)
    decision = memory.should_act("A lesson.")
    found = (decision.evidence.e_benefit, decision.evidence.e_harm)
    assert found == pytest.approx((e_benefit, e_harm), rel=2e-7, abs=1e-6)
    if interval:
        assert (decision.effect.low, decision.effect.high) == pytest.approx(interval, abs=1e-6)


def test_one_episode():
    piece = pieces.from_episode(True, 0.8, 0.6, numeric=False)
    assert e_values(piece.sums, piece.log_ratios) == pytest.approx((1.049930, 0.927350), abs=1e-6)


def read_trials(name):
    def arm(row, side):
        if f"{side}_count" in row:
            return int(row[f"{side}_count"]), int(row[f"{side}_total"])
        return float(row[f"{side}_mean"]), float(row[f"{side}_sd"]), int(row[f"{side}_total"])

    with (DATA / name).open() as file:
        return [
            {
                "text": row.get("lesson", "The treatment."),
                "model": row.get("model", "m"),
                "treated": arm(row, "treated"),
                "control": arm(row, "control"),
            }
            for row in csv.DictReader(file)
        ]


def actions_as_trials_arrive(memory, name, goal="decrease"):
    actions = []
    for trial in read_trials(f"meta/{name}.csv"):
        memory.record_trials([trial | {"goal": goal}])
        actions.append(memory.should_act("The treatment.").action)
    return actions


@needs_data
def test_streptokinase_is_proven_at_its_fourteenth_trial_and_stays(memory):
    assert actions_as_trials_arrive(memory, "lau1992") == ["trial"] * 13 + ["act"] * 20


@needs_data
def test_magnesium_is_given_up_when_the_very_large_trial_arrives(memory):
    expected = ["trial"] * 2 + ["act"] * 2 + ["trial"] + ["act"] * 10 + ["inert"]
    assert actions_as_trials_arrive(memory, "egger2001") == expected


@needs_data
@pytest.mark.parametrize(
    ("name", "goal", "action"),
    [
        ("bcg", "decrease", "act"),
        ("nielweise2007", "decrease", "act"),
        ("hartmannboyce2018", "increase", "act"),
        ("normand1999", "decrease", "act"),
        ("gibson2002", "decrease", "act"),
        ("hine1989", "decrease", "inert"),
        ("nissen2007", "decrease", "inert"),
    ],
)
def test_published_meta_analyses(memory, name, goal, action):
    memory.record_trials(trial | {"goal": goal} for trial in read_trials(f"meta/{name}.csv"))
    assert memory.should_act("The treatment.").action == action


@needs_data
@pytest.mark.parametrize(("shared_control", "e_harm"), [(1, 19.7), (9, 1.0)])
def test_a_shared_control_is_not_counted_nine_times(memory, shared_control, e_harm):
    from memory_service.service.decisions.decider import Decider

    trials = read_trials("prompts/thoughtsource_prompts.csv")
    memory.record_trials(
        t | {"family": "zero-shot", "shared_control": shared_control} for t in trials
    )
    for model in {trial["model"] for trial in trials}:
        assert not any(memory.decisions(model=model))
    with memory._transport.service.project(memory.project).reading() as views:
        family = Decider(views, "gpt-3.5-turbo", None).kin("zero-shot").family
    assert family.tally.e_values()[1] == pytest.approx(e_harm, abs=0.05)


@settings(derandomize=True, deadline=None)
@given(st.integers(1, 300), st.integers(1, 300), st.data())
def test_count_log_ratios_are_the_noncentral_hypergeometric_ones(treated, control, data):
    yes, other = data.draw(st.integers(0, treated)), data.draw(st.integers(0, control))
    margins = (treated + control, treated, yes + other)
    k = np.arange(max(0, yes + other - control), min(treated, yes + other) + 1)
    null = stats.hypergeom.logpmf(k, *margins)
    expected = [theta * yes - np.logaddexp.reduce(null + theta * k) for theta in THETAS]
    found = pieces.from_counts(yes, treated, other, control).log_ratios
    assert found == pytest.approx(expected, abs=1e-7)


def test_belief_agrees_with_sampling_from_its_model():
    sums = [pieces.from_counts(yes, 100, 100 - yes, 100).sums for yes in (51, 55, 47, 56)]
    fit = Fit()
    fit.replace([], sums)
    random = np.random.default_rng(0)
    taus = np.linspace(0.01, 0.5, 25)
    prior = np.exp(-(taus**2) / (2 * 0.15**2))
    tau = random.choice(taus, 400_000, p=prior / prior.sum())
    effects = random.normal(random.normal(0, 0.15, len(tau)), tau, (len(sums), len(tau)))
    seen = np.array([[s.benefit / s.sd] for s in sums])
    weights = np.exp(stats.norm.logpdf(seen, effects, 1 / math.sqrt(50)).sum(axis=0))
    assert fit.beliefs(sums, sums) == pytest.approx(
        (effects > 0) @ weights / weights.sum(), abs=0.01
    )
