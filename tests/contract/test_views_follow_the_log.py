"""After any writes and corrections, the live views, a rebuild and `as_of` all agree."""

import contextlib
import gc
import itertools
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from random import Random

import msgspec
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from lessonledger import ConflictError, InvalidInputError, Memory, NotFoundError
from memory_service.evidence import targets
from memory_service.service.events import rebuild_views
from memory_service.service.reports.timeline import timeline
from memory_service.views import invalidation, overview, ruling_store
from memory_service.views.activity import Totals
from memory_service.views.evidence import columns, families, replay
from memory_service.views.evidence import store as stored
from memory_service.views.evidence.families import FamilyKey
from tests.servers import Server

TEXTS = [f"Rule {n}." for n in range(7)]
MODELS = ["m", "n"]
FAILURES = ["KeyError: 'walls'", "Too slow.", None]
METRICS = ["success", "cost"]


class Workload:
    """Random writes of every kind, strong enough to reach proofs, retirements and families."""

    def __init__(self, memory, random):
        self.memory, self.random, self.episodes = memory, random, []
        memory.remember_all(
            {"text": text, "family": "f" if n < 6 else None, "incumbent": n == 0}
            | ({"prevents": FAILURES[n % 2]} if n % 3 else {})
            for n, text in enumerate(TEXTS)
        )

    def step(self):
        pick, memory = self.random.choice, self.memory
        self.me = memory.using(agent=pick("abcd"), model=pick([*MODELS, "m"]))
        writes = [
            *[self.trials] * 4,
            *[self.open] * 4,
            *[self.close] * 5,
            *[self.retract] * 3,
            self.audit,
            lambda: expire_all(memory),
            lambda: memory.quarantine(pick("abcd")),
            self.set_aside,
            lambda: pick([lambda: memory.set_holdout(0.2), lambda: memory.restore(pick(TEXTS))])(),
            lambda: pick([memory.require_approval, lambda: memory.approve(pick(TEXTS))])(),
            lambda: memory.correct("distinct", lesson=pick(TEXTS), other=pick(TEXTS)),
            lambda: self.me.remember(pick(TEXTS), tags=[pick("xyz")], any_task=pick([True, False])),
            lambda: self.me.revise(pick(TEXTS), pick(["Revised.", "Revised again."])),
            lambda: self.me.reflect(lambda _: pick([*TEXTS, "NOTHING"]), metric="success"),
            lambda: self.me.record_verdict(pick(TEXTS), "hurt"),
            lambda: self.me.observe(pick(["Boom 1", "Boom 2", "Bang"])),
            lambda: memory.merge(pick(TEXTS), into=pick(TEXTS)),
            lambda: memory.split(f"les_{self.random.randint(1, len(TEXTS))}"),
            lambda: memory.alias(pick(MODELS), into=pick(MODELS)),
            lambda: pick([memory.pin, memory.archive])(pick(TEXTS)),
            lambda: self.me.retest(pick([None, *TEXTS]), follows=pick([None, None, "n"])),
            lambda: memory.declare_metric(
                pick(METRICS), pick(["increase", "decrease"]), guardrail=pick([True, False])
            ),
        ]
        with contextlib.suppress(ConflictError, InvalidInputError, NotFoundError):
            pick(writes)()

    def trials(self):
        pick = self.random.choice
        arms = [
            *[{"treated": (60, 100), "control": (50, 100)}] * 4,
            {"treated": (700, 1000), "control": (500, 1000)},
            {"treated": (380, 1000), "control": (500, 1000)},
            {"treated": (5000, 10000), "control": (5000, 10000)},
            {"paired": (9, 3, 20, 20), "verdict": "helped"},
            {"treated": (9, 2, 30), "control": (10, 2, 30), "metric": "cost"},
        ]
        self.me.record_trials(
            {
                "text": text,
                "dataset": pick([None, None, None, "d", "D"]),
                "shared_control": pick([1, 1, 3]),
                "conditions": {"map": pick("xy")},
                **pick(arms),
            }
            for text in self.random.sample(TEXTS, pick([1, 1, 7]))
        )

    def open(self):
        pick, key = self.random.choice, str(self.random.random())
        options = {"holdout": pick([0, 0.3]), "conditions": {"map": pick("xy")}, "key": key}
        if pick([True, False, False]):
            options |= {"metric": "cost", "unit": key}
        self.episodes.append((self.me.episode(**options), "unit" in options))

    def close(self):
        if not self.episodes:
            return
        pick = self.random.choice
        (episode, is_numeric), cost = pick(self.episodes[-4:]), pick([3, 8.5, 5, 60_000])
        match pick(["report"] * 4 + ["crash", "discard"]):
            case "report" if is_numeric:
                episode.report(cost, failure=pick(FAILURES))
            case "report":
                episode.report(
                    pick([True, False]), failure=pick(FAILURES), **pick([{}, {"cost": cost}])
                )
            case "crash":
                with contextlib.suppress(ZeroDivisionError), episode:
                    raise ZeroDivisionError
            case "discard":
                episode.discard("No reason.")

    def audit(self):
        def run(task, prompt):
            passed = self.random.random() < 0.2 + 0.6 * ("Rule 1." in prompt)
            return {"success": passed, "cost": self.random.choice([3, 5.5])}

        tasks = [f"Task {n}." for n in self.random.sample(range(4), 3)]
        options = {"lessons": self.random.sample(TEXTS, 3), "seed": self.random.random()}
        self.me.audit(tasks, run, budget=8, check_setup=False, **options)

    def set_aside(self):
        last = self.memory.should_act("Rule 0.").seq
        self.memory.set_aside(max(1, last - 6), last, model=self.random.choice([None, "m"]))

    def retract(self):
        last = self.memory.should_act("Rule 0.").seq
        self.memory.retract(self.random.randint(max(1, last - 8), last))


def expire_all(memory):
    memory.declare_metric("success", window=1e-6)
    time.sleep(1e-5)
    memory.declare_metric("success", window=3600)


def rounded(value):
    if isinstance(value, dict):
        return {key: rounded(each) for key, each in value.items()}
    if isinstance(value, list):
        return [rounded(each) for each in value]
    return float(f"{value:.9g}") if isinstance(value, float) else value


def answers(memory, as_of=None):
    questions = [
        {"model": model, "metric": metric, "as_of": as_of} for model in MODELS for metric in METRICS
    ]
    found = [memory.should_act(text, **question) for question in questions for text in TEXTS]
    found += [memory.gain(**question) for question in questions]
    found.append(memory.should_act("Rule 1.", where={"map": "x"}, as_of=as_of))
    return rounded(msgspec.to_builtins(found))


def everything(memory):
    return (
        answers(memory),
        memory.lessons(),
        memory.observations(),
        memory.failures(),
        memory.episodes(),
        memory.playbook(),
    )


def assert_the_sums_are_those_of_the_episodes(store, memory):
    episodes = memory.episodes()
    with store._transport.service.project(memory.project).reading() as views:
        for model, kind in itertools.product(MODELS, ("block", "topic")):
            own = [e for e in episodes if (e.model, e.metric) == (model, "success")]
            values = [each.value for each in own if each.status in ("reported", "expired")]
            totals = Totals.of(views.activity.sums(kind, [model], "success").values())
            assert (totals.tasks, totals.total) == (len(values), sum(values))
    for status in ("open", "expired", "discarded"):
        assert memory.episodes(outcome=status) == [e for e in episodes if e.status == status]


def newcomer(database, memory):
    """As another process would be, which has only what is stored to go on."""
    ruling_store._latest.clear()
    return Memory.open(database, project=memory.project, model="m", encoder="none")


@settings(max_examples=6, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=True))
def test_live_views_a_rebuild_and_the_past_agree(store, database, monkeypatch, random):
    monkeypatch.setattr(replay, "SPACING", random.choice([1, 3, 10]))
    monkeypatch.setattr(families, "MOVES_A_COPY", random.choice([5, 256]))
    monkeypatch.setattr(invalidation, "ENTRIES_UNDER_THE_LOCK", random.choice([10, 3_000]))
    memory = store.using(project=uuid.uuid4().hex, model="m")
    workload, moments = Workload(memory, random), []
    for _ in range(2):
        with newcomer(database, memory) as other:
            for _ in range(40):
                workload.memory = random.choice([memory, memory, memory, other])
                workload.step()
        moments.append(answers(memory))
        with newcomer(database, memory) as other:
            assert answers(other) == moments[-1]
    for moment in moments:
        assert answers(memory, as_of=moment[0]["seq"]) == moment

    assert_the_sums_are_those_of_the_episodes(store, memory)
    live = everything(memory)
    rebuild_views(store._transport.service.project(memory.project))
    assert everything(memory) == live


def told(memory, store, text, model, end):
    """The lesson's action at each event, by its timeline and by the feed of changes."""
    lesson, on = f"les_{TEXTS.index(text) + 1}", (model, "success")
    with store._transport.service.project(memory.project).reading() as views:
        moments = {each.seq: each.action for each in timeline(views, lesson, on, end)}
        changes = list(overview.changes(views.log))
    return moments, changes


@settings(max_examples=4, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.randoms(use_true_random=True))
def test_every_way_of_asking_gives_the_answer_that_was_live(store, monkeypatch, random):
    monkeypatch.setattr(replay, "SPACING", random.choice([2, 128]))
    for module in (columns, stored):
        monkeypatch.setattr(module, "BLOCK", 16)
    monkeypatch.setattr(targets, "TARGET_PROOF", 1.5)  # within reach of so few episodes
    memory = store.using(project=uuid.uuid4().hex, model="m")
    workload, live = Workload(memory, random), []
    asked = [(text, model) for text in random.sample(TEXTS, 3) for model in MODELS]
    for _ in range(70):
        workload.step()
        live += [
            (text, model, memory.should_act(text, model=model, metric="success"))
            for text, model in asked
        ]
    end, histories = live[-1][2].seq, []
    for _ in "before a rebuild", "and after":
        histories.append({each: told(memory, store, *each, end) for each in asked})
        for text, model, answer in live:
            moments, changes = histories[-1][text, model]
            assert moments[max(seq for seq in moments if seq <= answer.seq)] == answer.action
            key = (answer.lesson, answer.model, "success")
            feed = [each for each in changes if each[1:4] == key and each.seq <= answer.seq]
            if answer.basis not in ("pinned", "archived") and answer.evidence.agents:
                assert (feed[-1].after if feed else "trial") == answer.action
        for text, model, answer in random.sample(live, 25):
            question = {"model": model, "metric": "success", "as_of": answer.seq}
            past = memory.should_act(text, **question)
            assert rounded(msgspec.to_builtins(past)) == rounded(msgspec.to_builtins(answer))
            for group in memory.report(answer.lesson, **question).groups:
                assert (group.action, group.basis) == (answer.action, answer.basis)
                if not any("retest or a retirement" in each for each in group.warnings):
                    episodes = group.episodes.count if group.episodes else 0
                    counts = (answer.evidence.trials, answer.evidence.episodes)
                    assert (group.trials, episodes) == counts
        rebuild_views(store._transport.service.project(memory.project))
    assert histories[0] == histories[1]


@pytest.mark.parametrize("family", [None, "f"])
def test_a_batch_leaves_what_its_trials_would_one_by_one(store, monkeypatch, family):
    """Lessons that help, harm, do nothing or turn, in a family that grows too large to follow."""
    monkeypatch.setattr(families, "_YOUNG_MOVES", 64)
    random, rates, trials = Random(0), [0.6, 0.56, 0.53, 0.53, 0.5, 0.5, 0.4], []
    for number in range(240):
        lesson = random.randrange(len(TEXTS))
        rate = 0.2 if lesson == 0 and number > 150 else rates[lesson]
        treated, control = (sum(random.random() < p for _ in range(100)) for p in (rate, 0.5))
        trials.append(
            {"text": TEXTS[lesson], "family": family, "agent": random.choice("abcd")}
            | {"treated": (treated, 100), "control": (control, 100)}
            | {"conditions": {"map": random.choice("xy")}, "dataset": None if number % 40 else "d"}
        )

    def left_by(size):
        memory = store.using(project=uuid.uuid4().hex, model="m")
        batches = (trials[start : start + size] for start in range(0, len(trials), size))
        receipts = [receipt for batch in batches for receipt in memory.record_trials(batch)]
        feed = [(each.seq, each.lesson, each.after) for each in memory.changes(limit=1_000)]
        return receipts, feed, answers(memory), answers(memory, as_of=120)

    alone = left_by(1)
    assert {action for *_, action in alone[1]} >= {"act", "avoid", "inert"}
    assert left_by(100) == alone


def test_writes_that_share_commits_leave_what_a_rebuild_would(new_database, cli):
    """Many of them are refused, and so make their group start again."""

    def run(workload):
        for _ in range(25):
            workload.step()

    database = new_database()
    with Server(database, encoder="none") as server, Memory(server.url, model="m") as memory:
        workloads = [Workload(memory, Random(seed)) for seed in range(8)]
        with ThreadPoolExecutor(len(workloads)) as pool:
            list(pool.map(run, workloads))
        live = everything(memory)
        cli("rebuild", "--db", database)
        assert everything(memory) == live
        assert memory.verify().problem is None


def test_rulings_since_the_last_snapshot_reach_a_newcomer(memory, database):
    first, *others = memory.remember_all(f"Wording {n}." for n in range(80))
    for count, other in enumerate(others, start=2):
        merge = memory.merge(other, into=first)
        if count > 70:
            with newcomer(database, memory) as fresh:
                assert len(fresh.lesson(first).wordings) == count
    memory.retract(merge)
    memory.pin(first)
    with newcomer(database, memory) as fresh:
        assert [lesson.pinned for lesson in fresh.lessons()] == [True, False]


@pytest.mark.parametrize("mistake", [12, 1e17])
def test_a_large_family_forgets_a_retracted_trial(memory, store, mistake):
    lessons = memory.remember_all({"text": f"Kin {n}.", "family": "f"} for n in range(40))
    usual = {"control": (10, 3, 30), "metric": "score", "goal": "increase"}
    memory.record_trials(
        {"lesson": lesson, "treated": (10.6, 3, 30), "agent": f"a{n % 5}", **usual}
        for n, lesson in enumerate(lessons)
    )

    def family():
        with store._transport.service.project(memory.project).reading() as views:
            family = views.pools.family(FamilyKey("f", "m", "score"))
            numbers = [*family.fit.moments.tolist(), *msgspec.to_builtins(family.tally.sums)]
            return rounded(numbers), sorted(family.tally.by_agent.rows)

    before = family()
    wrong = memory.using(agent="careless").record_trial(
        lessons[0], treated=(mistake, 3, 30), **usual
    )
    assert family() != before
    memory.retract(wrong)
    assert family() == before


def test_a_replay_from_a_snapshot_misses_no_episode_that_counts_after_it(memory, monkeypatch):
    monkeypatch.setattr(replay, "SPACING", 1)
    lesson = memory.remember("Busy.")

    def check_after_a_snapshot(episode):
        memory.record_trial(lesson, treated=(5, 9), control=(5, 9))
        with monkeypatch.context() as no_more_snapshots:
            no_more_snapshots.setattr(replay, "SPACING", 1_000)
            episode.report(True)
            live = memory.should_act(lesson)
            memory.retract(memory.record_trial(lesson, treated=(0, 9), control=(9, 9)))
        replayed = memory.should_act(lesson)
        assert (replayed.evidence, replayed.effect) == (live.evidence, live.effect)
        assert memory.should_act(lesson, as_of=live.seq) == live

    memory.episode(key="first").report(False)
    check_after_a_snapshot(memory.episode(key="waiting"))
    late = memory.episode(key="late")
    expire_all(memory)
    check_after_a_snapshot(late)


def test_a_rebuild_keeps_the_verdict_on_a_family_whose_metric_became_numeric(memory, store):
    lessons = memory.remember_all({"text": f"Kin {n}.", "family": "f"} for n in range(12))
    memory.record_trial(lessons[0], treated=(5, 10), control=(5, 10))
    memory.declare_metric("success", kind="numeric")
    memory.record_trials(
        {"lesson": lesson, "treated": (9.3, 3, 100), "control": (10, 3, 100)} for lesson in lessons
    )
    rebuild_views(store._transport.service.project(memory.project))
    assert [group.action for group in memory.report(family="f").groups] == ["avoid"]


def test_a_rebuild_changes_no_rulings_of_a_namesake_in_another_database(memory, tmp_path):
    with Memory.open(tmp_path / "other.db", project=memory.project, encoder="none") as other:
        other.pin(other.remember("Theirs."))
        lesson = memory.remember("Mine.")
        rebuild_views(other._transport.service.project(other.project))
    assert memory.should_act(lesson).action == "trial"


def test_cached_views_keep_none_of_a_batchs_keys(memory, store):
    project = store._transport.service.project(memory.project)
    views = project.write(lambda views: views)
    memory.remember_all(f"Rule {n}." for n in range(5))
    assert views.log.head.seq == 5
    assert not views.log._keyed


def test_views_that_are_dropped_are_freed_without_the_garbage_collector(memory, store):
    def held():
        return sum(type(each) is stored.StoredEvidence for each in gc.get_objects())

    lesson = memory.remember("Rule.", family="kin")
    gc.collect()
    gc.disable()
    try:
        before = held()
        for _ in range(5):
            trial = memory.record_trial(lesson, treated=(5, 9), control=(5, 9))
            memory.episode("A task.").report(False, failure="KeyError: 'x'")
            memory.retract(trial)
            memory.should_act(lesson, as_of=trial.seq)
            memory.report()
            rebuild_views(store._transport.service.project(memory.project))
        assert held() <= before
    finally:
        gc.enable()
