"""`Memory.audit`, with simulated agents."""

import asyncio
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from lessonledger import (
    AsyncMemory,
    ConflictError,
    InvalidInputError,
    Memory,
    SetupError,
    UnavailableError,
)
from lessonledger.audits import auditor
from memory_service.service.events import rebuild_views

GOOD, BAD, IDLE = LESSONS = ["Check the total.", "Skip the tests.", "Be kind."]
TASKS = [f"Task {n}" for n in range(40)]


@pytest.fixture
def local(tmp_path):
    with Memory.open(tmp_path / "memory.db", agent="a", model="m", encoder="none") as opened:
        yield opened


@pytest.fixture(autouse=True)
def _no_waiting(monkeypatch):
    monkeypatch.setattr(auditor, "sleep", lambda _: None)


def agent(seed=0):
    """Half the tasks always pass. On the others, one lesson gives 50 points and one takes 40."""
    luck = Random(seed)

    def run(task, prompt):
        chance = 0.45 + 0.5 * (GOOD in prompt) - 0.4 * (BAD in prompt)
        return int(task.split()[1]) % 2 == 0 or luck.random() < chance

    return run


def actions(result):
    return [rule.action for rule in result.rules]


def test_verdicts_are_the_ledgers_and_effects_are_for_the_whole_set(memory):
    result = memory.audit(TASKS, agent(), lessons=LESSONS, budget=400, seed=1)

    assert actions(result)[:2] == ["act", "avoid"]
    assert actions(result)[2] in ("trial", "inert")
    assert (result.runs, [rule.cut for rule in result.rules]) == (400, [False, True, False])
    for rule in result.rules:
        decision = memory.should_act(rule.text)
        assert (decision.action, decision.effect) == (rule.action, rule.effect)
    # Weighted by runs it would be nearly 50 points, since the audit returns to the open tasks.
    assert result.rules[0].effect.estimate == pytest.approx(0.25, abs=0.1)
    assert all(int(task.label.split()[1]) % 2 for task in result.rules[0].helped)
    assert result.comparison.pairs >= 20
    assert result.comparison.effect.low < 0.2 < result.comparison.effect.high
    assert [lesson.text for lesson in memory.playbook().lessons] == [GOOD]
    assert memory.audit_result(result.id) == result
    assert [each.id for each in memory.audits()] == [result.id]
    assert len(memory.audit_pairs(result.id)) == 200

    (group,) = memory.report(GOOD).groups
    assert group.size_weighted.estimate == pytest.approx(result.rules[0].effect.estimate)
    rebuild_views(memory._transport.service.project(memory.project))
    assert memory.audit_result(result.id) == result


def test_an_undecided_rule_has_one_forecast(local):
    result = local.audit(TASKS, agent(), lessons=[GOOD], budget=80, seed=1)
    (rule,) = result.rules
    assert rule.more_runs
    assert "more tasks" not in rule.reason + local.should_act(GOOD).reason

    local.record_trial(GOOD, treated=(52, 100), control=(48, 100))
    assert local.audit_result(result.id).rules[0].more_runs == local.should_act(GOOD).more_tasks > 0


def test_every_pair_is_a_mirror_image_and_a_settled_lesson_stays(local):
    prompts, run = [], agent()
    local.pin(local.remember("Never leak a key."))
    lessons = [*LESSONS, "Never leak a key."]
    local.audit(TASKS, lambda t, p: prompts.append(p) or run(t, p), lessons=lessons, budget=300)

    pairs = list(zip(prompts[::2], prompts[1::2], strict=True))
    assert all((text in a) != (text in b) for a, b in pairs[:30] for text in LESSONS)
    assert all("Never leak a key." in prompt for prompt in prompts)
    assert all(GOOD in prompt for prompt in prompts[-30:])


def test_a_second_audit_brings_no_new_tasks_but_other_tasks_and_episodes_pool(local):
    def tasks_counted():
        return local.should_act(IDLE).evidence.treated

    first = local.audit(TASKS[:20], agent(), lessons=LESSONS, budget=80)
    assert tasks_counted() == 20
    renamed = [{"task": f" {task}\n", "id": n} for n, task in enumerate(TASKS[:20])]
    other, run = local.using(agent="b"), agent(1)
    other.audit(renamed, lambda row, prompt: run(row["task"], prompt), lessons=LESSONS, budget=80)
    assert tasks_counted() == 20
    other.audit(TASKS[20:], agent(2), lessons=LESSONS, budget=80)
    assert tasks_counted() == 40
    assert len(local.report(IDLE).groups[0].forest) == local.should_act(IDLE).evidence.trials == 2

    local.record_trial(IDLE, treated=(5, 10), control=(5, 10))
    before = local.should_act(IDLE)
    assert before.evidence.treated == 50
    local.retract(int(first.id.split("_")[1]))
    assert local.audit_pairs(first.id) == []
    assert "120 pairs" not in local.should_act(IDLE).reason
    assert local.should_act(IDLE).effect != before.effect
    assert local.should_act(IDLE, as_of=before.seq) == before


def test_no_number_of_repeats_proves_a_lesson_on_four_tasks(local):
    def run(task, prompt):
        return int(task.split()[1]) < winners and GOOD in prompt

    winners = 4
    for _ in range(2):
        (rule,) = local.audit(TASKS[:8], run, lessons=[GOOD], budget=120).rules
        assert (rule.action, len(rule.helped)) == ("trial", 4)
    winners = 8
    assert actions(local.audit(TASKS[:8], run, lessons=[GOOD], budget=200)) == ["act"]


def test_it_stops_when_nothing_is_open_and_prunes_only_if_asked(local):
    def run(task, _prompt):
        return int(task.split()[1]) % 2 == 0

    result = local.audit(TASKS, run, lessons=[IDLE], budget=5_000)
    assert (actions(result), result.rules[0].cut, result.comparison) == (["inert"], False, None)
    assert result.runs < 500
    result = local.audit(TASKS, run, lessons=[IDLE], budget=200, prune=True)
    assert (result.rules[0].cut, result.comparison.effect.estimate) == (True, 0)


def test_a_lesson_that_only_costs_tokens(local):
    luck, run = Random(0), agent()

    def costly(task, prompt):
        tokens = 100 * int(task.split()[1]) + 300 * (IDLE in prompt) + luck.gauss(0, 50)
        return {"success": run(task, prompt), "tokens": tokens, "calls": 2 + (IDLE in prompt)}

    guardrails = {"tokens": "decrease"}
    result = local.audit(TASKS, costly, lessons=LESSONS, budget=100, guardrails=guardrails, seed=0)
    calls, tokens = result.rules[2].also
    assert (tokens.breached, tokens.effect.estimate) == (True, pytest.approx(300, abs=40))
    assert (calls.goal, calls.effect.estimate) == (None, pytest.approx(1))
    assert not result.rules[0].also[1].breached
    assert local.should_act(IDLE, metric="tokens").action == "avoid"
    assert local.report(IDLE, metric="tokens").groups[0].size_weighted.estimate == pytest.approx(
        tokens.effect.estimate
    )


def test_a_numeric_outcome_where_lower_is_better_and_a_crash_is_the_worst(local):
    luck = Random(0)

    def run(task, prompt):
        if BAD in prompt and luck.random() < 0.7:
            raise RuntimeError("The agent gave up")
        return 50 + int(task.split()[1]) - 20 * (GOOD in prompt) + luck.gauss(0, 3)

    options = {"metric": "seconds", "goal": "decrease", "budget": 300, "seed": 0}
    result = local.audit(TASKS, run, lessons=LESSONS, **options)
    assert actions(result)[:2] == ["act", "avoid"]
    assert result.rules[0].effect.estimate < 0 < result.rules[1].effect.estimate


def test_scores_that_begin_as_zeros_and_ones_may_go_on_as_fractions(local):
    scores = iter([0, 1] * 5 + [0.5, 0.25] * 5)
    result = local.audit(TASKS, lambda *_: next(scores), lessons=[IDLE], budget=20)
    assert (result.kind, result.runs) == ("numeric", 20)


@pytest.mark.parametrize("harm", [0, 0.4])
def test_comparing_two_sets_of_lessons(local, harm):
    luck = Random(2)

    def run(_task, prompt):
        return luck.random() < 0.7 - harm * (BAD in prompt)

    result = local.audit(TASKS, run, lessons=[GOOD, BAD], against=[GOOD], budget=300, seed=0)
    assert (result.comparison.harms, result.runs < 300) == (bool(harm), bool(harm))
    assert result.comparison.effect.low <= -harm <= result.comparison.effect.high
    assert local.should_act(GOOD).evidence.treated == 0


def test_against_a_server_and_with_asyncio(server, project):
    running, most, run = Counter(), [], agent()

    async def slow(task, prompt):
        running[asyncio.get_running_loop()] += 1
        most.append(running.total())
        await asyncio.sleep(0.001)
        running[asyncio.get_running_loop()] -= 1
        return run(task, prompt)

    async def main():
        async with AsyncMemory(server.url, project=project, model="m") as memory:
            result = await memory.audit(TASKS, slow, lessons=[GOOD], budget=200, jobs=4)
            assert list(running) == [asyncio.get_running_loop()]
            return result

    assert actions(asyncio.run(main())) == ["act"]
    assert 1 < max(most) <= 4
    with Memory(server.url, project=project, model="m") as memory, ThreadPoolExecutor(2) as pool:
        memory.remember(BAD)
        result = memory.audit(TASKS, agent(), budget=240, executor=pool)
        assert [(rule.text, rule.action) for rule in result.rules] == [
            (GOOD, "act"),
            (BAD, "avoid"),
        ]


def test_pairs_count_in_the_order_in_which_they_began(local):
    began, first_may_end = [], threading.Event()

    def run(task, prompt):
        began.append(task)
        if len(began) == 1:
            assert first_may_end.wait(60)
        elif len(began) == 12:
            first_may_end.set()
        return GOOD in prompt

    result = local.audit(TASKS, run, lessons=[GOOD], budget=12, jobs=2)
    assert local.audit_pairs(result.id)[0].label == began[0]


@pytest.mark.parametrize(
    ("kind", "outage"),
    [
        ("raises", range(51, 111)),
        ("says so", range(51, 111)),
        ("says so", range(1, 10)),
        ("fails quietly", range(51, 111)),
    ],
)
def test_an_outage_is_waited_out_and_not_scored(local, kind, outage):
    calls, stages = [], set()

    def run(task, prompt):
        calls.append(task)
        if len(calls) in outage:
            if kind == "fails quietly":
                return False
            raise (ConnectionError if kind == "says so" else RuntimeError)("503")
        return int(task.split()[1]) % 8 > 0

    result = local.audit(
        TASKS, run, lessons=[IDLE], budget=120, seed=0, progress=lambda p: stages.add(p.stage)
    )
    assert "paused" in stages
    assert result.runs <= 120
    for pair in local.audit_pairs(result.id):
        assert set(pair.outcomes["success"]) == {int(pair.label.split()[1]) % 8 > 0}


def test_after_a_kill_or_a_long_outage_the_same_call_goes_on(local, tmp_path):
    calls, run = [], agent()

    def fragile(task, prompt):
        if len(calls) == trouble[0]:
            raise trouble[1]
        calls.append(task)
        return run(task, prompt)

    local.remember_all(LESSONS)
    options = {"budget": 300, "folder": tmp_path / "audit", "patience": 0.05}
    trouble = 33, KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt):
        local.audit(TASKS, fragile, **options)
    with (tmp_path / "audit" / "journal.jsonl").open("a") as journal:
        journal.write('{"entry":"ru')
    trouble = 250, ConnectionError
    with pytest.raises(UnavailableError, match="paused"):
        local.audit(TASKS, fragile, **options)
    trouble = None, None
    result = local.audit(TASKS, fragile, **options)

    assert actions(result)[:2] == ["act", "avoid"]
    assert len(local.audits()) == 1
    assert 296 <= result.runs <= 300
    assert len(calls) <= 300 + 5  # the failures just before the outage are doubted too
    with pytest.raises(ConflictError, match="other tasks"):
        local.audit(TASKS[:5], fragile, **options)


def test_runs_go_on_while_the_memory_is_away(local, monkeypatch):
    send, calls, run = local._transport.send, [], agent()

    def unreliable(project, call):
        if len(calls) > 20 and call.operation.name == "record_pairs" and len(refusals) < 3:
            refusals.append(len(calls))
            raise UnavailableError("Away")
        return send(project, call)

    refusals = []
    monkeypatch.setattr(local._transport, "send", unreliable)
    result = local.audit(
        TASKS, lambda t, p: calls.append(t) or run(t, p), lessons=[IDLE], budget=60
    )
    assert (refusals[-1], len(local.audit_pairs(result.id))) == (60, 30)


def test_a_cancelled_audit_cancels_its_runs(tmp_path):
    async def main():
        started, ended = asyncio.Event(), asyncio.Event()

        async def hang(_task, _prompt):
            started.set()
            try:
                await asyncio.sleep(600)
            finally:
                ended.set()

        async with AsyncMemory.open(tmp_path / "m.db", model="m", encoder="none") as memory:
            audit = asyncio.create_task(memory.audit(TASKS, hang, lessons=[GOOD]))
            await started.wait()
            audit.cancel()
            await asyncio.wait_for(ended.wait(), 60)
            return audit.cancelled()

    assert asyncio.run(main())


def test_a_broken_set_up_spends_little_and_leaves_no_evidence(local):
    calls = []
    with pytest.raises(SetupError, match=r"20 runs all broke down(?s:.*)KeyError"):
        local.audit(TASKS, lambda task, _: {}[calls.append(task)], lessons=LESSONS)
    assert len(calls) == 20
    for outcome, word in ((True, "passed"), (False, "failed")):
        with pytest.warns(UserWarning, match=f"All 80 runs {word}"):
            result = local.audit(TASKS, lambda *_, same=outcome: same, lessons=LESSONS)
        assert (result.runs, word in result.problem) == (80, True)
    assert local.should_act(GOOD).evidence.treated == 0
    assert local.audit(TASKS, lambda *_: False, budget=90, check_setup=False).runs == 90


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"tasks": []}, "no tasks"),
        ({"tasks": "Task 1"}, "is a list"),
        ({"tasks": [{"prompt": "x"}]}, "no `task`, only 'prompt'"),
        ({"tasks": [{"task": "x", "n": 1}, {"task": "x", "n": 2}]}, "Give each an `id`"),
        ({"run": lambda task: True}, r"run\(task, prompt\)"),
        ({"run": lambda *_: None}, "not NoneType"),
        ({"run": lambda *_: "yes"}, "not str"),
        ({"run": lambda *_: float("nan")}, "nan"),
        ({"run": lambda *_: {"tokens": 3}}, "include the metric 'success'"),
        ({"lessons": []}, "no lessons"),
        ({"lessons": GOOD}, "not one text"),
        ({"budget": 1}, "`budget`"),
        ({"jobs": 0}, "`jobs`"),
        ({"metric": "score"}, "`goal` is needed"),
    ],
)
def test_bad_input_is_refused_by_name(local, change, message):
    with pytest.raises(InvalidInputError, match=message):
        local.audit(**{"tasks": TASKS, "run": agent(), "lessons": LESSONS, **change})


def test_the_routes_refuse_pairs_that_no_audit_could_have_run(http):
    who = {"agent": "a", "model": "m"}
    own, other = (http.post("/lessons", json={"text": t, **who}).json()["id"] for t in LESSONS[:2])
    id = http.post("/audits", json={"tasks": 1, "rules": [{"lesson": own}], **who}).json()["id"]
    pair = {"task": "0" * 16, "first": [own], "outcomes": {"success": [1, 0]}, "key": "k"}

    def post(audit, pair, agent="a"):
        return http.post(
            f"/audits/{audit}/pairs", json={"agent": agent, "pairs": [pair]}
        ).status_code

    for change in ({"second": [own]}, {"first": [other]}, {"outcomes": {"cost": [1, 2]}}):
        assert post(id, pair | change) == 422
    assert (post(own, pair), post(id, pair, "b")) == (404, 403)
    for _ in range(2):
        assert post(id, pair) < 300
    assert http.get(f"/audits/{id}").json()["runs"] == 2
