"""The files in `evals` were written by the tools themselves, on their mock models.

They are from Inspect 0.3.299, promptfoo 0.126 and lm-evaluation-harness 0.4.13, less transcripts
and tracebacks. The figures that these tests expect are those that each tool printed.
"""

import json
import random
import shutil
from pathlib import Path

import pytest

from lessonledger import Memory
from memory_service.transfer.reading import Choices, ReadError
from tests.shared_data import DATA, needs_data

EVALS = Path(__file__).with_name("evals")
WITH, WITHOUT = EVALS / "inspect_with.eval", EVALS / "inspect_without.eval"
PROMPTFOO = EVALS / "promptfoo.json"


@pytest.fixture
def bring(cli):
    return lambda *words, status=0: cli("import", *words, "--lesson", "Be brief.", status=status)


def decision(model):
    with Memory.open("memory.db") as memory:
        return memory.should_act("Be brief.", model=model)


@pytest.mark.parametrize("control", ["inspect_without.eval", "inspect_without.json"])
def test_two_inspect_logs_give_its_accuracies_with_the_task_as_the_unit(bring, control):
    told = bring(WITH, "--control", EVALS / control)
    assert "Read as: Inspect results" in told
    assert "6 tasks was 66.7% (8 of 12 runs) with the lesson, and 33.3% (4 of 12 runs)" in told
    assert "The score read is 'match'. For 'includes'" in told
    found = decision("mockllm/model")
    assert (found.evidence.treated, found.effect.estimate) == (6, pytest.approx(1 / 3, abs=1e-5))
    assert "1 already there" in bring(WITH, "--control", WITHOUT)


def test_an_errored_sample_fails_unless_it_is_left_out_as_inspect_does(bring):
    crashed = (WITH, "--control", EVALS / "inspect_crashed.eval", "--dry-run")
    told = bring(*crashed)
    assert "0 with the lesson and 1 without, such as inspect_crashed.eval, sample 2, ep" in told
    assert "of 12 runs) without" in told
    assert "33.3% (3 of 11 runs) without" in bring(*crashed, "--errors", "skip")


def edited_log(**changes):
    log = json.loads((EVALS / "inspect_without.json").read_text())
    log["eval"] |= changes.pop("eval", {})
    Path("edited.json").write_text(json.dumps(log | changes, sort_keys=True))
    return "edited.json"


def test_the_main_scorer_is_the_one_that_the_task_lists_first(bring):
    assert "The score read is 'match'" in bring(WITH, "--control", edited_log())


@pytest.mark.parametrize(
    ("changes", "refusal"),
    [
        ({"eval": {"model": "other"}}, "model 'mockllm/model', but the control runs are of model"),
        ({"eval": {"task": "other"}}, "benchmark 'quiz', but the control runs are of benchmark"),
        ({"status": "cancelled"}, "edited.json: This is an Inspect log that was never finished"),
        ({"samples": None}, "holds no samples"),
        ({"samples": [{"epoch": 1}]}, "seems to be an Inspect log, but not of a known form"),
    ],
)
def test_a_control_that_is_no_fair_one_is_refused(bring, changes, refusal):
    assert refusal in bring(WITH, "--control", edited_log(**changes), "--model", "m", status=1)


def test_one_run_alone_is_told_what_it_lacks(bring, cli):
    assert "one run of lm-evaluation" in cli("import", EVALS / "lm_eval_with", status=1)
    assert "one run of Inspect" in bring(WITH, status=1)
    assert "there is no file 'base.eval'" in bring(WITH, "--control", "base.eval", status=1)
    assert "both arms are the same" in bring(WITH, "--control", WITH, status=1)
    Path("cut.eval").write_bytes(WITH.read_bytes()[:3000])
    assert "is not a whole one" in bring("cut.eval", "--control", WITHOUT, status=1)


def test_a_folder_that_holds_both_arms_is_not_averaged(bring):
    Path("logs").mkdir()
    for log in (WITH, WITHOUT):
        shutil.copy(log, "logs")
    assert "are both runs of 'quiz'" in bring("logs", "--control", WITHOUT, status=1)


def test_only_the_flag_renames_a_logs_model(bring, monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_MODEL", "usual")
    assert "quiz, mockllm/model:" in bring(WITH, "--control", WITHOUT)
    assert "quiz, mine:" in bring(WITH, "--control", WITHOUT, "--model", "mine")


@pytest.mark.parametrize("lines", [False, True])
def test_promptfoo_gives_its_passes_and_errors_and_its_repeats_are_one_task(bring, lines):
    results = json.loads(PROMPTFOO.read_text())["results"]["results"]
    Path("out.jsonl").write_text("\n".join(map(json.dumps, results)))
    file = "out.jsonl" if lines else PROMPTFOO
    assert "these variants: 'plain', 'hinted'" in bring(file, status=1)
    told = bring(file, "--treated", "hinted", "--control", "plain")
    assert "5 tasks was 80.0% (8 of 10 runs) with the lesson, and 40.0% (4 of 10 runs)" in told
    assert "0 with the lesson and 2 without" in told
    assert "50.0% (10 runs) without" in bring(file, "--treated", "hint", "--column", "score=score")


@pytest.mark.parametrize("path", ["", "dummy/results_*", "dummy/samples_quiz_2*"])
def test_lm_eval_gives_its_accuracies_from_any_of_its_files(bring, path):
    treated, control = (next(EVALS.glob(f"lm_eval_{arm}/{path}")) for arm in ("with", "without"))
    told = bring(treated, "--control", control)
    assert "quiz, dummy: success on 8 tasks was 50.0% (4 of 8 runs) with the lesson, and 25" in told
    assert ("quiz_gen, dummy: success on 8 tasks was 25.0%" in told) != ("samples" in path)


def test_lm_eval_with_no_samples_gives_its_totals_and_they_count_once(bring):
    totals = [shutil.copy(file, ".") for file in sorted(EVALS.glob("lm_eval_*/dummy/results_*"))]
    assert "cannot be paired" in bring(totals[0], "--control", totals[1])
    found = decision("dummy")
    assert (found.evidence.treated, found.effect.estimate) == (16, pytest.approx(2 / 16))
    assert "Only one" in bring(totals[0], "--control", EVALS / "lm_eval_without", status=1)
    bring(EVALS / "lm_eval_with", "--control", EVALS / "lm_eval_without")
    assert decision("dummy").evidence.treated == 16


def test_a_filter_of_lm_eval_is_a_way_of_scoring_and_not_a_repeat(bring):
    treated, control = sorted(EVALS.glob("lm_eval_*/dummy/samples_quiz_gen*"))
    flags = (treated, "--control", control, "--column")
    assert "50.0% (4 of 8 runs)" in bring(*flags, "score=exact_match,flexible")
    assert "only 'exact_match,strict', 'exact_m" in bring(*flags, "score=f1", status=1)


def test_a_metric_that_is_better_when_lower_is_not_read_as_success(bring):
    for arm in ("with", "without"):
        shutil.copytree(EVALS / f"lm_eval_{arm}", arm)
        (file,) = Path(arm).glob("*/results_*")
        file.write_text(file.read_text().replace('"acc": true', '"acc": false'))
    assert "quiz, dummy: acc on 8 tasks" in bring("with", "--control", "without")
    with Memory.open("memory.db") as memory:
        assert {each.name: each.goal for each in memory.metrics()}["acc"] == "decrease"


def harbor_job(name, *trials, skills=()):
    Path(name).mkdir(exist_ok=True)
    Path(name, "result.json").write_text(json.dumps({"n_total_trials": len(trials), "stats": {}}))
    for number, (task, reward, more) in enumerate(trials):
        trial = {
            "task_name": task,
            "trial_name": f"{task}__{len(skills)}{number}",
            "source": "bench",
            "config": {"agent": {"skills": list(skills)}},
            "agent_info": {"name": "coder", "model_info": {"name": "m"}},
            "verifier_result": None if reward is None else {"rewards": {"reward": reward}},
        }
        Path(name, trial["trial_name"]).mkdir()
        Path(name, trial["trial_name"], "result.json").write_text(json.dumps(trial | more))


def test_harbor_jobs_give_their_means_and_name_their_exceptions(bring):
    raised = {"exception_info": {"exception_type": "AgentTimeoutError"}}
    treated = [("a", 1, {}), ("a", 0, raised), ("b", 1, raised), ("c", 1, {})]
    control = [("a", 0, {}), ("b", None, raised), ("c", 1, raised | {"reward_valid": False})]
    harbor_job("with", *treated, skills=["skills/brief"])
    harbor_job("without", *control)
    told = bring("with", "--control", "without/result.json")
    assert "3 tasks was 83.3% (3 of 4 runs) with the lesson, and 0.0% (0 of 3 runs)" in told
    assert "no score: 1 with the lesson and 2 without" in told
    assert "1 of the trials raised an exception and keep the reward" in told
    harbor_job("with", *control)
    assert "variants: 'none', 'brief'" in bring("with", status=1)
    assert "1 already there" in bring("with", "--treated", "brief")


@needs_data
@pytest.mark.parametrize(
    ("name", "refusal"),
    [
        ("inspect.eval", "one run of Inspect"),
        ("inspect.json", "one run of Inspect"),
        ("lm_eval_samples.jsonl", "one run of lm-evaluation-harness"),
        ("lm_eval_results.json", "one run of lm-evaluation-harness"),
        ("harbor_result_trimmed.json", "one run of Harbor"),
        ("promptfoo_v3_trimmed.json", "'Translate this to conversational"),
    ],
)
def test_published_files_of_older_versions_are_known(bring, name, refusal):
    assert refusal in bring(DATA / "results" / name, status=1)


@needs_data
def test_an_older_inspect_archive_gives_the_accuracy_in_its_header(bring):
    log = shutil.copy(DATA / "results/inspect.eval", "copy.eval")
    assert "80.0% (8 of 10 runs)" in bring(DATA / "results/inspect.eval", "--control", log)


def places_in(value):
    """Each dict or list inside a JSON value, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


@pytest.mark.parametrize(
    "file", ["inspect_without.json", "promptfoo.json", "lm_eval_with/*/results_*"]
)
def test_a_damaged_log_is_read_or_refused_but_never_crashes(read, file, tmp_path):
    chance, path = random.Random(0), next(EVALS.glob(file))
    choices = Choices(control="plain" if "promptfoo" in file else shutil.copy(path, tmp_path))
    outcomes = set()
    for _ in range(60):
        log = json.loads(path.read_text())
        for holder, key in chance.sample(list(places_in(log)), 8):
            holder[key] = chance.choice(
                [None, "", "x", -1, 0, 10**400, 1e300, [], [[]], {}, {"a": 1}]
            )
        try:
            outcomes.add(read(json.dumps(log), "trials.json", choices).kind)
        except ReadError:
            outcomes.add("refused")
    assert outcomes == {"trials", "refused"}
