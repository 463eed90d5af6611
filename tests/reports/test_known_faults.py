"""Faults reported by users of other meta-analysis and A/B tools, as our users would meet them."""

import re
import uuid

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lessonledger import InvalidInputError, Memory
from memory_service.web.documents import FORMATS
from tests.evidence.meta.test_known_faults import restricted_likelihood

COST = {"metric": "cost", "goal": "decrease"}


@pytest.fixture
def memory(tmp_path, cli):
    with Memory.open(tmp_path / "memory.db", model="m", encoder="none") as opened:
        yield opened


def group_of(memory, *arms, **fields):
    memory.record_trials({"text": "A.", "treated": t, "control": c, **fields} for t, c in arms)
    return memory.report().groups[0]


def test_two_of_two_against_none_of_two_is_a_difference_of_one(memory, cli):
    group = group_of(memory, ((2, 2), (0, 2)))
    assert group.mantel_haenszel.estimate == group.forest[0].estimate == 1
    printed = cli("report", "--format", "markdown")
    assert "| +100 |" in printed
    assert "66.7" not in printed


def test_an_empty_arm_is_refused_and_the_report_goes_on(memory):
    with pytest.raises(InvalidInputError, match=r"control\.total"):
        memory.record_trial("A.", treated=(1, 2), control=(0, 0))
    memory.remember("A.")
    memory.episode().report(True)
    (group,) = memory.report().groups
    assert (group.episodes.count, group.episodes.estimate) == (1, None)


def test_no_spread_gives_an_effect_but_no_false_certainty(memory, cli):
    group = group_of(memory, *[((3, 0, 10), (1, 0, 10))] * 2, **COST)
    assert (group.size_weighted.estimate, group.size_weighted.low) == (2, None)
    assert "+2.00" in cli("report")


def test_reml_converges_on_the_higher_of_two_peaks(memory):
    trials = [(0, 0.01), (0, 0.01), (9, 1), (-9, 1)]
    group = group_of(memory, *(((mean, sd, 2), (0, sd, 2)) for mean, sd in trials), **COST)
    effects, sds = np.transpose(trials)
    grid = np.linspace(0, 100, 10_001)
    heights = restricted_likelihood(effects, sds**2, grid)
    assert heights[0] > heights[1]
    assert 0 < group.random_effects.tau2 == pytest.approx(grid[heights.argmax()], abs=0.01)


def test_a_p_value_is_never_printed_as_zero(memory, cli):
    assert group_of(memory, ((9 * 10**8, 10**9), (10**8, 10**9))).cmh_p > 0
    assert "CMH p < 1e-300" in cli("report")


def test_a_huge_trial_has_its_weight(memory):
    group = group_of(memory, ((5 * 10**8, 10**9), (5 * 10**8, 10**9)), ((14, 20), (9, 20)))
    assert group.forest[0].weight == pytest.approx(1)
    assert abs(group.mantel_haenszel.estimate) < 1e-8 > abs(group.common_effect.estimate)


def test_i2_stays_below_one(memory):
    arms = ((0, 1e-9, 2), (0, 1e-9, 2)), ((1e6, 1e-3, 2), (0, 1e-3, 2))
    assert 0.99 < group_of(memory, *arms, **COST).random_effects.i2 <= 1


def test_the_split_check_sees_a_nearly_empty_arm(memory):
    group = group_of(memory, ((0, 1), (9, 40)), planned_share=0.5)
    assert (group.split.flagged, group.split.broken) == (1, True)
    assert group.warnings[0].startswith("The planned split was not kept")


def test_lower_is_better_picks_the_lower_arm(memory, cli):
    group = group_of(memory, ((10, 100), (40, 100)), metric="crash", goal="decrease")
    assert (group.favours, group.action) == ("treated", "act")
    page = cli("report", "--format", "html")
    assert re.findall(r'class="mark (\w+)"', page) == ["good"] * 3
    assert "← better with it" in page


SIZES = st.sampled_from([2, 3, 20, 10**9])
NUMBERS = st.sampled_from([0, 1e-300, 1e-9, 0.1, 1e18])
COUNTS = st.builds(lambda n, rate: (round(n * rate), n), SIZES, st.sampled_from([0, 1e-9, 0.3, 1]))
MEANS = st.tuples(NUMBERS | NUMBERS.map(lambda x: -x), NUMBERS, SIZES)
WHO = {
    "text": st.sampled_from(["A.", "B."]),
    **dict.fromkeys(("model", "agent"), st.sampled_from("xy")),
}


def trials(arm):
    return st.lists(
        st.fixed_dictionaries({**WHO, "treated": arm, "control": arm}), min_size=1, max_size=8
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(
    max_examples=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(trials(COUNTS) | trials(MEANS))
def test_no_format_shows_nan_or_infinity(memory, bodies):
    own = memory.using(project=uuid.uuid4().hex)
    own.record_trials({**body, **COST, "planned_share": 0.5} for body in bodies)
    report = own.report(by="agent", limit=2)
    for form in FORMATS.values():
        assert not re.search(r"\b(nan|inf)\b", form.write(report))
