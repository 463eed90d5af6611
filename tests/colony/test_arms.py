import re
from collections import Counter

import pytest
from scipy.stats import fisher_exact

from colony import run_colony
from colony.lessons import link
from colony.lessons.science import convinces
from colony.report.history import History
from lessonledger import Memory, UnavailableError
from lessonledger.remote import Remote
from lessonledger.replies import advice_in
from tests.colony.toys import ADVICE, PROOFREADER, attempts, pupil
from tests.provider import completion


@pytest.fixture
def shared(server, project):
    return {"memory": server.url, "project": project}


@pytest.fixture
def served(server, project):
    with Memory(server.url, project=project, agent="test", model="scripted") as memory:
        yield memory


def test_none_keeps_no_memory(toy_run, provider, out):
    provider.answer = pupil(lambda *_: True)
    assert toy_run(7).model_calls == 7
    assert not (out / "memory.db").exists()


def test_naive_obeys_after_two_crashes_whatever_follows(toy_run, provider, out):
    provider.answer = pupil(lambda *_: True)
    summary = toy_run(12, arm="naive")
    assert [len(child.lessons) for child in attempts(out)] == [0, 0] + [1] * 10
    assert [(fate.text, fate.standing) for fate in summary.lessons] == [(ADVICE, "obeyed")]


def test_science_tries_canonises_and_retires(toy_run, provider, out, shared, served):
    provider.answer = pupil(lambda advised, number: not advised or number > 20)
    summary = toy_run(26, arm="science", trial_size=4, **shared)
    (trial,) = History(out).trials
    assert (trial.number, trial.treated_crashes, trial.control_crashes) == (13, 0, 4)
    assert (trial.canonised, trial.pool, trial.disputed) == (True, "trial", True)
    given = [len(child.lessons) for child in attempts(out)]
    assert (given[:5], sum(given[5:13]), given[13:]) == ([0] * 5, 4, [1] * 12 + [0])
    assert summary.lessons[0].standing == "retired"
    evidence = served.should_act(ADVICE, metric="crash").evidence
    assert (evidence.trials, evidence.treated, evidence.verdicts) == (1, 4, 2)


def test_science_rejects_what_the_pool_has_proved(toy_run, provider, out, shared, served):
    served.record_trial(
        ADVICE, treated=(2700, 5000), control=(3000, 5000), metric="crash", goal="decrease"
    )
    provider.answer = pupil(lambda *_: True)
    (fate,) = toy_run(13, arm="science", trial_size=4, report=True, **shared).lessons
    assert (fate.standing, fate.action) == ("rejected", "act")
    assert "decided otherwise on 1." in (out / "report.html").read_text()


def test_a_child_that_was_never_born_gives_up_its_place_in_a_trial(toy_run, provider, out):
    usual = pupil(lambda *_: True)
    provider.answer = lambda r: completion(None) if len(provider.requests) == 8 else usual(r)
    toy_run(14, arm="science", trial_size=4)
    (trial,) = History(out).trials
    assert (trial.number, trial.treated_crashes, trial.control_crashes) == (14, 4, 4)


@pytest.mark.parametrize("size", [4, 20])
def test_the_significant_rule_is_fishers(size):
    for treated in range(0, size + 1, 2):
        for control in range(size + 1):
            table = [[treated, size - treated], [control, size - control]]
            expected = fisher_exact(table, alternative="less").pvalue < 0.05
            assert convinces("significant", treated, control, size) == expected


def test_pooled_proves_a_lesson_by_episodes(toy_run, provider, shared, served):
    usual = pupil(lambda advised, _: not advised)
    provider.answer = lambda r: completion(None) if len(provider.requests) == 9 else usual(r)
    summary = toy_run(70, arm="pooled", **shared)
    assert [(fate.text, fate.action) for fate in summary.lessons] == [(ADVICE, "act")]
    episodes = served.episodes()
    assert Counter(each.status for each in episodes) == {"reported": 69, "discarded": 1}
    assert sum(each.value == 1 for each in episodes) == summary.crashes
    (kind,), lesson = served.failures(metric="crash"), served.lesson(ADVICE)
    assert (kind.episodes, kind.lessons) == (summary.crashes, [lesson.id])
    assert (lesson.family, lesson.prevents) == ("crash-distiller", kind.id)


def test_colonies_pool_as_agents_and_a_repeated_simulation_adds_nothing(tmp_path, shared, served):
    for name, seed in (("a", 1), ("b", 2), ("again", 1)):
        settings = {"task": PROOFREADER, "generations": 25, "seed": seed, "report": False}
        assert run_colony(tmp_path / name, **settings, **shared).warnings == []
    assert list(Counter(each.agent for each in served.episodes()).values()) == [25, 25]
    assert max(each.evidence.agents for each in served.decisions(model="simulated")) == 2


def test_two_real_runs_with_one_seed_are_two_agents(tmp_path, provider, shared, served):
    for name in "ab":
        settings = {"task": "tests.colony.toys:Toy", "generations": 2, "report": False}
        run_colony(tmp_path / name, **settings, **provider.settings, **shared)
    assert list(Counter(each.agent for each in served.episodes()).values()) == [2, 2]


@pytest.mark.parametrize("arm", ["pooled", "science", "naive"])
def test_without_the_memory_a_run_goes_on_and_says_so(
    toy_run, provider, out, caplog, arm, monkeypatch
):
    monkeypatch.setattr("lessonledger.remote._FIRST_PAUSE", 0)
    usual = pupil(lambda *_: True)
    provider.answer = lambda r: usual(r) if "messages" in r else (503, b"")
    summary = toy_run(8, arm=arm, memory=provider.url.removesuffix("/v1"))
    assert (summary.ended, summary.children, summary.lessons) == ("finished", 8, [])
    assert "without lessons" in summary.warnings[0]
    assert caplog.text.count("without lessons") == 1


def test_an_outcome_waits_for_the_memory_to_come_back(
    toy_run, provider, shared, served, monkeypatch
):
    send = Remote.send

    def send_unless_away(self, project, call):
        if 3 <= len(provider.requests) < 6:
            raise UnavailableError("down")
        return send(self, project, call)

    monkeypatch.setattr(Remote, "send", send_unless_away)
    monkeypatch.setattr(link, "PAUSE", 0)
    assert toy_run(8, arm="pooled", **shared).children == 8
    assert [each.status for each in served.episodes()] == ["reported"] * 5


def test_a_lesson_that_does_not_stop_its_crash_is_revised(toy_run, provider, shared, served):
    def answer(request):
        question = request["messages"][-1]["content"]
        if not question.startswith("An AI agent"):
            return usual(request)
        tried = re.search(r'"(les_\d+)", "lesson": "Write in capitals.", "verdict"', question)
        return completion(f"REVISE {tried[1]}: {ADVICE}" if tried else "Write in capitals.")

    usual, provider.answer = pupil(lambda advised, _: not advised), answer
    toy_run(30, arm="pooled", **shared)
    assert served.lesson(ADVICE).parent == served.lesson("Write in capitals.").id


def test_a_reflection_with_no_reply_is_tried_again(toy_run, provider):
    usual = pupil(lambda *_: True)
    provider.answer = lambda r: completion(None) if len(provider.requests) == 6 else usual(r)
    assert [fate.text for fate in toy_run(6, arm="pooled").lessons] == [ADVICE]


@pytest.mark.parametrize(
    "reply",
    [
        ADVICE,
        f'"{ADVICE}"',
        f"**Lesson:** {ADVICE}",
        f"Here is my advice:\n- {ADVICE}\n\nIt follows from the error.",
    ],
)
def test_the_distiller_accepts_plain_prose(reply):
    assert advice_in(reply) == ADVICE
