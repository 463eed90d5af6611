"""What a report takes in and leaves out, on SQLite and on PostgreSQL."""

import time

import pytest

from lessonledger import InvalidInputError, NotFoundError

HELPS = {"treated": (70, 100), "control": (50, 100)}
HARMS = {"treated": (20, 100), "control": (50, 100)}


def trials(memory, *lesson, **query):
    return {(g.model, g.metric): g.trials for g in memory.report(*lesson, **query).groups}


def test_models_and_metrics_are_never_merged(memory):
    memory.record_trial("A.", **HELPS)
    memory.record_trial("A.", **HARMS, model="n")
    memory.record_trial("A.", treated=(9, 2, 30), control=(12, 2, 30), metric="c", goal="decrease")
    found = {(g.model, g.metric): g.size_weighted.estimate for g in memory.report().groups}
    assert found == pytest.approx({("m", "success"): 0.2, ("n", "success"): -0.3, ("m", "c"): -3})
    assert trials(memory, model="N ") == {("n", "success"): 1}
    assert trials(memory, metric="c") == {("m", "c"): 1}


def test_corrections_count_from_when_they_were_made(memory):
    memory.record_trial("A.", **HELPS)
    wrong = memory.record_trial("A.", **HARMS)
    last = memory.record_trial("B.", **HELPS, model="old")
    retraction = memory.retract(wrong)
    memory.merge("B.", "A.")
    assert trials(memory, "B.") == {("m", "success"): 1, ("old", "success"): 1}
    memory.alias("old", "m")
    assert trials(memory, "A.") == trials(memory, model="old") == {("m", "success"): 2}
    assert memory.report(last.lesson).lesson.text == "A."
    assert trials(memory, "A.", as_of=last.seq) == {("m", "success"): 2}
    assert trials(memory, "B.", as_of=last.seq) == {("old", "success"): 1}
    assert trials(memory, as_of="2001-01-01") == {}
    memory.retract(retraction)
    assert trials(memory) == {("m", "success"): 3}


def test_a_report_can_be_had_again_by_its_seq(memory):
    memory.record_trials([{"text": f"{n}.", "family": "f", **HELPS} for n in range(6)])
    before = memory.report(family="f", by="lesson")
    memory.record_trial("0.", **HARMS)
    assert memory.report(family="f", by="lesson", as_of=before.seq) == before


def test_a_dataset_counts_once_whatever_is_asked(memory):
    first = memory.record_trial("A.", **HELPS, dataset="d", conditions={"run": 1})
    memory.record_trial("A.", **HARMS, dataset="d", conditions={"run": 2})
    memory.record_trial("B.", **HELPS, dataset="d")
    assert trials(memory) == {("m", "success"): 2}
    assert trials(memory, where={"run": 2}) == {}
    memory.retract(first)
    assert memory.report("A.").groups[0].size_weighted.estimate == pytest.approx(-0.3)


@pytest.mark.parametrize("ending", ["retest", "retirement"])
def test_evidence_that_left_the_gate_stays(memory, ending):
    memory.record_trials([{"text": "A.", **HELPS}] * 30)
    if ending == "retest":
        memory.retest("A.")
    memory.record_trials([{"text": "A.", **HARMS}] * 3)
    (group,), decision = memory.report("A.").groups, memory.should_act("A.")
    assert decision.evidence.trials <= 3
    assert (group.trials, group.action, group.reason) == (33, "avoid", decision.reason)
    assert any("before a retest or a retirement" in warning for warning in group.warnings)


def test_counts_and_pairs_pool_together_as_the_gate_has_them(memory):
    memory.record_trial("A.", **HELPS)
    memory.record_trial("A.", paired=(24, 6, 200, 70))
    (group,) = memory.report().groups
    assert [(row.treated, row.estimate) for row in group.forest] == [
        (100, pytest.approx(0.2)),
        (300, pytest.approx(0.06)),
    ]
    assert group.size_weighted.estimate == pytest.approx(memory.should_act("A.").effect.estimate)


def test_breakdowns(memory):
    memory.using(agent="x").record_trial("A.", **HELPS, conditions={"level": 3})
    memory.using(agent="y").record_trial("A.", **HARMS, conditions={"level": "3"})
    memory.using(agent="y").record_trial("B.", **HELPS)

    def parts(by):
        return {p.text or p.label: p.estimate for p in memory.report(by=by).groups[0].breakdown}

    assert parts("agent") == pytest.approx({"x": 0.2, "y": -0.05})
    assert parts("lesson") == pytest.approx({"A.": -0.05, "B.": 0.2})
    assert parts("level") == pytest.approx({"3": -0.05, None: 0.2})
    assert "has the condition levle" in memory.report(by="levle").groups[0].warnings[-1]
    assert memory.report().groups[0].action is None


def test_an_episode_is_one_task_however_many_lessons_it_tested(memory):
    lessons = memory.remember_all(f"Rule {n}." for n in range(5))
    tested = 0
    for number in range(40):
        episode = memory.using(agent=f"a{number % 2}").episode(key=f"e{number}", holdout=0.2)
        episode.report(number % 3 > 0, tokens=number)
        tested += not memory.get_episode(episode.id).held_out
    memory.episode().discard("The sandbox broke.")
    memory.episode()
    success, tokens = memory.report(by="agent").groups
    assert (success.episodes.count, success.trials, success.agents) == (tested, 0, 2)
    assert success.episodes.given + success.episodes.withheld == 5 * tested
    assert sum(part.episodes.count for part in success.breakdown) == tested
    assert (success.clustered.agents, success.mantel_haenszel, tokens.goal) == (2, None, None)
    (one,) = memory.report(lessons[0], metric="success").groups
    assert one.episodes.estimate == pytest.approx(memory.should_act(lessons[0]).effect.estimate)


def test_a_late_outcome_takes_the_place_of_its_expiry(memory):
    lesson = memory.remember("A.")
    for number in range(20):
        memory.episode(key=f"e{number}").report(number % 2 > 0)
    late = memory.episode(key="late")
    memory.declare_metric("success", window=0.001)
    time.sleep(0.002)
    expired = memory.report(lesson).groups[0].episodes
    late.report(True)
    found = memory.report(lesson).groups[0].episodes
    assert found.count == found.given + found.withheld == expired.count == 21
    assert expired.estimate != found.estimate
    assert found.estimate == pytest.approx(memory.should_act(lesson).effect.estimate)


@pytest.mark.parametrize(
    ("query", "error", "words"),
    [
        ({"lesson": "les_99"}, NotFoundError, "`lesson` 'les_99'"),
        ({"lesson": "Never written."}, NotFoundError, "`text` is not the wording"),
        ({"family": "nobody"}, NotFoundError, "`family` 'nobody'"),
        ({"lesson": "A.", "family": "f"}, InvalidInputError, "at most one"),
        ({"where": "maze"}, InvalidInputError, "key:value"),
        ({"as_of": "last week"}, InvalidInputError, "`as_of`"),
    ],
)
def test_a_bad_question_is_told_why(memory, query, error, words):
    with pytest.raises(error, match=words):
        memory.report(**query)
