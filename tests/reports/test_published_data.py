"""Published results, from trials posted to a server and read back over HTTP."""

import json

import pytest

from tests.evidence.meta.results import flat
from tests.evidence.meta.test_published_data import SETS
from tests.reports.published import trials_in
from tests.shared_data import DATA, needs_data

pytestmark = needs_data


def warned(group, words):
    return any(words in warning for warning in group.warnings)


@pytest.mark.parametrize("name", SETS)
def test_answers_match_metafors(remote, http, name):
    expected = flat(json.loads((DATA / f"meta/{name}.expected.json").read_text()))
    del expected["metafor"]
    goal = expected.pop("goal")
    remote.record_trials(trials_in(f"meta/{name}.csv", metric="outcome", goal=goal))
    (group,) = http.get("/reports/pooled").json()["groups"]
    found = flat(group)
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=1e-8, abs=0)
    inert = name in ("egger2001", "hine1989", "nissen2007")
    assert group["action"] == ("inert" if inert else "act")
    assert (group["mantel_haenszel"] is None) == ("mantel_haenszel.estimate" not in expected)


def test_magnesium_is_warned_of_and_streptokinase_is_not(remote):
    for name in ("egger2001", "lau1992"):
        remote.record_trials(trials_in(f"meta/{name}.csv", metric="death", goal="decrease"))
    (magnesium,) = remote.report("meta/egger2001.csv").groups
    assert warned(magnesium, "The methods disagree: no clear change by Mantel-Haenszel")
    assert warned(magnesium, "Small trials look better")
    assert remote.report("meta/lau1992.csv").groups[0].warnings == []


@pytest.mark.parametrize("dated_by_a_condition", [False, True])
def test_upworthys_faulty_window_is_found(remote, dated_by_a_condition):
    trials = trials_in("upworthy/pairs.csv", planned_share=0.5)
    for trial in trials:
        trial["conditions"]["faulty"] = "2013-06-25" <= trial["at"] <= "2014-01-10"
        if dated_by_a_condition:
            trial["conditions"]["created"] = trial.pop("at")
    remote.record_trials(trials)
    (group,) = remote.report(by="test").groups
    assert (group.treated, group.control) == (17_570_046, 17_563_343)
    assert sum(test.estimate < 0 for test in group.breakdown) == 2_570
    assert sum(test.estimate > 0 for test in group.breakdown) == 2_301
    period = group.split.worst_period
    assert "2013-06-20" <= period.first <= "2013-06-30"
    assert "2014-01-05" <= period.last <= "2014-01-15"
    assert warned(group, "The planned split was not kept: 382 of 4,873 trials")
    inside, outside = (remote.report(where={"faulty": x}).groups[0].split for x in (True, False))
    assert (inside.flagged, inside.checked) == (368, 1_049)
    assert (outside.flagged, outside.checked) == (14, 3_824)


def test_chain_of_thought_on_big_bench_hard(remote):
    remote.record_trials(trials_in("prompts/bbh_cot.csv"))
    (group,) = remote.report(by="task").groups
    random = group.random_effects
    found = group.mantel_haenszel.estimate, random.estimate, random.low, random.high
    assert found == pytest.approx((0.216, 0.211, 0.121, 0.301), abs=5e-4)
    assert (round(random.i2, 2), group.action, group.treated) == (0.97, "act", 6_511)
    assert sum(task.estimate < 0 for task in group.breakdown) == 6
    assert warned(group, "Effects differ widely")
    remote.record_trial("Paired.", paired=(1_981, 573, 2_835, 1_122))
    (paired,) = remote.report("Paired.").groups
    assert (paired.treated_mean, paired.control_mean) == pytest.approx((4816 / 6511, 3408 / 6511))


def test_no_thoughtsource_prompt_is_significant(remote):
    remote.record_trials(trials_in("prompts/thoughtsource_prompts.csv"))
    report = remote.report(by="lesson")
    parts = [(part, group.model) for group in report.groups for part in group.breakdown]
    closest, model = min(parts, key=lambda pair: pair[0].p)
    assert (len(parts), model) == (54, "gpt-4")
    assert (closest.estimate, closest.p) == pytest.approx((0.071, 0.055), abs=5e-4)
    cells = [cell for row in report.receivers[0].rows for cell in row.cells]
    assert not any(cell.discovery or cell.action == "act" for cell in cells)
    assert all(warned(group, "repeat a control arm") for group in report.groups)


@pytest.mark.parametrize(("shared", "e_harm"), [(1, 19.7), (9, 1.0)])
def test_a_shared_control_counts_once_for_a_family(remote, shared, e_harm):
    name = "prompts/thoughtsource_prompts.csv"
    remote.record_trials(trials_in(name, family="prompts", shared_control=shared))
    (group,) = remote.report(family="prompts", model="gpt-3.5-turbo").groups
    assert group.any_time.e_harm == pytest.approx(e_harm, abs=0.06)
    assert (group.cmh_p < 0.05) == warned(group, "repeat a control arm") == (shared == 1)
