import hashlib
import json
import re
import socket
from collections import Counter
from pathlib import Path

import pytest
from scipy import stats

from colony.experiments import intervals, run_experiment
from colony.experiments.jobs import jobs_of, repeatable_queues
from colony.experiments.plan import SHIPPED, Registration, read_plan
from colony.experiments.sharing import PooledLesson, PoolSummary, pooling_plan
from colony.lessons.teacher import Fate
from colony.running import checked_task
from colony.settings import Settings
from lessonledger import AccessError, Memory
from tests.colony.toys import ADVICE, PROOFREADER, TOY, in_turn, pupil
from tests.provider import refusal

HEAD = 'title = "A <test>"\nseeds = 3\nmetric = "crash_rate"\nanalysis = "paired"\n'
PLAN = f"""{HEAD}
settings = {{ task = "{PROOFREADER}", generations = 60, superstition = 0 }}
arms.none = {{ arm = "none" }}
arms.naive = {{ arm = "naive" }}
arms.deaf = {{ arm = "science", trial_size = 5, heed = 0, share = true }}
predictions = [
  {{ claim = "a", arm = "naive", against = "none", expect = "lower" }},
  {{ claim = "b", arm = "naive", against = "none", expect = "higher" }},
  {{ claim = "c", arm = "deaf", against = "none", expect = "same" }},
  {{ claim = "d", arm = "naive", against = "none", expect = "same", metric = "strength" }},
  {{ claim = "e", arm = "deaf", expect = "holds_back" }},
]
"""
POOLED = f'{HEAD}arms.all = {{ task = "{PROOFREADER}", generations = 25, share = true }}\n'


@pytest.fixture
def plan(tmp_path):
    def write(text):
        (tmp_path / "plan.toml").write_text(text)
        return tmp_path / "plan.toml"

    return write


def test_a_plan_is_registered_run_and_graded(plan, out, colony):
    text = PLAN.replace("seeds = 3", "seeds = 5")  # enough for an exact tie to count
    printed = colony("experiment", plan(text), "--out", out, "--workers", 1)
    findings = json.loads((out / "summary.json").read_text())
    grades = [each["grade"] for each in findings["grades"]]
    assert grades == ["confirmed", "refuted", "confirmed", "undecided", "confirmed"]
    assert [arm["model"] for arm in findings["arms"]][1:] == [
        "simulated superstition=0",
        "simulated heed=0 superstition=0",
    ]
    page = (out / "report.html").read_text()
    assert hashlib.sha256(text.encode()).hexdigest() in page
    assert "A &lt;test&gt;" in page
    assert "(simulated)" in printed
    assert "could have seen" in printed

    assert colony("experiment", plan(text), "--out", out) == printed
    assert "60 generations" in colony("report", out / "deaf/0")
    assert "another plan" in colony("experiment", plan(text + "#"), "--out", out, status=1)


def test_a_plan_with_a_shared_memory_repeats_on_any_number_of_workers(plan, tmp_path):
    path = plan(POOLED + f'arms.none = {{ task = "{PROOFREADER}", generations = 1, arm = "none" }}')
    one, two = (run_experiment(path, tmp_path / str(n), workers=n) for n in (1, 2))
    assert [arm.values for arm in one.arms] == [arm.values for arm in two.arms]
    assert one.arms[0].pool.lessons == two.arms[0].pool.lessons != []
    pool = two.arms[0].pool
    with Memory.open(pool.memory, project=pool.project, encoder="none") as memory:
        assert Counter(e.agent for e in memory.episodes()) == {f"all-{n}": 25 for n in range(3)}


def test_only_simulated_colonies_take_turns(provider):
    def queues(**settings):
        registration = Registration(1, "id", "", "", pooling_plan(3, **settings))
        return [len(queue) for queue in repeatable_queues(jobs_of(registration, Path(), "m", None))]

    assert (queues(), queues(**provider.settings)) == ([3, 1, 1, 1], [1] * 6)


def test_pool_says_what_was_learned_together_and_not_alone(colony, provider, server, project):
    provider.answer = pupil(lambda advised, _: not advised)
    real = ("--task", TOY, "--llm", provider.url, "--model", "m", "--generations", 11)
    shared = ("--memory", server.url, "--project", project, "--workers", 1)
    printed = colony("pool", "--colonies", 5, *real, *shared)
    assert re.search(rf"^Follow .* 0 of 5 +{ADVICE}$", printed, re.M)
    for text in (printed, Path("pool/report.html").read_text()):
        assert "Together, the 5 colonies decided 1 of 1 lessons: 1 proven to help." in text
        assert "Alone, none of the 5 decided any lesson." in text
        assert f"{server.url}/projects/{project}?model=m&" in text
    report = Path("pool/report.html").read_text()
    for elsewhere in (("--memory", server.url), ("--project", project)):
        said = colony("pool", "--colonies", 5, *real, *elsewhere, status=1)
        assert "shared another memory or project" in said
    assert Path("pool/report.html").read_text() == report
    with Memory(server.url, project=project, model="m") as memory:
        assert memory.should_act(ADVICE).evidence.agents == 5


def test_a_bet_is_not_counted_as_proven():
    fates = [Fate("id", "text", None, "act", basis) for basis in ("own", "target", "family")]
    pool = PoolSummary(
        "memory.db", "project", "m", [PooledLesson(fate, 0, 0) for fate in fates], "", []
    )
    assert "1 proven to help, 1 followed because they prevent their crash, 1 followed" in str(pool)


def test_pool_divides_its_budget_and_fails_if_a_colony_does(colony, provider):
    real = ("--task", TOY, "--llm", provider.url, "--model", "m", "--budget", "5calls")
    command = ("pool", *real, "--colonies", 2, "--no-control", "--workers", 1)
    provider.answer = in_turn(refusal(402, "No credit"), "x = 1")
    assert "seed 0, is left out" in colony(*command, status=1)
    assert "--db" in colony(*command)
    assert len(provider.requests) == 1 + 2 * 2


def test_no_colony_starts_if_the_shared_memory_is_away(colony, monkeypatch):
    monkeypatch.setattr("lessonledger.remote._FIRST_PAUSE", 0)
    with socket.socket() as closed:  # it holds the port, and does not listen
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}"
        assert "cannot be reached" in colony("pool", "--memory", url, status=1)
    assert not list(Path("pool").rglob("journal.jsonl"))


def test_a_token_that_does_not_cover_a_new_project_suggests_naming_one(colony, server, monkeypatch):
    def refuse(*_):
        raise AccessError("This token is for the project 'bots' only")

    monkeypatch.setattr("lessonledger.remote.Remote.send", refuse)
    assert "only. Name a project" in colony("pool", "--memory", server.url, status=1)


def test_on_a_dask_cluster_with_one_served_memory(plan, out, server):
    distributed = pytest.importorskip("distributed", reason="pip install 'lessonledger[cluster]'")
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with distributed.LocalCluster(host="127.0.0.1", **options) as cluster:
        findings = run_experiment(
            plan(POOLED), out, scheduler=cluster.scheduler_address, memory=server.url
        )
        with distributed.Client(cluster) as client:
            done = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert (len(done), sum(done.values())) == (2, 3)
    assert findings.arms[0].pool.lessons
    with Memory(server.url, project=f"all-{findings.registration.id}") as memory:
        assert Counter(e.agent for e in memory.episodes()) == {f"all-{n}": 25 for n in range(3)}


def test_a_failed_colony_is_named_and_tried_again(plan, out, provider):
    arm = f'task = "{TOY}", generations = 1, arm = "none", model = "m", llm = "{provider.url}"'
    path = plan(f"{HEAD}arms.real = {{ {arm} }}")
    provider.answer = in_turn("x = 1", refusal(402, "No credit"), "x = 2")
    first, second = (run_experiment(path, out, workers=1) for _ in range(2))
    assert (first.arms[0].colonies, second.arms[0].colonies) == (2, 3)
    assert "real, seed 1, is left out" in first.troubles[0]
    assert (second.troubles, len(provider.requests)) == ([], 4)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds = 3", "seeds = [1, 1]", "repeats a seed"),
        ("seeds = 3", "seeds 3", "line 2"),
        ('"crash_rate"', '"joy"', "'joy' is none of"),
        ('against = "none"', 'against = "nil"', "'nil', which is not an arm"),
        ("heed = 0", "hede = 0", "arm deaf.*hede"),
        ("heed = 0", "seed = 0", "cannot set `seed`"),
        ("heed = 0", 'task = "chess"', "chess"),
        ("heed = 0", 'breeder = "stork"', "stork"),
        ("heed = 0", 'llm = "http://me:pw@127.0.0.1", model = "m"', "COLONY_API_KEY"),
        ("share = true", "share = false", "must `share`"),
        ("arms.none", 'arms."../up"', "matching regex"),
    ],
)
def test_a_bad_plan_is_refused_before_anything_runs(plan, out, old, new, cause):
    with pytest.raises(ValueError, match=cause):
        run_experiment(plan(PLAN.replace(old, new)), out)
    assert not out.exists()


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_plans_are_sound(name, colony):
    plan, _ = read_plan(SHIPPED[name])
    for settings in (Settings.of(plan.settings_of(arm)) for arm in plan.arms):
        if settings.data is None:  # otherwise the user supplies the file
            assert checked_task(settings).seeds()
    assert plan.title in colony("plans")
    assert colony("plans", name) == SHIPPED[name].read_text()


def test_intervals_agree_with_scipy():
    a, b = [0.61, 0.55, 0.7, 0.58, 0.49], [0.3, 0.52, 0.11]
    for ours, theirs in (
        (intervals.mean(a), stats.ttest_1samp(a, 0)),
        (intervals.welch(a, b), stats.ttest_ind(a, b, equal_var=False)),
    ):
        assert (ours.low, ours.high) == pytest.approx(theirs.confidence_interval())
    assert str(intervals.mean([0.5])) == str(intervals.mean([0.5, 0.5])) == "50.0 (no interval)"


def test_an_interval_holds_only_possible_values(plan, out, provider):
    arm = f'task = "{TOY}", generations = 1, arm = "none", model = "m", llm = "{provider.url}"'
    provider.answer = in_turn("boom", "x = 1", "x = 1", "boom", "x = 1")
    path = plan(f"{HEAD}settings = {{ {arm} }}\narms = {{ a = {{}}, b = {{}} }}")
    findings = run_experiment(path, out, workers=1)
    assert str(findings.arms[0].means["crash_rate"]) == "33.3 (0.0 to 100.0)"
    assert str(findings.contrasts["b − a"]) == "0.0 (−100.0 to 100.0)"


def test_the_detectable_effect_is_found_four_times_in_five():
    values = [0.1, 0.3, 0.2, 0.25, 0.4, 0.15, 0.22, 0.31]
    shift = intervals.mean(values).detectable / stats.sem(values)
    assert stats.nct.sf(stats.t.ppf(0.975, 7), 7, shift) == pytest.approx(0.8, abs=0.02)
