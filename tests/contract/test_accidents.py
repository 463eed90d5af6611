"""Dead agents, outages, typos and repeats neither stop the learning nor bend a result."""

import random
import time
from datetime import UTC, datetime, timedelta

import pytest

from lessonledger import ConflictError, NotFoundError
from memory_service.service.events import rebuild_views
from memory_service.service.reports.timeline import timeline
from memory_service.views import invalidation, overview

GOOD = {"treated": (70, 100), "control": (40, 100)}
LESSON = "Ask for the order number first."
HOUR = 3601


@pytest.fixture
def clock(monkeypatch):
    """Moves the time by some seconds."""
    real, ahead = time.time_ns, []
    monkeypatch.setattr(time, "time_ns", lambda: real() + sum(ahead) * 10**9)
    return ahead.append


@pytest.fixture
def project_of(store):
    return lambda memory: store._transport.service.project(memory.project)


class Agent:
    def __init__(self, memory, seed=0):
        self.memory, self.luck, self.count = memory, random.Random(seed), 0

    def open(self, **options):
        self.count += 1
        return self.memory.episode(key=f"task-{self.count}", **options)

    def work(self, tasks, usual=0.45, effect=0.3, **options):
        """Returns how many of the tasks got a lesson."""
        given = 0
        for _ in range(tasks):
            episode = self.open(**options)
            episode.report(self.luck.random() < usual + effect * bool(episode.lessons))
            given += bool(episode.lessons)
        return given

    def take_seconds(self, tasks):
        for _ in range(tasks):
            episode = self.open(metric="seconds")
            episode.report(self.luck.gauss(60, 10) - 15 * bool(episode.lessons))

    def crash(self, **options):
        with pytest.raises(ConnectionError), self.open(**options) as episode:
            raise ConnectionError
        return episode.id

    def price_of_a_crash(self, **options):
        return self.memory.get_episode(self.crash(**options)).value


@pytest.fixture
def agent(memory):
    memory.remember(LESSON, any_task=True)
    return Agent(memory)


class TestRepeats:
    def test_one_dataset_however_it_is_spelt(self, memory):
        names = ["Quiz A", "quiz a", "QUIZ  A"]
        receipts = memory.record_trials({"text": LESSON, "dataset": n, **GOOD} for n in names)
        assert [each.counted for each in receipts] == [True, False, False]
        assert memory.should_act(LESSON).evidence.trials == memory.report().groups[0].trials == 1

    @pytest.mark.parametrize(("goal", "proven"), [("increase", "act"), ("decrease", "avoid")])
    def test_a_rerun_withdraws_a_proof_but_makes_none(self, memory, goal, proven):
        def run(paired):
            trial = {"dataset": "suite", "conditions": {"os": "linux"}, "goal": goal}
            receipt = memory.record_trial(LESSON, paired=paired, metric="passed", **trial)
            answers = [memory.should_act(LESSON, where=each) for each in (None, {"os": "linux"})]
            return receipt, {answer.action for answer in answers}

        assert run((40, 5, 100, 55))[1] == run((36, 7, 100, 57))[1] == {proven}
        broken, actions = run((2, 60, 100, 38))
        assert (broken.counted, actions) == (False, {"trial"})
        assert "A rerun of suite contradicts its first run" in memory.should_act(LESSON).reason
        memory.retract(broken)
        assert memory.should_act(LESSON).action == proven

    def test_episodes_on_few_tasks_say_how_few(self, agent, memory):
        for number in range(40):
            agent.open(task=f"Ask for the order number of parcel {number % 3}.").report(number % 2)
        assert "only 3 distinct tasks" in memory.should_act(LESSON).reason

    @pytest.mark.parametrize("incumbent", [False, True])
    def test_merged_wordings_count_once_an_episode(self, agent, memory, incumbent):
        other = memory.remember("Get the order id before anything else.", incumbent=incumbent)
        given = agent.work(200, usual=0.3, effect=0.4)
        memory.merge(other, into=LESSON)
        decision, [group] = memory.should_act(LESSON), memory.report().groups
        assert (decision.evidence.episodes, decision.evidence.treated) == (200, given)
        assert (group.episodes.count, group.episodes.given) == (200, given)
        assert decision.effect.estimate == pytest.approx(group.episodes.estimate)
        assert decision.effect.low < 0.4 < decision.effect.high


class TestTypos:
    @pytest.mark.parametrize("before", [0, 2, 25])
    @pytest.mark.parametrize("noticed_after", [0, 30])
    @pytest.mark.parametrize("cure", ["retract", "quarantine"])
    def test_a_withdrawn_outlier_is_forgotten(self, agent, memory, before, noticed_after, cure):
        memory.declare_metric("seconds", "decrease")
        agent.take_seconds(before)
        typo = memory.using(agent="careless").episode(metric="seconds").report(60_000.0)
        agent.take_seconds(noticed_after)
        crash = agent.crash(metric="seconds")
        memory.retract(typo) if cure == "retract" else memory.quarantine("careless")
        agent.take_seconds(60)
        assert memory.should_act(LESSON).effect.estimate == pytest.approx(-15, abs=10)
        assert 50 < memory.get_episode(crash).value < 130
        assert 60 < agent.price_of_a_crash(metric="seconds") < 100

    def test_a_retest_leaves_an_outlier_behind(self, agent, memory):
        memory.declare_metric("seconds", "decrease")
        agent.open(metric="seconds").report(60_000.0)
        agent.take_seconds(10)
        memory.retest()
        agent.take_seconds(50)
        assert memory.should_act(LESSON).effect.estimate == pytest.approx(-15, abs=10)
        assert agent.price_of_a_crash(metric="seconds") < 100

    def test_a_first_value_of_one_is_a_yes(self, agent, memory):
        for value in (1, True, 0, False):
            agent.open().report(value)
        assert memory.metrics()[0].kind == "yes_no"
        for value in (0.5, True):
            agent.open().report(value)
        assert memory.metrics()[0].kind == "numeric"
        assert memory.should_act(LESSON).evidence.episodes == 6
        agent.open(metric="seconds", goal="decrease").report(60)
        with pytest.raises(ConflictError, match="numeric"):
            agent.open(metric="seconds").report(True)


class TestFailures:
    def test_a_crash_before_the_first_value_is_not_the_best_value(self, agent, memory):
        crash = agent.crash(metric="seconds", goal="decrease")
        for seconds in (50, 70, 60):
            agent.open(metric="seconds").report(seconds)
        assert memory.get_episode(crash).value == 70
        assert memory.should_act(LESSON).evidence.episodes == 3

    def test_a_corrected_goal_prices_crashes_again(self, agent, memory):
        for seconds in (50, 70, 60):
            agent.open(metric="seconds", goal="increase").report(seconds)
        crash = agent.crash(metric="seconds")
        assert memory.get_episode(crash).value == 50
        memory.declare_metric("seconds", "decrease")
        assert memory.get_episode(crash).value == 70

    def test_a_turn_that_crashed_gives_way_to_the_outcome(self, agent, memory):
        agent.open().report(False)
        agent.crash(unit="ticket")
        memory.report_outcome(True, unit="ticket")
        agent.crash(unit="ticket")
        assert memory.get_episode(unit="ticket").value == 1
        assert memory.should_act(LESSON).evidence.episodes == 2

    @pytest.mark.parametrize("how", ["raises", "reports a no", "never reports"])
    def test_an_outage_says_nothing(self, agent, memory, clock, how):
        agent.work(40)
        for _ in range(150):
            if how == "raises":
                agent.crash()
            elif (episode := agent.open()) and how == "reports a no":
                episode.report(False)
        clock(HOUR)
        assert memory.should_act(LESSON).evidence.episodes <= 40 + 20
        agent.work(1, usual=1)
        before = memory.should_act(LESSON).evidence.episodes
        agent.work(5, usual=0, effect=0)
        assert memory.should_act(LESSON).evidence.episodes == before + 5
        assert memory.report().groups[0].episodes.count == before + 5

    def test_outcomes_that_all_come_late_all_count(self, agent, memory, clock):
        episodes = [agent.open() for _ in range(60)]
        clock(HOUR)
        for episode in episodes:
            episode.report(bool(episode.lessons))
        decision = memory.should_act(LESSON)
        assert (decision.action, decision.evidence.episodes) == ("act", 60)

    @pytest.mark.parametrize("survivors", [0, 1])
    def test_a_deploy_that_kills_agents_unproves_nothing(self, agent, memory, clock, survivors):
        for _ in range(8):
            slow = agent.open()
            clock(HOUR)
            slow.report(bool(slow.lessons))
            agent.work(20, usual=0.3, effect=0.5)
        assert memory.should_act(LESSON)
        for _ in range(10):
            for _ in range(15):
                agent.open()
            agent.work(survivors, usual=1)
        clock(HOUR)
        assert [each.text for each in memory.playbook().lessons] == [LESSON]

    def test_a_retracted_episode_holds_up_no_others(self, agent, memory):
        dead = memory.using(agent="rogue").episode()
        agent.work(5)
        assert memory.should_act(LESSON).waiting.on == dead.id
        memory.retract(int(dead.id[3:]))
        assert memory.should_act(LESSON).evidence.episodes == 5


class TestCleaningUp:
    def test_one_correction_sets_aside_a_span_of_time(self, agent, memory, clock):
        agent.work(10)
        clock(100)
        since = datetime.now(UTC) + timedelta(seconds=99)
        spoilt = agent.open()
        agent.work(7)
        clock(100)
        agent.work(3)
        span = memory.set_aside(since, since + timedelta(seconds=90), "A bad deploy.")
        assert memory.should_act(LESSON).evidence.episodes == 13
        assert memory.report().groups[0].episodes.count == 13
        assert memory.get_episode(spoilt.id).status == "discarded"
        memory.retract(span)
        assert memory.should_act(LESSON).evidence.episodes == 21
        with pytest.raises(NotFoundError, match="No episode began"):
            memory.set_aside("2001-01-01", "2001-01-02")

    def test_a_discard_replays_nothing(self, agent, memory, clock, monkeypatch):
        dead = [agent.open() for _ in range(5)]
        clock(HOUR)
        agent.work(10)
        monkeypatch.delattr(invalidation, "replay")
        for episode in dead:
            episode.discard("Killed by the deploy.")
        evidence = memory.should_act(LESSON).evidence
        assert (evidence.episodes, evidence.treated + evidence.control) == (10, 10)

    def test_others_write_while_a_long_correction_replays(self, memory, project_of, monkeypatch):
        first, *_ = memory.record_trials([{"text": LESSON, **GOOD}] * 30)
        monkeypatch.setattr(invalidation, "ENTRIES_UNDER_THE_LOCK", 10)
        prepare = invalidation.LongReplayError.head_start

        def while_another_writes(error, log):
            memory.record_trial(LESSON, treated=(1, 10), control=(9, 10))
            return prepare(error, log)

        monkeypatch.setattr(invalidation.LongReplayError, "head_start", while_another_writes)
        memory.retract(first)
        live = memory.should_act(LESSON)
        assert live.evidence.trials == 30
        rebuild_views(project_of(memory))
        assert memory.should_act(LESSON) == live


def test_expiry_and_as_of_recover_with_the_clock(agent, memory, clock):
    year = 365 * 86_400
    agent.work(2)
    clock(year)
    agent.open()
    clock(-year)
    agent.work(3)
    between = datetime.now(UTC)
    clock(1)
    agent.open()
    agent.work(3)
    clock(HOUR)
    decision = memory.should_act(LESSON)
    assert (decision.evidence.episodes, decision.waiting) == (10, None)
    assert memory.should_act(LESSON, as_of=between).evidence.episodes in (2, 6)
    assert memory.verify().problem is None


def test_a_lesson_that_turns_harmful_is_soon_retired(agent, memory):
    agent.work(400)
    assert memory.should_act(LESSON)
    for _ in range(12):
        agent.work(25, effect=-0.2)
        if (decision := memory.should_act(LESSON)).action == "avoid":
            break
    assert (decision.basis, decision.reason[:18]) == ("recent", "It stopped working")


def test_one_arm_gives_no_estimate(agent, memory):
    memory.episode(lessons=[]).report(True)
    agent.work(1, usual=0, effect=0)
    decision = memory.should_act(LESSON)
    assert (decision.effect.estimate, decision.reason[:22]) == (None, "Nothing to compare yet")


def test_the_history_shows_what_a_merge_and_an_alias_once_answered(memory, project_of):
    half = {"treated": (59, 100), "control": (43, 100)}
    memory.record_trials([{"text": "A.", **half}, {"text": "B.", **half}])
    memory.record_trial("A.", model="other", **half)
    memory.merge("B.", into="A.")
    memory.split(memory.events(lesson="A.")[-1]["lesson"])
    end = memory.retract(memory.alias("other", into="m")).seq
    with project_of(memory).reading() as views:
        moments = timeline(views, "les_1", ("m", "success"), end)
        changes = [each.after for each in overview.changes(views.log) if each.model == "m"]
    actions = [moment.action for moment in moments]
    assert actions[-4:] == changes == ["act", "trial", "act", "trial"]


def test_the_feed_resumes_for_a_lesson_that_comes_back(memory):
    memory.record_trial(LESSON, **GOOD)
    alias = memory.alias("m", into="other")
    memory.declare_metric("success", "decrease")
    memory.retract(alias)
    changes = [(each.before, each.after) for each in memory.changes() if each.model == "m"]
    assert changes == [("trial", "act"), ("act", "avoid")]


def test_a_lesson_on_many_models_is_described_in_linear_space(memory):
    memory.record_trials({"text": LESSON, "model": f"m{n}", **GOOD} for n in range(40))
    assert [len(each.other_models) for each in memory.lesson(LESSON).decisions] == [0] * 40
    assert len(memory.should_act(LESSON, model="m0").other_models) == 39


@pytest.mark.parametrize("goal", ["increase", "decrease"])
def test_an_interval_in_words_has_the_signs_of_the_numbers(memory, goal):
    memory.record_trial(LESSON, treated=(20, 60), control=(28, 60), metric="late", goal=goal)
    effect, reason = (decision := memory.should_act(LESSON)).effect, decision.reason
    assert f"fell 13.3 points (−{-100 * effect.low:.1f} to +{100 * effect.high:.1f})" in reason
