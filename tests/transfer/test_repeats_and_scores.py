"""Per-task results in every shape: long and wide, one file and two, passes and numbers."""

import gzip
import json
import random
from pathlib import Path

import pytest

from lessonledger import Memory
from memory_service.transfer.reading import Choices, ReadError, read_file
from tests.shared_data import DATA, needs_data
from tests.transfer.tables import COUNTS, MEANS, bodies, workbook

PAIRS = [(1, 0)] * 4 + [(0, 1), (1, 1), (1, 1), (0, 0)]
CELLS = {"treated_only": 4, "control_only": 1, "both": 2, "neither": 1}
RUNS = [(f"t{n}", epoch, *pair) for epoch in range(10) for n, pair in enumerate(PAIRS)]
LONG = "task,variant,score\n" + "".join(
    f"t{n},with,{t}\nt{n},without,{c}\n" for n, (t, c) in enumerate(PAIRS)
)


def table(header, rows):
    return "\n".join([header, *(",".join(map(str, row)) for row in rows)]) + "\n"


def decision(metric=None):
    with Memory.open("memory.db") as memory:
        return memory.should_act("Be brief.", model="m", metric=metric)


def long_rows(runs):
    return [(*rest, arm, s) for *rest, t, c in runs for arm, s in (("with", t), ("without", c))]


REPEATED = {
    "epochs": table("task,epoch,treated,control", RUNS),
    "seeds": table("Question ID,Seed,treated,control", RUNS),
    "no column for the repeat": table("task,treated,control", [(t, *p) for t, _, *p in RUNS]),
    "a name of its own": table("riddle,epoch,treated,control", RUNS),
    "slips": table("task,epoch,treated,control", RUNS).replace("t3,4", "Ｔ3.,4"),
    "an id for each run": table(
        "task,epoch,treated,control,test_id", [(*run, n) for n, run in enumerate(RUNS)]
    ),
    "long": table("task,epoch,variant,passed", long_rows(RUNS)),
}


@pytest.mark.parametrize("shape", REPEATED)
def test_repeats_of_a_task_are_one_unit(read, shape):
    assert bodies(read(REPEATED[shape]))[0]["paired"] == CELLS


def test_eight_tasks_prove_nothing_however_often_they_run(run_import, place):
    flags, memory = place
    told = run_import(REPEATED["epochs"].replace("t0,0,1", "t0,0,0"), *flags)
    assert "8 tasks was 73.8% (59 of 80 runs) with the lesson, and 37.5% (30 of 80 runs)" in told
    found = memory.should_act("Be brief.")
    assert (found.action, found.evidence.treated) == ("trial", 8)
    assert found.effect.estimate == pytest.approx(29 / 80)
    (group,) = memory.report(found.lesson).groups
    assert (group.treated, group.treated_mean) == (8, pytest.approx(59 / 80))


def test_nor_do_they_when_each_epoch_comes_in_a_file_of_its_own(run_import):
    for epoch in range(10):
        told = run_import(table("task,epoch,treated,control", RUNS[8 * epoch : 8 * epoch + 8]))
    assert "so this is a rerun" in told
    assert (decision().action, decision().evidence.treated) == ("trial", 8)
    with Memory.open("memory.db") as memory:
        assert sum(event["kind"] == "trial" for event in memory.events()) == 10


def test_a_rerun_in_which_the_lesson_broke_withdraws_its_proof(run_import):
    run_import(table("task,treated,control", [(n, 1, int(n > 30)) for n in range(100)]))
    assert decision().action == "act"
    run_import(table("task,treated,control", [(n, int(n > 60), 1) for n in range(100)]))
    assert decision().action != "act"


def test_other_tasks_with_the_same_names_count_under_a_dataset(run_import):
    run_import(LONG)
    run_import(LONG.replace(",1", ",0"), "--dataset", "second")
    assert decision().evidence.treated == 16


def test_a_full_run_replaces_its_pilot(run_import):
    run_import(LONG)
    full = [(f"t{n}", 0, 1) for n in range(16)]
    assert "grown to 16 tasks from the 8" in run_import(table("task,treated,control", full))
    assert (decision().evidence.treated, decision().effect.estimate) == (16, -1)


@pytest.mark.parametrize("name", ["once", "repeats"])
def test_what_release_0_1_imported_counts_once_and_by_its_tasks(run_import, name):
    """The requests are those that its `read_file` made of the two files."""
    text = table("task,epoch,treated,control", RUNS[: 8 if name == "once" else 80])
    released = json.loads(Path(__file__).with_name("imports_of_0_1.json").read_text())
    with Memory.open("memory.db") as memory:
        memory.import_items(**released[name])
    assert decision().action == ("trial" if name == "once" else "act")
    assert ("1 already there" if name == "once" else "has 8 tasks where") in run_import(text)
    assert "1 already there" in run_import(text)
    assert (decision().action, decision().evidence.treated) == ("trial", 8)


@pytest.mark.parametrize(
    ("header", "rows", "columns", "tasks"),
    [
        ("riddle", [["a"], ["a"], ["b"]], [("task", "riddle")], 2),
        ("riddle", [["a"], ["a"], ["b"]], [("task", "")], 3),
        ("task,id", [["a", 1], ["a", 2], ["b", 1]], [("task", "task"), ("task", "id")], 3),
    ],
)
def test_rows_that_may_or_may_not_be_repeats_are_asked_about(read, header, rows, columns, tasks):
    text = table(f"{header},treated,control", [[*row, 1, 0] for row in rows])
    with pytest.raises(ReadError, match="may be repeats of one task"):
        read(text)
    assert read(text, choices=Choices(columns=columns)).items[0].paired.tasks == tasks


def test_counts_of_each_tasks_repeats_are_not_taken_for_trials(read):
    text = table(f"task,{COUNTS}", [(n, 10 * t, 10, 10 * c, 10) for n, (t, c) in enumerate(PAIRS)])
    with pytest.raises(ReadError, match="run up to 10 times in each arm"):
        read(text)
    assert len(read(text, choices=Choices(columns=[("task", "")])).items) == 8


def test_ids_that_start_again_in_each_subset_are_other_tasks(read):
    text = table("subset,id,treated,control", [(s, n, 1, 0) for s in "ab" for n in range(3)])
    assert read(text).items[0].paired.tasks == 6


RECORDS = [
    dict(zip(("id", "arm", "ok"), line.split(","), strict=True)) for line in LONG.split()[1:]
]
SAME_AS_LONG = {
    "grades": (LONG.replace(",1", ",C").replace(",0", ",I"), "trials.csv", {}),
    "percent": (LONG.replace(",1", ",100%"), "trials.txt", {}),
    "averages": (f"Our runs\n{LONG}Mean,with,0.75\nMean,without,0.375\nBy Ann\n", "trials.csv", {}),
    "one named": (
        LONG.replace("without", "A").replace("with", "B"),
        "trials.csv",
        {"control": "a"},
    ),
    "a third": (f"{LONG}t0,other,1", "trials.csv", {"treated": "with", "control": "without"}),
    "a flag": (
        LONG.replace("variant", "treatment").replace("without", "0").replace("with", "1"),
        "trials.csv",
        {},
    ),
    "workbook": (workbook(Runs=[row.split(",") for row in LONG.split()]), "trials.xlsx", {}),
    "wrapped": (json.dumps({"results": RECORDS}), "trials.json", {"columns": [("score", "OK")]}),
}


@pytest.mark.parametrize("shape", SAME_AS_LONG)
def test_long_tables_of_every_kind_pair_up(read, shape):
    text, name, choices = SAME_AS_LONG[shape]
    assert bodies(read(text, name, choices=Choices(**choices)))[0]["paired"] == CELLS


def test_one_result_counts_once_whether_long_wide_or_in_two_files(run_import):
    run_import(LONG)
    wide = table("task,treated,control", [(f"t{n}", *pair) for n, pair in enumerate(PAIRS)])
    assert "1 already there" in run_import(wide)
    control = [(f"t{n}", c) for n, (_, c) in enumerate(PAIRS)]
    Path("without.csv").write_text(table("task,passed", [*control[::-1], ("extra", 1)]))
    treated = table("task,score", [(f"t{n}", t) for n, (t, _) in enumerate(PAIRS)])
    told = run_import(treated, "--control", "without.csv")
    assert "1 already there" in told
    assert "only without the lesson were left out, 1 of 9: 'extra'" in told


def test_the_order_of_runs_never_matters(read):
    chance = random.Random(3)
    runs = long_rows([(f"t{n % 7}", chance.random(), chance.randint(0, 1)) for n in range(30)])
    shuffled = [table("task,variant,score", chance.sample(runs, len(runs))) for _ in range(5)]
    assert len({read(text).items[0].key for text in shuffled}) == 1


def test_each_model_is_paired_with_itself(read):
    rows = [(model, *row) for model in "ab" for row in long_rows([("t", 1, 0), ("u", 1, 1)])]
    reading = read(table("model,task,variant,score", [*rows, ("c", "t", "with", 1)]))
    assert [(item.model, item.paired.tasks) for item in reading.items] == [("a", 2), ("b", 2)]
    assert "the other arm has no run of model 'c'" in reading.warnings[0]


def test_another_difference_between_the_arms_is_pointed_out(read):
    text = (
        LONG.replace("variant", "heat,variant")
        .replace(",witho", ",0,Witho")
        .replace(",wi", ",1,wi")
    )
    assert "also differ in heat (1, 0)" in read(text).warnings[0]


def test_scores_from_0_to_1_are_shares_of_a_pass(read):
    (body,) = bodies(read("task;treated;control\na;0,75;0,5\nb;0,25;1\nAverage;0,5;0,75"))
    assert body["paired"] == {
        "treated_only": 0.25,
        "control_only": 0.75,
        "both": 0.75,
        "neither": 0.25,
    }


def test_numbers_are_paired_under_a_metric_of_their_own(run_import):
    chance = random.Random(1)
    seconds = [chance.uniform(20, 80) for _ in range(100)]
    runs = long_rows([(f"t{n}", 1, each - 5, each) for n, each in enumerate(seconds)])
    text = table("task,passed,variant,seconds", runs)
    refusal = run_import(text, "--column", "score=seconds", status=1)
    assert "is not from 0 to 1, as success is" in refusal
    run_import(text, "--metric", "seconds", "--goal", "decrease")
    found = decision("seconds")
    assert (found.action, found.effect.estimate) == ("act", pytest.approx(-5))


def test_a_run_that_broke_counts_as_the_worst_score(read):
    text = "task,variant,score,error\na,with,,boom\na,without,7,\nb,with,3,\nb,without,5,"
    reading = read(text, metric="seconds", goal="decrease")
    assert reading.items[0].treated.mean == 5
    assert "1 with the lesson and 0 without, such as row 2 ('boom')" in reading.warnings[0]
    with pytest.raises(ReadError, match="pass --goal"):
        read(text, metric="seconds")


def test_an_outage_in_one_arm_proves_nothing_unasked(read):
    text = table("task,treated,control", [(n, 1, "error" if n < 20 else 1) for n in range(30)])
    with pytest.raises(ReadError, match=r"0 with the lesson and 20 without.* uneven enough"):
        read(text)
    assert read(text, choices=Choices(errors="fail")).items[0].paired.treated_only == 20
    skipped = read(text, choices=Choices(errors="skip"))
    assert (skipped.items[0].paired.tasks, "left out" in skipped.warnings[0]) == (10, True)


@pytest.mark.parametrize(
    ("text", "choices", "message"),
    [
        (LONG.replace("without", "b"), {}, "holds these variants: 'with', 'b'"),
        (LONG, {"treated": "best"}, "--treated: 'best' does not name one.*'with', 'without'"),
        (LONG, {"treated": "with", "control": "WITH"}, "Name the one that had"),
        (f"{LONG}t9,with,\nt9,without,1", {}, "row 18, column score: the cell is empty"),
        (f"{LONG}t9,with,good", {}, "'good' is neither a pass, a fail nor a number"),
        (f"{LONG},with,1", {}, "row 18, column task: the cell is empty"),
        (f"{LONG}t9,,1", {}, "row 18, column variant: the cell is empty"),
        ("task,variant,score\na,with,1\nb,without,1", {}, "No task was run in both arms"),
        ("variant,score\nwith,1\nwithout,1", {}, "No column names the task"),
        ("task,score\na,1", {}, "This is one run"),
        (f"{COUNTS}\n1,2,1,2", {"treated": "a"}, "has both arms in each"),
        (LONG, {"columns": [("score", "points")]}, "no column 'points', only 'task', 'variant'"),
        (LONG, {"columns": [("points", "score")]}, "'points' is not one of ours"),
    ],
)
def test_what_cannot_be_paired_is_refused_with_its_cause(read, text, choices, message):
    with pytest.raises(ReadError, match=message):
        read(text, choices=Choices(**choices))


AS_COUNTS, AS_MEANS = f"{COUNTS}\n14,20,9,30", f"{MEANS}\n5,1,20,4,2,30"
REVMAN_WEB = ",".join(
    f"{arm} {name}" for arm in ("Experimental", "Control") for name in ("mean", "SD", "cases", "N")
)


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        ("event.e,n.e,event.c,n.c\n14,20,9,30", AS_COUNTS),
        ("n.e,mean.e,sd.e,n.c,mean.c,sd.c\n20,5,1,30,4,2", AS_MEANS),
        ("ai,n1i,ci,n2i\n14,20,9,30", AS_COUNTS),
        ("ai,bi,ci,di\n14,6,9,21", AS_COUNTS),
        ("tpos,tneg,cpos,cneg\n14,6,9,21", AS_COUNTS),
        ("m1i,sd1i,n1i,m2i,sd2i,n2i\n5,1,20,4,2,30", AS_MEANS),
        ("Events 1,Total 1,Events 2,Total 2\n14,20,9,30", AS_COUNTS),
        (f"{REVMAN_WEB}\n,,14,20,,,9,30", AS_COUNTS),
        (f"{REVMAN_WEB}\n0,0,14,20,0,0,9,30", AS_COUNTS),
        (f"{REVMAN_WEB}\n5,1,0,20,4,2,0,30", AS_MEANS),
        ("Control,,Experimental,\nEvents,Total,Events,Total\n9,30,14,20", AS_COUNTS),
    ],
)
def test_the_columns_of_meta_metafor_and_revman_are_known(read, theirs, ours):
    assert bodies(read(theirs)) == bodies(read(ours))


def test_their_names_are_only_conditions_beside_ours(read):
    (body,) = bodies(read(f"ci,se,task,score,{COUNTS}\n95,2,t,7,14,20,9,30"))
    assert body["conditions"] == {"ci": 95, "se": 2, "task": "t", "score": 7}


def test_any_other_column_is_named_by_the_user(run_import):
    text = "New,Old,LLM\n1,0,mine\n1,1,mine"
    assert "seems to be a table of 'New', 'Old', 'LLM'" in run_import(text, status=1)
    flags = [f"--column={pair}" for pair in ("treated=new", "control=Old", "model=LLM")]
    assert "mine: success on 2 tasks was 100.0%" in run_import(text, *flags)
    assert "OURS=THEIRS" in run_import(text, "--column", "new", status=2)


@needs_data
def test_a_published_workbook_with_the_names_of_meta_is_read():
    given = {"lesson": "L", "model": "people", "metric": "ideation"}
    trials = bodies(read_file(DATA / "results/harrer.SuicidePrevention.xlsx", given))
    assert (len(trials), trials[0]["control"]) == (9, {"mean": 15.54, "sd": 4.41, "total": 95})


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("results.csv.gz", gzip.compress(LONG.encode()), "a compressed file"),
        ("results.csv", workbook(Runs=[[1]]), "an Excel workbook"),
        ("results.parquet", b"PAR1\x15\x04", "a Parquet"),
        ("results.csv", LONG.encode("utf-16"), "UTF-16"),
        ("out.yaml", "results:\n  - success: true\n", "a configuration, or results"),
        ("out.csv", "q,[echo] a,Status,Score,Grader Reason\n1,1,PASS,1,", "promptfoo's table"),
        ("es.csv", "study,yi,vi\na,0.2,0.1", "effect sizes"),
        ("rm5.csv", f"Comparison Number,Outcome Number,{COUNTS}\n1,1,1,2,1,2", "RevMan's export"),
        ("chat.jsonl", '{"messages": []}\n{"messages": []}', "a chat transcript"),
        ("package.json", '{"name": "a", "main": "b"}', "JSON with the fields 'name', 'main'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_cannot_be_read_is_told_what_it_seems_to_be(read, name, content, kind):
    with pytest.raises(ReadError, match=f"seems to be {kind}"):
        read(content, name, lesson="L", model="m")
