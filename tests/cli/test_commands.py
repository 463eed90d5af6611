"""The commands, as a new user runs them."""

import json
import re
import shlex
import socket
import subprocess
import sys

import pytest

from lessonledger import Memory
from memory_service.cli import story
from tests.shared_data import DATA, REPOSITORY, needs_data

STEP_BY_STEP = "Reason step by step before giving the answer."


@needs_data
def test_import_then_ask(cli):
    cli("import", DATA / "prompts" / "bbh_cot.csv")
    assert "act: success rose 21.6 points" in cli(
        "ask", STEP_BY_STEP, "--model", "code-davinci-002"
    )
    other = cli("ask", STEP_BY_STEP, "--model", "gpt-4")
    assert "trial: No randomised evidence" in other
    assert "code-davinci-002: act" in other


def test_the_demo_tells_its_story_twice_over_and_leaves_a_database(cli):
    told = cli("demo", "--tasks", 40)
    assert "SIMULATED" in told
    assert "0 of 14 agents" in told
    trials, month = told.split("5. A simulated month")
    assert "all together" in month
    assert [line.split(":")[0].strip() for line in trials.splitlines() if " points (" in line] == [
        "act",
        "inert",
        "avoid",
    ]
    assert cli("demo", "--tasks", 40) == told
    answer = cli(
        "ask",
        story.SUPERSTITION,
        "--json",
        env={"LESSONLEDGER_DB": "demo.db", "LESSONLEDGER_MODEL": story.STRONG},
    )
    assert json.loads(answer)["evidence"]["agents"] == 14
    assert "rebuilt" in cli("rebuild", "--db", "demo.db")


def test_ask_over_http_prints_the_http_answer_and_no_escape_codes(cli, server, http, project):
    arm = {"count": 1, "total": 2}
    trial = {"text": "A.", "agent": "a", "model": "m", "metric": "x\x1b[2J", "goal": "increase"}
    http.post("/trials", json=trial | {"treated": arm, "control": arm})
    question = ("ask", "A.", "--model", "m", "--url", server.url, "--project", project)
    assert json.loads(cli(*question, "--json")) == http.get("/decision?text=A.&model=m").json()
    assert "x\\x1b[2J" in cli(*question)


def test_mistakes_get_a_line_and_leave_no_file(cli, tmp_path):
    assert "no database at typo.db" in cli("ask", "A.", "--model", "m", "--db", "typo.db", status=1)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "Cannot listen" in cli("serve", "--port", taken.getsockname()[1], status=1)
    assert list(tmp_path.iterdir()) == []


def test_lessons_are_kept_listed_and_corrected(cli, monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    assert cli("remember", "Be\x1b\nbrief.", "--any-task") == "Kept as les_1  Be\\x1b brief.\n"
    assert "Kept as les_2" in cli("remember", "Rush.", "--scope", "repo:x", "--tag", "t")
    assert "Already known as les_2" in cli("remember", "Rush.", "--scope", "repo:x")
    with Memory.open("memory.db", model="m") as memory:
        memory.record_trial("les_2", treated=(20, 100), control=(70, 100))
    assert re.fullmatch(
        r"les_1 .*\n  No evidence yet.\nles_2  Rush.\n  avoid: .* on m\. .*\n", cli("lessons")
    )
    assert "les_1" not in cli("lessons", "--model", "m", "--action", "avoid")
    assert json.loads(cli("lessons", "--limit", 1, "--json"))["next"] == "les_1"
    assert "--project one of: default." in cli("lessons", "--project", "typo")
    assert "`holdout`" in cli("gain", "--model", "m")

    undo = re.search(r"`lessonledger (.*)`", cli("pin", "les_1", "--reason", "Policy."))[1]
    assert "(pinned)" in cli("lessons")
    assert 'pin  agent="anonymous" lesson="les_1" reason="Policy."' in cli("log", "--limit", 1)
    redo = re.search(r"`lessonledger (.*)`", cli(*undo.split()))[1]
    assert "(pinned)" not in cli("lessons")
    cli(*redo.split())
    cli("archive", "les_2", "--by", "les_1")
    assert re.findall(r"\((pinned|archived)\)", cli("lessons")) == ["pinned", "archived"]
    cli("correct", "alias", "M2", "m", "--agent", "me")
    cli("correct", "retest", "--model", "m")
    alias, retest = json.loads(cli("log", "--limit", 2, "--json"))["items"]
    assert (alias["agent"], alias["model"], alias["into"], retest["model"]) == (
        "me",
        "m2",
        "m",
        "m",
    )
    assert "--after 2." in cli("log", "--lesson", "les_2", "--limit", 1)
    assert "not a lesson" in cli("pin", "Unheard of.", status=1)


def test_a_projects_only_model_needs_no_naming(cli):
    with Memory.open("memory.db", encoder="none") as memory:
        memory.remember("A.")
        assert "has tested no model yet" in cli("playbook", status=2)
        memory.record_trial("A.", treated=(70, 100), control=(20, 100), model="m")
        for command in (["playbook"], ["gain"], ["ask", "A."], ["lessons", "--action", "act"]):
            assert cli(*command) == cli(*command, "--model", "m")
        assert "one of: default" in cli("gain", "--project", "typo", status=2)
        memory.episode(model="other")
        assert "Give --model. The project 'default' has m, other." in cli("playbook", status=2)
        memory.alias("other", into="m")
        assert "- A." in cli("playbook")


def test_an_empty_playbook_points_to_the_lessons_that_are_only_believed(cli):
    with Memory.open("memory.db", model="m", encoder="none") as memory:
        memory.record_trial("Promising.", treated=(64, 100), control=(46, 100))
        memory.record_trial("Doubtful.", treated=(4, 10), control=(5, 10))
    said = cli("playbook")
    assert "Believed to help, but not proven yet: 1." in said
    assert "Promising." in cli(*re.search(r"`lessonledger (.*)`", said)[1].split())


def test_the_manuals_commands(cli, monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    manual = (REPOSITORY / "docs/guide/upkeep.md").read_text()
    for line in re.search(r"```sh\n(.*?)```", manual, re.DOTALL)[1].splitlines():
        cli(*shlex.split(line, comments=True)[1:])
    assert re.findall(r"Z  (\w+)", cli("log")) == ["lesson", "pin", "retract"]


def test_a_url_that_is_a_file_is_pointed_to_db(cli):
    assert "--db" in cli("lessons", "--url", "memory.db", status=1)


def loaded_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "memory_service.cli", *arguments]
    imports = subprocess.run(command, input="", capture_output=True, text=True, check=True).stderr
    return {line.rpartition("|")[2].strip() for line in imports.splitlines()}


def test_asking_loads_no_server_migration_or_model(cli):
    cli("demo", "--tasks", 0)
    loaded = loaded_by("ask", story.TRUTH, "--model", "m", "--db", "demo.db")
    assert "sqlalchemy" in loaded
    heavy = "alembic faiss httpx jinja2 litestar matplotlib onnxruntime scipy.stats torch"
    assert not loaded & set(heavy.split())


@pytest.mark.parametrize("words", ["--help", "ask A. --url {}", "run --url {} true"])
def test_help_and_commands_on_a_server_load_none_of_the_service(
    cli, server, project, words, monkeypatch
):
    monkeypatch.setenv("LESSONLEDGER_MODEL", "m")
    monkeypatch.setenv("LESSONLEDGER_PROJECT", project)
    loaded = loaded_by(*words.format(server.url).split())
    assert "click" in loaded
    assert not loaded & {"numpy", "sqlalchemy"}
