"""`lessonledger audit`, with shell scripts for agents, in real repositories."""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
import pytest

from lessonledger import Memory
from lessonledger.audits import auditor
from tests.shared_data import REPOSITORY

RULES = """\
# Rules

- Write good code.
- Write <b>bad</b> code.

## Manners

- Never leak a key. <!-- keep -->

Be polite, even to \x1b[31mrobots.
"""
# Odd tasks need the good rule, and even ones fail with the bad.
AGENT = """\
case $LESSONLEDGER_TASK_ID in
    *[13579]) grep -q good AGENTS.md ;;
    *) ! grep -q bad AGENTS.md ;;
esac && echo done > result
echo "<i>worked on</i> $1"
"""
CHECK = ("--check", "test -f result")


def git(*arguments):
    who = ["-c", "user.name=t", "-c", "user.email=t@example.com"]
    return subprocess.run(["git", *who, *arguments], check=True, capture_output=True).stdout


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(text.encode())


def files():
    return {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}


@pytest.fixture
def outside(tmp_path, monkeypatch, cli):
    """A folder beside the repository that the test works in."""
    for name in ("scratch", "repository"):
        (tmp_path / name).mkdir()
    monkeypatch.chdir(tmp_path / "repository")
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "scratch"))
    monkeypatch.setattr(auditor, "sleep", lambda _: None)
    settings = {"DB": tmp_path / "memory.db", "MODEL": "m", "ENCODER": "none"}
    for name, value in settings.items():
        monkeypatch.setenv(f"LESSONLEDGER_{name}", str(value))
    for name, value in {"HOME": tmp_path, "OUT": tmp_path, "TMPDIR": tmp_path / "scratch"}.items():
        monkeypatch.setenv(name, str(value))
    write("AGENTS.md", RULES)
    write("agent.sh", AGENT)
    write("tasks.txt", "".join(f"Task {n}; $(false)\n" for n in range(1, 17)))
    git("init", "-q", "-b", "main")
    git("add", ".")
    git("commit", "-qm", "Start")
    return tmp_path


@pytest.fixture
def audit(cli, outside):
    def run(*options, script=None, path="AGENTS.md", budget=8, status=0):
        command = ["sh", "-c", script] if script else ["sh", "agent.sh", "{task}"]
        common = ["--tasks", "tasks.txt", "--budget", budget, "--folder", outside / "audits"]
        return cli("audit", path, *common, "--seed", 1, *options, "--", *command, status=status)

    return run


def result(outside):
    newest = max(outside.glob("audits/*/*/report.json"), key=lambda path: path.stat().st_mtime_ns)
    return json.loads(newest.read_text())


def test_from_a_file_to_its_reports_with_the_repository_untouched(audit, outside):
    before = files()
    pages = ("--html", outside / "page.html", "--markdown", outside / "page.md")
    printed = audit(*CHECK, "-j", 2, "-o", outside / "better.md", *pages, budget=160)

    assert files() == before
    assert not list((outside / "scratch").iterdir())
    assert (outside / "better.md").read_text() == RULES.replace("- Write <b>bad</b> code.\n", "")
    found = result(outside)
    assert [(rule["line"], rule["action"]) for rule in found["rules"][:2]] == [
        (3, "act"),
        (4, "avoid"),
    ]
    for rule, truth in zip(found["rules"], (0.5, -0.5), strict=False):
        assert rule["effect"]["low"] <= truth <= rule["effect"]["high"]
    assert re.search(r"runs  act +line 3: Write good code", printed)
    assert re.search(r"^ +4  avoid +−\d+.* - Write <b>bad</b> code.$", printed, re.MULTILINE)
    assert re.search(r"^ +8  keep ", printed, re.MULTILINE)
    assert "\x1b" not in printed
    page = (outside / "page.html").read_text()
    assert "&lt;i&gt;worked on&lt;/i&gt; Task 1; $(false)" in page
    assert "<b>" not in page
    assert set(re.findall(r'href="#(task-\w+)"', page)) <= set(re.findall(r'id="(task-\w+)"', page))
    assert "-- Write <b>bad</b> code." in (outside / "page.md").read_text()
    with Memory.open(outside / "memory.db", model="m") as memory:
        assert memory.should_act(found["rules"][1]["lesson"]).action == "avoid"


def test_each_run_starts_from_her_tree_whatever_the_last_one_did(audit, outside):
    write("AGENTS.md", RULES.replace("\n", "\r\n"))
    write(".gitignore", "node_modules\nbuild\n")
    for name in ("src/new.py", "node_modules/x/index.js", "build/old.o", "answers.txt"):
        write(name, "as it was")
    Path("CLAUDE.md").symlink_to(Path("AGENTS.md").absolute())
    before = files()
    script = """
        exec >> "$OUT/seen" 2>&1
        cmp CLAUDE.md AGENTS.md; grep -c "keep -->.$" AGENTS.md
        git status --short; git log --format=%s; git branch; git stash list; git remote
        cat src/new.py node_modules/x/index.js; ls . ..; echo ===
        grep -q good AGENTS.md; status=$?
        cp -p src/new.py stamp; printf 'AS IT WAS' > src/new.py; touch -r stamp src/new.py
        echo > CLAUDE.md; rm tasks.txt; mkdir tasks.txt locked ../stray
        touch locked/x; chmod 0 locked
        git checkout -qb other; git -c user.name=a -c user.email=a@b commit -qam More
        exit $status
    """
    audit("--link", "node_modules", "--hide", "answers.txt", script=script, budget=6)

    *seen, _ = (outside / "seen").read_text().split("===\n")
    assert len(seen) == 6
    (same,) = set(seen)
    assert same.startswith(
        "1\n?? .gitignore\n?? CLAUDE.md\n?? src/\nStart\n* main\nas it wasas it was"
    )
    assert not re.search("build|answers|stray", same)
    assert files() == before


def test_rows_with_their_own_check_and_ref_and_a_folder_outside_git(audit, outside):
    write("version", "old")
    git("add", ".")
    git("commit", "-qm", "Old")
    write("version", "new")
    git("commit", "-qam", "New")
    rows = [
        {"task": "Same.", "ref": "HEAD~1", "check": 'grep old "$LESSONLEDGER_OUTPUT_FILE"'},
        {
            "task": "Same.",
            "id": "b",
            "check": 'grep secret "$LESSONLEDGER_TASK_FILE"',
            "x": "secret",
        },
        {"task": "Other.", "check": 'grep old "$LESSONLEDGER_OUTPUT_FILE"'},
    ]
    write("tasks.jsonl", "\ufeff" + "\r\n".join(map(json.dumps, rows)))
    audit("--tasks", "tasks.jsonl", script="cat version; grep -c '^- ' AGENTS.md", budget=12)
    with Memory.open(outside / "memory.db") as memory:
        pairs = memory.audit_pairs(result(outside)["id"])
    outcomes = {(pair.label, pair.outcomes["success"]) for pair in pairs}
    assert outcomes == {("Same.", (1, 1)), ("b: Same.", (1, 1)), ("Other.", (0, 0))}

    subprocess.run(["rm", "-rf", ".git"], check=True)
    assert "no repository" in audit("--tasks", "tasks.jsonl", status=2)
    write("tasks.csv", 'Our tasks\n\nID;Task\n1;"A; b"\n2;C\n')
    assert "Audit of AGENTS.md" in audit("--tasks", "tasks.csv", *CHECK)
    assert not Path("result").exists()


def test_sections_and_skills(audit, outside):
    audit("--by", "section", script='cat AGENTS.md >> "$OUT/seen"; grep -q good AGENTS.md')
    seen = (outside / "seen").read_text()
    assert (seen.count("good"), seen.count("bad"), seen.count("polite")) == (4, 4, 8)

    for name in ("lint", "dance"):
        write(f".claude/skills/{name}/SKILL.md", f"---\ndescription: How to {name}.\n---\nDo it.\n")
    write(".claude/skills/lint/run.sh", "#!/bin/sh\n")
    Path(".claude/skills/lint/run.sh").chmod(0o755)
    script = "cat .claude/skills/*/SKILL.md; .claude/skills/lint/run.sh || exit 1"
    audit(script=script, path=".claude/skills", budget=40)
    dance, lint = result(outside)["rules"]
    assert (lint["action"], dance["action"]) == ("act", "trial")


def test_against_fails_only_on_harm(audit, outside):
    markdown = ("--against", "main", "--markdown", outside / "pr.md", *CHECK)
    assert "nothing was run" in audit(*markdown)
    write("AGENTS.md", RULES + "- Wave.\n```\n")
    assert "No difference is proven" in audit(*markdown, budget=20)
    assert "\n````diff\n" in (outside / "pr.md").read_text()
    write("AGENTS.md", RULES.replace("good", "fine"))
    assert "The new version is worse" in audit(*markdown, budget=40, status=1)
    assert r"| Task 1; \$(false) | 0 |" in (outside / "pr.md").read_text()
    assert "fetch-depth" in audit("--against", "origin/main", status=2)


def test_scores_and_guardrails(audit, outside):
    script = """printf '{"tokens": %d}' $(cat AGENTS.md | wc -c) > "$LESSONLEDGER_SCORES_FILE" """
    printed = audit("--guardrail", "tokens", script=script, budget=64)
    assert re.search(r"Line 10 changes tokens by \+[23]\d.*breaks a guardrail", printed)
    audit("--metric", "tokens", script=script, budget=8)
    assert [rule["action"] for rule in result(outside)["rules"]][3] == "avoid"


@pytest.mark.parametrize(
    ("options", "script", "message", "most"),
    [
        (CHECK, "no-such-agent", "does not start. It exited with 127", 3),
        (CHECK, "cat AGENTS.md; echo No login >&2; exit 1", "broke down.*No login", 20),
        (("--check", "no-such-check"), "cat AGENTS.md", "no program 'no-such-check'", 0),
        (("--check", "true"), "cat AGENTS.md", "passes before the agent has done anything", 16),
        (CHECK, "cat AGENTS.md", "All 20 runs failed", 20),
        ((), "exit $(($LESSONLEDGER_TASK_ID % 2))", "did not open the rules", 12),
        ((), "echo {task}", "would run the text of {task} as code", 0),
    ],
)
def test_a_bad_set_up_is_named_before_the_budget_is_spent(
    audit, outside, options, script, message, most
):
    write(outside / "runs", "")
    printed = audit(*options, script=f'echo >> "$OUT/runs"; {script}', budget=40, status=2)
    assert re.search(message, printed)
    assert len((outside / "runs").read_text()) == most
    with Memory.open(outside / "memory.db") as memory:
        assert not any(memory.audit_pairs(each.id) for each in memory.audits())


def test_other_mistakes(audit, cli, outside):
    assert "Cannot run 'nope'" in cli(
        "audit", "AGENTS.md", "--tasks", "tasks.txt", "nope", status=2
    )
    write("CLAUDE.md", "Write good code.\n")
    assert "CLAUDE.md:1: Write good code." in audit(status=2)
    assert "Audit of" in audit("--hide", "CLAUDE.md", *CHECK)
    assert "no folder" in audit("--html", "missing/page.html", status=2)
    write("bad.jsonl", '{"task": "A"}\n{"task": 3}\n')
    assert "bad.jsonl: Task 2 must be some text" in audit("--tasks", "bad.jsonl", status=2)
    write("empty.md", "# Nothing\n")
    assert "holds no rules" in audit(path="empty.md", status=2)
    assert "about 6 points" in cli("audit", "AGENTS.md", "--dry-run")


def is_running(pid):
    return psutil.pid_exists(pid) and psutil.Process(pid).status() != psutil.STATUS_ZOMBIE


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_a_run_that_overstays_fails_and_leaves_no_process(audit, outside):
    script = """
        setsid sleep 600 & echo $! >> "$OUT/pids"
        grep -q good AGENTS.md || exec sleep 600
    """
    audit("--timeout", 2, "-j", 2, script=script, budget=2)
    assert result(outside)["rules"][0]["effect"]["estimate"] == 1
    assert not any(is_running(int(pid)) for pid in (outside / "pids").read_text().split())


def test_an_outage_pauses_it(audit, outside):
    script = """
        echo >> "$OUT/runs"; n=$(wc -l < "$OUT/runs")
        [ $n -gt 8 ] && [ $n -lt 16 ] && exit 75
        grep -q good AGENTS.md
    """
    printed = audit(script=script, budget=16)
    assert "Paused" in printed
    assert result(outside)["rules"][0]["effect"]["estimate"] == 1


def test_after_kill_9_nothing_is_left_and_only_the_run_in_flight_is_repeated(audit, outside):
    script = """
        echo >> "$OUT/runs"
        [ $(wc -l < "$OUT/runs") = 6 ] && { setsid sleep 600 & echo $! $$ > "$OUT/pids"; wait; }
        grep -q good AGENTS.md
    """
    options = ["--tasks", "tasks.txt", "--budget", "12", "--folder", outside / "audits"]
    command = [sys.executable, "-m", "memory_service.cli", "audit", "AGENTS.md", *options]
    with subprocess.Popen([*command, "--", "sh", "-c", script]) as process:
        wait_until(lambda: (outside / "pids").exists() and (outside / "pids").read_text())
        assert "already running" in audit(script=script, status=2)
        os.kill(process.pid, signal.SIGKILL)
    wait_until(lambda: not list((outside / "scratch").iterdir()))
    assert not any(is_running(int(pid)) for pid in (outside / "pids").read_text().split())

    assert "Going on from 5 runs" in audit(script=script, budget=12)
    assert (len((outside / "runs").read_text()), result(outside)["runs"]) == (13, 12)
    assert "Going on" not in audit(script=script, budget=4)


def test_the_manuals_commands(cli, outside, monkeypatch):
    write(outside / "bin/codex", "#!/bin/sh\ngrep -q good AGENTS.md && touch result\nexit 0\n")
    write(outside / "bin/pytest", "#!/bin/sh\ntest -f result\n")
    for program in (outside / "bin").iterdir():
        program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{outside / 'bin'}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(outside / "summary.md"))
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    pages = "".join(
        (REPOSITORY / name).read_text()
        for name in ("README.md", "docs/guide/audit.md", "docs/reference/audits.md")
    )
    write("tasks.jsonl", re.search(r"```jsonl\n(.*?)```", pages, re.DOTALL)[1])
    commands = re.findall(r"^ *lessonledger (audit AGENTS.md .*)", pages.replace("\\\n", ""), re.M)
    assert len(commands) >= 3
    for line in commands:
        words = shlex.split(os.path.expandvars(line), comments=True)
        at = words.index("--") if "--" in words else len(words)
        cli(*words[:at], "--budget", 4, "--no-setup-checks", *words[at:])
