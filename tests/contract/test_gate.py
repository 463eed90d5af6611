"""What a decision says, on both databases."""

import time
from datetime import UTC, datetime

import pytest

from lessonledger import ConflictError, InvalidInputError

GOOD = {"treated": (70, 100), "control": (40, 100)}
BAD = {"treated": (40, 100), "control": (70, 100)}
FLAT = {"treated": (50, 100), "control": (50, 100)}
SLIGHT = {"treated": (12, 20), "control": (10, 20)}
LESSON = "Read walls from state.walls."


def verdict(decision):
    return decision.action, decision.basis


def record(memory, trial, times=1, lesson=LESSON, **fields):
    return memory.record_trials([{"lesson": lesson, **trial, **fields}] * times)[-1]


@pytest.mark.parametrize(
    ("trial", "times", "expected"),
    [
        (GOOD, 1, ("act", "own")),
        (BAD, 1, ("avoid", "own")),
        (FLAT, 40, ("inert", "own")),
        (FLAT, 1, ("trial", None)),
    ],
)
def test_the_four_actions(memory, trial, times, expected):
    record(memory, trial, times)
    decision = memory.should_act(LESSON)
    assert verdict(decision) == expected
    assert bool(decision) == (expected[0] == "act")
    assert (decision.more_tasks is not None) == (expected[0] == "trial")


def test_an_unknown_text_is_a_trial_and_is_not_stored(memory):
    decision = memory.should_act("Never heard of it.")
    assert (decision.lesson, decision.action, decision.effect.estimate) == (None, "trial", None)
    assert memory.events() == []


def test_less_can_be_better(memory):
    record(memory, BAD, metric="crash", goal="decrease")
    decision = memory.should_act(LESSON)
    assert (decision.metric, decision.action) == ("crash", "act")
    assert decision.effect.low < decision.effect.estimate == pytest.approx(-0.3)
    assert decision.reason.startswith(
        "crash fell 30.0 points (−50.6 to −9.4) in 1 trial by 1 agent on m."
    )


def test_evidence_is_never_pooled_across_models_metrics_or_projects(memory):
    record(memory, GOOD, model=" Strong ")
    record(memory, BAD, model="weak")
    record(memory, BAD, model="strong", metric="style", goal="increase")
    strong = memory.should_act(LESSON, model="STRONG")
    assert (strong.action, strong.evidence.trials) == ("act", 1)
    assert [(other.model, other.action) for other in strong.other_models] == [("weak", "avoid")]
    assert memory.should_act(LESSON, model="third").evidence.trials == 0
    assert memory.using(project=f"{memory.project}.2").should_act(LESSON).lesson is None


def test_a_mistyped_metric_is_pointed_out(memory):
    record(memory, GOOD)
    assert "no metric sucess; it has success" in memory.should_act(LESSON, metric="sucess").reason


def test_an_episode_that_forgot_its_metric_changes_no_answer(memory):
    record(memory, BAD, metric="crash", goal="decrease")
    episode = memory.episode()
    assert memory.should_act(LESSON).metric == "crash"
    episode.discard("No metric.")
    assert "It has evidence on crash" in memory.should_act(LESSON, metric="success").reason


def test_opinions_never_open_the_gate(memory):
    for agent in range(30):
        memory.using(agent=f"fan-{agent}").record_verdict(LESSON, "helped")
    decision = memory.should_act(LESSON)
    assert (decision.action, decision.evidence.verdicts, decision.evidence.e_benefit) == (
        "trial",
        30,
        1,
    )


def test_the_pool_proves_what_no_agent_can(memory):
    record(memory, SLIGHT, 3, agent="first")
    assert not memory.should_act(LESSON)
    for agent in range(13):
        record(memory, SLIGHT, 3, agent=f"colony-{agent}")
    assert memory.should_act(LESSON).evidence.agents == 14
    assert memory.should_act(LESSON)


@pytest.mark.parametrize(
    ("others", "acts"),
    [
        ({"treated": (8, 20), "control": (12, 20)}, False),  # they see harm
        ({"treated": (150, 300), "control": (150, 300)}, False),  # half the weight sees nothing
        ({"treated": (10, 20), "control": (10, 20)}, True),  # too little to object
    ],
)
def test_one_loud_agent(memory, others, acts):
    record(memory, {"treated": (290, 300), "control": (100, 300)}, agent="loud")
    record(memory, others, agent="second")
    assert memory.should_act(LESSON)
    record(memory, others, agent="third")
    decision = memory.should_act(LESSON)
    assert decision.action == ("act" if acts else "trial")
    assert ("one agent, loud," in decision.reason) != acts


def test_a_guardrail_holds_back_a_proven_lesson(memory):
    record(memory, GOOD, conditions={"map": "maze"})
    costly = {"treated": (900, 100, 50), "control": (500, 100, 50)}
    record(memory, costly, metric="tokens", goal="decrease")
    assert memory.should_act(LESSON)
    memory.declare_metric("tokens", guardrail=True)
    for where in (None, {"map": "maze"}):
        decision = memory.should_act(LESSON, where=where)
        assert decision.action == "trial"
        assert "guardrail tokens" in decision.reason


def test_a_dataset_counts_once_for_each_model(memory):
    first, again = memory.record_trials([{"lesson": LESSON, **SLIGHT, "dataset": "gsm8k"}] * 2)
    assert (first.counted, again.counted) == (True, False)
    assert not record(memory, GOOD, dataset="gsm8k").counted
    assert record(memory, GOOD, dataset="gsm8k", model="other").counted
    assert memory.should_act(LESSON).evidence.trials == 1


def test_uneven_effects_are_said_to_be(memory):
    record(memory, GOOD, 4)
    assert "differ widely" not in memory.should_act(LESSON).reason
    record(memory, BAD)
    assert "differ widely" in memory.should_act(LESSON).reason


def test_extreme_numbers_give_finite_answers(memory):
    record(memory, {"treated": (10**9, 10**9), "control": (0, 10**9)}, 3)
    decision = memory.should_act(LESSON)
    assert (decision.evidence.e_benefit, decision.effect.high) == (1e300, 1)
    for sd in (0, 1e-160, 1e18):
        trial = {"treated": (1e18, sd, 10**9), "control": (-1e18, sd, 10)}
        record(memory, trial, 3, metric="size", goal="increase")
        assert memory.should_act(LESSON, metric="size").effect.estimate == pytest.approx(2e18)
        assert memory.episode(metric="size").id


class TestWhere:
    def test_a_slice_that_proves_something_decides(self, memory):
        record(memory, GOOD, 2, conditions={"map": "maze", "level": 3.0, "lit": True})
        record(memory, BAD, 2, conditions={"map": "open"})
        assert memory.should_act(LESSON).action == "trial"
        assert memory.should_act(LESSON, where={"map": "open"}).action == "avoid"
        maze = memory.should_act(LESSON, where=["map:maze", "level:3.0", "lit:True"])
        assert (maze.action, maze.evidence.trials) == ("act", 2)

    def test_otherwise_the_overall_answer_stands(self, memory):
        record(memory, GOOD)
        decision = memory.should_act(LESSON, where={"map": "unseen"})
        assert decision.action == "act"
        assert "no evidence where map is unseen, so this is the overall answer" in decision.reason

    def test_the_bar_rises_with_the_number_of_slices(self, memory):
        record(memory, {"treated": (62, 100), "control": (40, 100)}, conditions={"map": 0})
        assert memory.should_act(LESSON, where={"map": 0})
        for other in range(1, 30):
            record(memory, {"treated": (49, 100), "control": (50, 100)}, conditions={"map": other})
        assert not memory.should_act(LESSON, where={"map": 0})

    def test_conditions_cannot_pose_as_the_real_fields(self, memory):
        record(memory, GOOD, conditions={"model": "x", "agent": "y", "project": "z"})
        assert memory.should_act(LESSON)
        assert memory.should_act(LESSON, model="x").evidence.trials == 0


class TestAsOf:
    def test_past_answers_come_back_exactly(self, memory):
        answers = []
        lesson = memory.remember(LESSON)
        for change in (
            lambda: record(memory, GOOD),
            lambda: memory.declare_metric("success", "decrease"),
            lambda: memory.pin(lesson),
            lambda: memory.retract(answers[0].seq),
        ):
            change()
            answers.append(memory.should_act(lesson))
        assert [answer.action for answer in answers] == ["act", "avoid", "act", "act"]
        assert [memory.should_act(lesson, as_of=answer.seq) for answer in answers] == answers

    def test_a_time_means_when_it_was_logged(self, memory):
        record(memory, GOOD)
        between = datetime.now(UTC)
        time.sleep(0.002)
        record(memory, BAD, at="2001-01-01")
        assert memory.should_act(LESSON, as_of=between).evidence.trials == 1
        assert memory.should_act(LESSON, as_of="2002-01-01").lesson is None
        assert memory.should_act(LESSON, as_of=10**30) == memory.should_act(LESSON)


class TestFamilies:
    def fill(self, memory, family, count=40):
        memory.record_trials(
            {"text": f"Rule {n}.", "family": family, "agent": f"a{n % 7}", **SLIGHT}
            for n in range(count)
        )

    def test_small_true_effects_are_proven_together(self, memory):
        self.fill(memory, "distilled")
        decision = memory.should_act("Rule 3.")
        assert verdict(decision) == ("act", "family")
        assert "bet on its proven family, distilled" in decision.reason
        assert memory.should_act("Rule 3.", as_of=decision.seq) == decision
        assert memory.should_act("Rule 3.", strict=True).action == "trial"
        assert len(memory.playbook().lessons) == 40
        assert memory.playbook(strict=True).lessons == []

    def test_a_member_needs_evidence_of_its_own(self, memory):
        self.fill(memory, "distilled")
        untested = memory.remember("Untested.", family="distilled")
        record(memory, {"treated": (5, 20), "control": (12, 20)}, lesson="Bad.", family="distilled")
        assert not memory.should_act(untested)
        assert not memory.should_act("Bad.")

    def test_lessons_with_no_family_are_never_proven_together(self, memory):
        self.fill(memory, None)
        assert not any(memory.decisions())

    def test_one_strong_member_cannot_carry_the_rest(self, memory):
        self.fill(memory, "distilled", count=6)
        record(memory, GOOD, 10, lesson="Rule 0.")
        assert [d.text for d in memory.decisions(action="act")] == ["Rule 0."]


class TestRetirement:
    def retire(self, memory):
        record(memory, {"treated": (53, 100), "control": (47, 100)}, 60, conditions={"map": "maze"})
        assert memory.should_act(LESSON)
        for turned in range(1, 30):
            record(memory, {"treated": (7, 20), "control": (11, 20)})
            if not memory.should_act(LESSON):
                return turned
        return None

    def test_a_law_that_turns_is_dropped_long_before_its_average_falls(self, memory):
        assert self.retire(memory) <= 15
        for where in (None, {"map": "maze"}):
            assert verdict(memory.should_act(LESSON, where=where)) == ("avoid", "recent")

    def test_it_can_be_proven_again(self, memory):
        self.retire(memory)
        record(memory, GOOD)
        decision = memory.should_act(LESSON)
        assert (decision.action, decision.evidence.trials) == ("act", 1)


class TestMetrics:
    def test_first_use_sets_the_goal_and_the_kind(self, memory):
        with pytest.raises(InvalidInputError, match="`goal`"):
            record(memory, GOOD, metric="crash")
        record(memory, GOOD, metric="crash", goal="decrease")
        record(memory, GOOD, metric="crash")
        with pytest.raises(ConflictError, match="`goal`"):
            record(memory, GOOD, metric="crash", goal="increase")
        with pytest.raises(ConflictError, match="yes/no"):
            record(memory, {"treated": (1, 1, 5), "control": (1, 1, 5)}, metric="crash")
        assert memory.should_act(LESSON).evidence.trials == 2

    def test_declaring_keeps_what_it_leaves_out_and_repeats_log_nothing(self, memory):
        memory.declare_metric("tokens", "decrease", window=60)
        metric = memory.declare_metric("tokens", guardrail=True)
        assert (metric.goal, metric.window, metric.guardrail) == ("decrease", 60, True)
        assert memory.declare_metric("tokens", "decrease", guardrail=True) == metric
        assert memory.metrics() == [metric]

    def test_the_kind_can_be_corrected_while_the_values_allow(self, memory):
        memory.remember(LESSON)
        memory.episode().report(1)
        assert memory.declare_metric("success", kind="yes_no").kind == "yes_no"
        memory.declare_metric("success", kind="numeric")
        memory.episode().report(0.5)
        with pytest.raises(ConflictError, match="other than 0 and 1"):
            memory.declare_metric("success", kind="yes_no")
