import json
import os
import shlex
import signal
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import psutil
import pytest
from click.testing import CliRunner

from arena import BASELINES, Replay, play
from arena.cli import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("mine.js").write_text(BASELINES["charger"].source)
    Path("broken.js").write_text("function act(state) {\n  return state.arena.walls;\n}\n")


def arena(command, status=0):
    result = CliRunner().invoke(main, shlex.split(command), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_match_prints_json_and_saves_the_replay():
    result = json.loads(arena("match hunter charger --seed 7 --replay r.json --json").stdout)
    expected = play(BASELINES["hunter"], BASELINES["charger"], 7).to_json()
    assert Path("r.json").read_bytes() == expected
    assert result == json.loads(expected)["result"]


def test_match_shows_a_forfeit_and_its_cause():
    output = arena("match broken.js sentry").stdout
    assert "sentry wins by forfeit after 3 ticks" in output
    assert "'walls' of undefined" in output


def test_rules_and_tools():
    Path("tools").mkdir()
    Path("tools/idle.js").write_text("const idle = () => 'wait';")
    Path("user.js").write_text("const act = (state, lib) => lib.idle();", encoding="utf-8-sig")
    command = "match user.js sentry --lib tools --rule ticks=9 --rule wall-density=0.1 --json"
    assert json.loads(arena(command).stdout)["bots"][0]["tool_calls"] == {"idle": 9}


def test_the_steps_of_the_manual():
    Path("mybot.js").write_text(arena("baselines skirmisher").stdout)
    assert "6 matches without an error" in arena("check mybot.js --seeds 1").stdout
    arena("match mybot.js tactician --seed 7 --replay duel.json")
    assert arena("watch duel.json").stdout == "duel.html\n"
    assert "mybot v tactician" in Path("duel.html").read_text("utf-8")
    table = arena("tournament mybot.js --seeds 1 --workers 1").stdout.splitlines()
    assert {line.split()[0] for line in table[1:]} == {"mybot", *BASELINES}
    assert [line.split()[0] for line in arena("baselines").stdout.splitlines()] == list(BASELINES)


def test_check_shows_the_source_and_a_command_that_repeats_the_fault():
    output = arena("check broken.js", status=1).stdout
    assert "2 |   return state.arena.walls;" in output
    assert "'walls' of undefined" in arena(output.split(": arena ")[1]).stdout


def test_tournament_tells_files_of_one_name_apart_and_reports_faults():
    Path("old").mkdir()
    Path("broken.js").rename("old/mine.js")
    result = arena("tournament mine.js old/mine.js --seeds 2 --workers 1 --replays out --json")
    ratings = json.loads(result.stdout)["ratings"]
    assert [(each["name"], each["wins"]) for each in ratings] == [
        ("mine.js", 4),
        ("old/mine.js", 0),
    ]
    assert "old/mine.js faulted" in result.stderr
    assert sorted(Replay.load(path).seed for path in Path("out").iterdir()) == [0, 0, 1, 1]


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("match nobody hunter", 2, "neither a file nor a baseline"),
        ("match . hunter", 1, "directory"),
        ("match wide.js hunter", 1, "wide.js is not UTF-8"),
        ("match huge.js hunter", 1, "more than 200,000 characters"),
        ("match mine.js hunter --replay ./mine.js", 2, "destroy an input"),
        ("match mine.js hunter --replay nowhere/r.json", 1, "nowhere"),
        ("match mine.js hunter --rule speed=2", 2, "speed is not one of"),
        ("match mine.js hunter --rule hp=many", 2, "not a valid integer"),
        ("match mine.js hunter --rule hp=0", 1, "hp must be"),
        ("tournament --seeds 99999999", 2, "the limit is"),
        ("watch mine.js", 1, "mine.js: not a replay"),
    ],
)
def test_bad_input_gets_a_message(command, status, words):
    Path("wide.js").write_text("function act() {}", encoding="utf-16")
    Path("huge.js").write_text(" " * 300_000)
    assert words in arena(command, status).stderr
    assert Path("mine.js").read_text() == BASELINES["charger"].source


def test_watch_keeps_a_replay_that_is_named_like_its_page():
    arena("match sentry hunter --replay r.html")
    assert "destroy an input" in arena("watch r.html", status=2).stderr


def ready_workers(process):
    """A worker starts its second thread once it has set Ctrl-C aside."""
    return sum(each.num_threads() > 1 for each in psutil.Process(process.pid).children())


@pytest.mark.skipif(sys.platform == "win32", reason="needs process groups")
@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_a_tournament_can_be_stopped_and_leaves_no_workers(ending):
    command = [sys.executable, "-c", "from arena.cli import main; main()", "tournament"]
    command += ["--seeds", "2000", "--workers", "2"]
    # A shell's background jobs inherit an ignored SIGINT.
    heed_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    options = {"stderr": subprocess.PIPE, "start_new_session": True, "preexec_fn": heed_ctrl_c}
    with subprocess.Popen(command, **options) as process:
        try:
            while process.poll() is None and ready_workers(process) < 2:
                time.sleep(0.05)
            if ending == "kill":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGINT)
            # The pipe stays open for as long as any worker lives.
            _, errors = process.communicate(timeout=60)
            assert ending == "kill" or errors.strip() == b"Aborted!"
        finally:
            process.kill()
