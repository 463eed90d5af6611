import json
from collections import Counter

import numpy as np
import pytest

from memory_service.evidence.meta import Labels, breakdown, check_split, pool
from tests.evidence.meta.results import Trials, flat, rows_of, trials_of
from tests.shared_data import DATA, needs_data

pytestmark = needs_data

SETS = (
    *("bcg", "egger2001", "gibson2002", "hartmannboyce2018", "hine1989"),
    *("lau1992", "nielweise2007", "nissen2007", "normand1999"),
)


def pooled(name, goal="decrease"):
    return pool(trials_of(rows_of(f"meta/{name}.csv")), goal)


@pytest.mark.parametrize("name", SETS)
def test_answers_match_metafors(name):
    expected = flat(json.loads((DATA / f"meta/{name}.expected.json").read_text()))
    del expected["metafor"]
    found = flat(pooled(name, expected.pop("goal")))
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-8, abs=0)


def test_magnesium_is_flagged_for_what_misled_its_readers():
    magnesium = pooled("egger2001")
    assert magnesium.methods_disagree
    assert magnesium.small_trials.look_better
    assert not pooled("egger2001", "increase").small_trials.look_better


def test_streptokinase_is_a_clear_benefit():
    result = pooled("lau1992")
    assert result.favours == "treated"
    assert not result.methods_disagree
    assert not result.small_trials.look_better


def test_the_split_check_finds_upworthys_faulty_window():
    rows = rows_of("upworthy/pairs.csv")
    trials = trials_of(rows)
    faulty = np.array(["2013-06-25" <= row["created"] <= "2014-01-10" for row in rows])
    inside, outside = (
        check_split(part.treated_total, part.control_total, 0.5)
        for part in (trials[faulty], trials[~faulty])
    )
    assert (len(inside.flagged), inside.checked, inside.broken) == (368, 1_049, True)
    assert (len(outside.flagged), outside.checked) == (14, 3_824)
    tests = breakdown(trials, Labels.of(range(len(trials))))
    signs = Counter(np.sign(test.estimate) for test in tests)
    assert (signs[-1], signs[1]) == (2_570, 2_301)


def test_chain_of_thought_on_big_bench_hard():
    rows = rows_of("prompts/bbh_cot.csv")
    result = pool(trials_of(rows), "increase", agents=Labels.of(row["task"] for row in rows))
    random = result.random_effects
    found = result.mantel_haenszel.estimate, random.estimate, random.low, random.high
    assert found == pytest.approx((0.216, 0.211, 0.121, 0.301), abs=5e-4)
    assert random.i2 == pytest.approx(0.97, abs=5e-3)
    assert (result.clustered.negative, result.treated) == (6, 6_511)
    paired = pool(Trials.paired(1_981, 573, 2_835, 1_122), "increase").effect
    assert paired.estimate == pytest.approx(result.effect.estimate)


def test_no_thoughtsource_prompt_is_significant():
    rows = rows_of("prompts/thoughtsource_prompts.csv")
    trials, labels = trials_of(rows), Labels.of((row["lesson"], row["model"]) for row in rows)
    groups = breakdown(trials, labels)
    closest = min(groups, key=lambda group: group.p)
    assert (len(groups), labels.names[groups.index(closest)][1]) == (54, "gpt-4")
    assert (closest.estimate, closest.p) == pytest.approx((0.071, 0.055), abs=5e-4)
    for code in range(len(groups)):
        own = trials[labels.codes == code]
        assert pool(own, "increase").random_effects.sign == 0
