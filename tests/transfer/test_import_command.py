import json
import os
import random
import subprocess
import sys
from pathlib import Path

import pytest

from lessonledger import ConflictError, InvalidInputError, Memory
from memory_service.transfer.reading.tables.columns import PAIRED
from tests.shared_data import DATA, needs_data
from tests.transfer.tables import COUNTS

TABLE = f"map,{COUNTS}\nmaze,14,20,9,20\nmaze,14,20,9,20\nopen,11,20,10,20\n"
RULES = "# Style\n- Be brief.\n- Always retry after a 429.\n- be brief\n"


def evidence(memory):
    found = memory.should_act("Be brief.", model="m").evidence
    return found.trials, found.treated


def counted():
    with Memory.open("memory.db") as memory:
        return evidence(memory)


def tasks(numbers, flipped=()):
    rows = (f"t{n},{int(n % 3 > 0)},{int((n % 2 > 0) != (n in flipped))}\n" for n in numbers)
    return "task,treated,control\n" + "".join(rows)


@needs_data
def test_a_published_table_needs_no_flags(cli):
    assert "Imported 27 trials" in cli("import", DATA / "prompts/bbh_cot.csv")
    lesson = "Reason step by step before giving the answer."
    assert cli("ask", lesson, "--model", "code-davinci-002").startswith("act:")


def test_identical_rows_both_count_and_a_second_import_adds_nothing(run_import, place):
    flags, memory = place
    assert "Imported 3 trials" in run_import(TABLE, *flags)
    before = memory.verify()
    assert "0 trials into" in run_import(TABLE, *flags)
    assert memory.verify() == before
    grown = run_import(TABLE + "maze,14,20,9,20\n", *flags)
    assert "Imported 1 trial into" in grown
    assert "3 already there" in grown
    assert evidence(memory) == (4, 80)


@pytest.mark.parametrize(
    ("temperature", "flags"),
    [
        ("0.7", []),
        ("0.70", ["--goal", "increase", "--metric", "success"]),
        ("0.70", ["--model", "M", "--lesson", "Be  brief"]),
    ],
)
def test_another_spelling_of_the_same_import_adds_nothing(run_import, temperature, flags):
    run_import(f"temperature,{COUNTS}\n0.70,14,20,9,20")
    again = run_import(f"temperature,{COUNTS}\n{temperature},14,20,9,20", *flags)
    assert "1 already there" in again
    assert counted() == (1, 20)


def test_importing_again_with_the_other_goal_is_refused(run_import):
    run_import(TABLE)
    assert "row 2, column goal (or --goal)" in run_import(TABLE, "--goal", "decrease", status=1)


def test_a_refusal_past_ten_thousand_rows_names_its_row_and_undoes_all(
    run_import, database, memory, project
):
    rows = f"goal,{COUNTS}\n" + "increase,1,2,1,2\n" * 10_001 + "decrease,1,2,1,2\n"
    refusal = run_import(rows, "--db", database, "--project", project, status=1)
    assert "row 10003, column goal (or --goal): `goal` is decrease, but" in refusal
    assert memory.events() == []


def test_a_file_too_large_for_one_request_is_refused_whole(run_import, server, project):
    note = "\x01" * 10_000  # Each takes six bytes in JSON.
    rows = f"note,{COUNTS}\n" + f"{note},1,2,1,2\n" * 170
    flags = ["--url", server.url, "--project", project]
    assert "Import with --db" in run_import(rows, *flags, status=1)
    with Memory(server.url) as memory:
        assert project not in memory.projects()
    assert "Imported 170 trials" in run_import(rows)


def test_a_dry_run_checks_against_the_store_and_stores_nothing(run_import, place):
    flags, memory = place
    run_import(TABLE, *flags)
    before = memory.verify()
    told = run_import(TABLE + "cave,1,2,1,2", *flags, "--dry-run")
    assert "Would import 1 trial" in told
    assert "3 already there" in told
    told = run_import(RULES, *flags, "--dry-run", name="AGENTS.md")
    assert "line 2: 'Be brief.' is already les_1" in told
    refusal = run_import(TABLE, *flags, "--dry-run", "--metric", "crash", status=1)
    assert "row 2, column goal (or --goal): `goal` is needed" in refusal
    assert memory.verify() == before


def test_a_dry_run_makes_no_database(run_import):
    assert "Would import 3 trials" in run_import(TABLE, "--dry-run")
    assert [path.name for path in Path().iterdir()] == ["trials.csv"]


def test_a_trial_that_does_not_count_is_pointed_out(run_import):
    told = run_import(f"dataset,{COUNTS}\ngsm8k,1,2,1,2\ngsm8k,2,2,1,2")
    assert "row 3: does not count, as an earlier trial has its dataset, 'gsm8k'" in told


@pytest.mark.parametrize("first", [1, 5, 30])
def test_a_grown_run_replaces_the_shorter_one(run_import, place, first):
    flags, memory = place
    run_import(tasks(range(first)), *flags)
    told = run_import(tasks(reversed(range(40))), *flags)
    assert f"grown to 40 tasks from the {first} of event 3" in told
    assert evidence(memory) == (1, 40)


@pytest.mark.parametrize("column", ["task", "dataset,task", None])
def test_however_a_run_grows_it_counts_as_its_longest_file(run_import, column):
    chance = random.Random(5)
    rows = [f"{chance.randint(0, 1)},{chance.randint(0, 1)}" for _ in range(60)]
    if column:
        rows = [f"{'d,' * column.count(',')}t{n},{row}" for n, row in enumerate(rows)]
    for length in (2, 7, 25, 11, 60, 25, 40):
        shown = chance.sample(rows[:length], length) if column else rows[:length]
        run_import("\n".join([f"{column or ''},treated,control".lstrip(","), *shown]))
    run_import("\n".join([f"{column or ''},treated,control".lstrip(","), *rows]), "--project", "b")
    with Memory.open("memory.db", model="m") as memory:
        grown, whole = (memory.using(project=p).should_act("Be brief.") for p in ("default", "b"))
    assert grown.evidence.treated == 60
    assert (grown.evidence, grown.effect) == (whole.evidence, whole.effect)


def test_many_runs_grow_at_once_and_rebuild_to_the_same_answer(run_import, cli):
    def suite(size):
        header, *rows = tasks(range(size)).splitlines()
        return "\n".join([f"dataset,{header}", *(f"d{n % 30},{row}" for n, row in enumerate(rows))])

    run_import(suite(60))
    assert "... and 10 more" in run_import(suite(150))
    assert counted() == (30, 150)
    answer = cli("ask", "Be brief.", "--model", "m", "--json")
    cli("rebuild")
    assert cli("ask", "Be brief.", "--model", "m", "--json") == answer


def test_retractions_in_a_row_restore_to_the_same_decisions(cli):
    with Memory.open("first.db", model="m") as memory:
        kept, other = memory.remember("A", family="f"), memory.remember("B", family="f")
        trials = [
            memory.record_trial(lesson, treated=(wins, 50), control=(20, 50))
            for lesson in (kept, other)
            for wins in (10, 35, 45)
        ]
        merge = memory.merge(other, kept)
        undone = [memory.retract(event) for event in (trials[0], trials[3], merge, trials[4])]
        memory.retract(undone[1])
        decisions = memory.decisions()
    cli("restore", "-", input=cli("export", "--db", "first.db"))
    with Memory.open("memory.db", model="m") as memory:
        assert memory.decisions() == decisions


def test_shards_count_apart_until_one_file_holds_them_all(run_import):
    run_import(tasks(range(10)))
    run_import(tasks(range(10, 20)))
    assert counted() == (2, 20)
    run_import(tasks(range(25)))
    assert counted() == (1, 25)


@pytest.mark.parametrize("changed", [tasks(range(40), flipped=[3]), tasks(range(10, 40))])
def test_a_run_that_was_touched_up_counts_once_the_first_is_retracted(run_import, changed):
    run_import(tasks(range(30)))
    assert "If it is a correction, retract event 3" in run_import(changed)
    assert counted() == (1, 30)
    with Memory.open("memory.db") as memory:
        memory.retract(3)
    assert counted() == (1, changed.count("\n") - 1)


def test_the_same_tasks_with_other_results_are_a_rerun(run_import):
    run_import(tasks(range(30)))
    assert "is a rerun" in run_import(tasks(range(30), flipped=range(10)))
    assert counted() == (1, 30)


def test_a_run_that_shares_only_a_few_tasks_is_another(run_import):
    run_import(tasks(range(30)))
    assert "shares 2 tasks with event 3" in run_import(tasks(range(28, 58)))
    assert counted() == (2, 60)


def with_column(text, name, value=lambda n: "x"):
    header, *rows = text.splitlines()
    return "\n".join([f"{name},{header}", *(f"{value(n)},{row}" for n, row in enumerate(rows))])


@pytest.mark.parametrize("column", ["seconds", "dataset", "agent"])
@pytest.mark.parametrize(("text", "expected"), [(tasks(range(30)), (1, 30)), (TABLE, (3, 60))])
def test_a_file_counts_once_with_a_column_more_or_less(run_import, text, expected, column):
    wider = with_column(text, column, str if column == "seconds" else lambda n: f"d{n % 3}")
    run_import(text)
    assert "Imported 0 trials" in run_import(wider)
    assert counted() == expected
    if column == "seconds":
        run_import(wider, "--project", "b")
        assert "Imported 0 trials" in run_import(text, "--project", "b")


@pytest.mark.parametrize(
    ("text", "grown", "expected"),
    [(tasks(range(30)), tasks(range(40)), (1, 40)), (TABLE, TABLE + "cave,1,2,1,2", (4, 62))],
)
def test_a_file_may_grow_and_gain_a_column_at_once(run_import, text, grown, expected):
    run_import(text)
    for _ in range(2):
        run_import(with_column(grown, "seconds", str))
        assert counted() == expected


def test_rows_that_agree_by_chance_with_another_table_all_count(run_import):
    run_import(TABLE)
    run_import(with_column(f"map,{COUNTS}\nmaze,14,20,9,20\nopen,5,20,10,20", "run"))
    assert counted() == (5, 100)


@pytest.mark.parametrize(("column", "expected"), [("suite", (2, 60)), ("run", (1, 30))])
def test_another_suite_has_other_tasks_but_another_run_has_not(run_import, column, expected):
    run_import(with_column(tasks(range(30)), column, lambda _: 1))
    run_import(with_column(tasks(range(30)), column, lambda _: 2))
    assert counted() == expected


def test_samples_of_one_task_may_be_reordered_as_a_run_grows(run_import):
    chance = random.Random(1)
    rows = [f"t{n % 12},{chance.randint(0, 1)},{chance.randint(0, 1)}" for n in range(120)]
    for length in (36, 60, 48, 120):
        run_import("\n".join(["task,treated,control", *chance.sample(rows[:length], length)]))
    assert counted() == (1, 12)


def test_nameless_rows_that_may_be_a_reordered_run_are_refused(run_import):
    rows = ["1,0", "1,1", "0,0", "0,1"] * 3
    run_import("\n".join(["treated,control", *rows]))
    refusal = run_import("\n".join(["treated,control", *sorted(rows * 2)]), status=1)
    assert "row 2 to row 25: these tasks seem to repeat results in event 3" in refusal
    run_import("\n".join(["treated,control", *rows, *sorted(rows * 2)]))
    assert counted() == (1, 36)


def test_a_run_is_never_replaced_in_another_agents_name(run_import):
    run_import(tasks(range(30)))
    assert "retract event 3 first" in run_import(tasks(range(40)), "--agent", "ann", status=1)


def test_an_error_carries_the_index_of_its_item(place):
    _, memory = place
    trial = {"text": "L", "paired": dict.fromkeys(PAIRED, 1)}
    memory.import_items(trials=[trial | {"key": "known"}])
    with pytest.raises(ConflictError) as caught:
        memory.import_items(trials=[trial | {"key": "known"}, trial, trial | {"goal": "decrease"}])
    assert caught.value.item == 2
    assert caught.value.detail == f"{caught.value.cause} - at `$.trials[2]`"


def test_rules_show_their_duplicates_and_size(run_import, place):
    flags, memory = place
    told = run_import(RULES, *flags, name="AGENTS.md")
    assert "line 4: 'be brief' repeats 'Be brief.' (line 2)" in told
    assert f"2 distinct lessons, {len(memory.playbook().prompt)} characters" in told
    again = json.loads(run_import(RULES, *flags, "--json", name="AGENTS.md"))
    assert (again["new"], again["known"], memory.verify().events) == (0, 3, 3)


def test_rules_show_their_contradictions_even_in_a_dry_run(run_import, monkeypatch):
    monkeypatch.delenv("LESSONLEDGER_ENCODER")
    rules = "- Always retry after a 429.\n- Never retry after a 429.\n"
    finding = "line 2: 'Never retry after a 429.' contradicts 'Always retry after a 429.' (line 1)"
    assert finding in run_import(rules, "--dry-run", name="AGENTS.md")
    assert finding in run_import(rules, name="AGENTS.md")


def test_trials_load_no_model(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    program = (
        "import sys; from memory_service.cli import main;"
        "main('import t.csv --lesson L --model m'.split(), standalone_mode=False);"
        "print({'onnxruntime', 'tokenizers', 'torch', 'faiss'} & set(sys.modules))"
    )
    settings = {k: v for k, v in os.environ.items() if k != "LESSONLEDGER_ENCODER"}
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=settings)
    assert printed.split()[-1] == b"set()"


def test_a_key_of_ones_own_still_guards_against_another_body(memory):
    trial = {"text": "L", "key": "k", "paired": dict.fromkeys(PAIRED, 1)}
    assert memory.import_items(trials=[trial]).new == 1
    assert memory.import_items(trials=[trial]).known == 1
    with pytest.raises(ConflictError, match=r"different request.*\$\.trials\[0\]"):
        memory.import_items(trials=[trial | {"note": "changed"}])
    with pytest.raises(InvalidInputError, match="`tasks` does not fit"):
        memory.import_items(trials=[trial], tasks={"k": "012"})
