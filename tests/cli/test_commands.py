"""The commands, as a new user runs them."""

import json
import socket
import subprocess
import sys

from memory_service.cli import story
from tests.shared_data import DATA, needs_data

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
    told = cli("demo")
    assert "SIMULATED" in told
    assert "0 of 14 agents" in told
    assert [line.split(":")[0].strip() for line in told.splitlines() if " points (" in line] == [
        "act",
        "inert",
        "avoid",
    ]
    assert cli("demo") == told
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


def test_asking_loads_no_server_migration_or_model(cli):
    cli("demo")
    command = [sys.executable, "-X", "importtime", "-m", "memory_service.cli", "ask", story.TRUTH]
    imports = subprocess.run(
        [*command, "--model", "m", "--db", "demo.db"], capture_output=True, text=True, check=True
    ).stderr
    loaded = {line.rpartition("|")[2].strip() for line in imports.splitlines()}
    assert "sqlalchemy" in loaded
    assert not loaded & {
        "alembic",
        "faiss",
        "httpx",
        "jinja2",
        "litestar",
        "matplotlib",
        "onnxruntime",
        "scipy.stats",
        "torch",
    }
