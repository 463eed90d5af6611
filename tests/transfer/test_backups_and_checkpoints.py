import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from lessonledger import Memory


def write(location, *texts, project="default"):
    with Memory.open(location, project=project) as memory:
        memory.remember_all(texts)


def test_a_backup_taken_amid_writes_holds_all_that_was_acknowledged(cli):
    with Memory.open("memory.db") as memory:
        memory.remember_all(f"Early {number}" for number in range(50))
        done = threading.Event()

        def keep_writing():
            while not done.is_set():
                memory.remember("Late")

        writer = threading.Thread(target=keep_writing)
        writer.start()
        try:
            cli("backup", "copy.db")
        finally:
            done.set()
            writer.join()
    assert [path.name for path in Path().iterdir() if "memory" not in path.name] == ["copy.db"]
    cli("verify", "--db", "copy.db", "--save-checkpoint", "mark.json")
    assert "agrees with the checkpoint" in cli("verify", "--checkpoint", "mark.json")
    with closing(sqlite3.connect("copy.db")) as copy:
        assert copy.execute("SELECT count(*) FROM events").fetchone()[0] >= 50
        assert copy.execute("PRAGMA journal_mode").fetchone() == ("wal",)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["memory.db"], "never overwrites"),
        (["nowhere/copy.db"], "Cannot write nowhere"),
        (["copy.db", "--db", "absent.db"], "There is no database"),
    ],
)
def test_a_backup_that_cannot_be_made_says_why(cli, arguments, problem):
    write("memory.db", "A")
    assert problem in cli("backup", *arguments, status=1)


def test_postgresql_is_pointed_to_its_own_tool(cli, postgres):
    assert "pg_dump" in cli("backup", "copy.db", "--db", postgres.new_database(), status=1)


def test_a_log_may_grow_past_its_checkpoint(cli, place):
    flags, memory = place
    memory.remember("A")
    cli("verify", *flags, "--save-checkpoint", "mark.json")
    memory.remember("B")
    assert "agrees with the checkpoint" in cli("verify", *flags, "--checkpoint", "mark.json")


@pytest.mark.parametrize("flag", ["--checkpoint", "--save-checkpoint"])
def test_a_checkpoint_catches_what_the_chain_cannot(cli, flag):
    write("memory.db", "A")
    cli("backup", "older.db")
    write("memory.db", "B")
    write("forged.db", "A", "X", "Y")
    write("emptied.db", "A", project="other")
    cli("verify", "--save-checkpoint", "mark.json")
    saved = Path("mark.json").read_text()
    for store, problem in {
        "older": "rolled back",
        "forged": "rewritten",
        "emptied": "vanished",
    }.items():
        cli("verify", "--db", f"{store}.db")
        assert problem in cli("verify", "--db", f"{store}.db", flag, "mark.json", status=1)
    assert Path("mark.json").read_text() == saved


def test_saving_one_project_keeps_the_marks_of_the_others(cli):
    write("memory.db", "A")
    write("memory.db", "A", project="other")
    cli("verify", "--save-checkpoint", "mark.json")
    cli("verify", "--project", "other", "--save-checkpoint", "mark.json")
    assert cli("verify", "--checkpoint", "mark.json").count("agrees") == 2


def test_another_file_is_never_overwritten_by_a_checkpoint(cli):
    write("memory.db", "A")
    refusal = cli("verify", "--save-checkpoint", "memory.db", status=1)
    assert "not a lessonledger-checkpoint file" in refusal
    assert "1 event, whole" in cli("verify")


def test_restoring_a_backup_says_how_to_open_it(cli):
    cli("remember", "Kept.")
    cli("backup", "backup.db")
    assert "--db" in cli("restore", "backup.db", "--db", "new.db", status=1)
