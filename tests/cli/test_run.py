"""`lessonledger run`, and the commands of docs/guide/coding-agents.md."""

import json
import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from benchmarks import coding_agents as forecast
from lessonledger import Memory
from memory_service.evidence.policy import flip
from memory_service.views.mentions import WHOLE_MEMORY
from tests.shared_data import REPOSITORY

GUIDE = (REPOSITORY / "docs/guide/coding-agents.md").read_text()
RULES = """\
# Style
- Run the tests before you commit.
- Don't touch `$HOME`, or "墙".

## Never
- Commit secrets
"""
RUN = ("run", "--model", "m")


@pytest.fixture
def memory(cli, tmp_path, monkeypatch):
    """The rules have been imported, and moved to where no agent reads them."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    for name in ("CLAUDE_PROJECT_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME"):
        monkeypatch.delenv(name, raising=False)
    write("rules.md", RULES)
    cli("import", "rules.md")
    with Memory.open("memory.db", model="m") as opened:
        yield opened


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def git(*arguments):
    author = ("-c", "user.name=t", "-c", "user.email=t@example.com")
    subprocess.run(["git", *author, *arguments], check=True, capture_output=True)


def outcomes(memory):
    return [each.value if each.status == "reported" else each.status for each in memory.episodes()]


def test_the_command_gets_its_lessons_in_a_variable_and_a_file(cli, memory):
    script = """printf %s "$LESSONLEDGER_LESSONS" >variable; cp "$LESSONLEDGER_LESSONS_FILE" file
        echo "$LESSONLEDGER_EPISODE $LESSONLEDGER_LESSONS_FILE $1" >names"""
    cli(*RUN, "--limit", 0, "--where", "repo:x", "--", "sh", "-c", script, "sh", "--model")
    (episode,) = memory.episodes()
    assert len(episode.lessons) == 3
    assert Path("variable").read_text() == Path("file").read_text() == episode.prompt.lstrip()
    id, file, argument = Path("names").read_text().split()
    assert (id, argument, episode.conditions) == (episode.id, "--model", {"repo": "x"})
    assert not Path(file).exists()


@pytest.mark.parametrize(
    ("arguments", "status", "outcome"),
    [
        (["true"], 0, 1),
        (["sh", "-c", "exit 3"], 3, 0),
        (["sh", "-c", "kill -9 $$"], 137, 0),
        (["--check", "test -f done && exit 5", "--", "touch", "done"], 5, 0),
        (["--check", "true", "--", "false"], 0, 1),
        (["no-such-agent"], 127, "discarded"),
        (["./rules.md"], 126, "discarded"),
        (["sh", "-c", "kill -INT $PPID; exec sleep 1"], 130, "discarded"),
        (["sh", "-c", "kill -TERM $PPID; exec sleep 9"], 143, 0),
    ],
)
def test_how_it_ended_is_the_outcome(cli, memory, arguments, status, outcome):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    cli(*RUN, *arguments, status=status)
    assert outcomes(memory) == [outcome]


def test_more_lessons_than_a_variable_holds_are_refused_by_name(cli, memory):
    memory.remember_all({"text": f"{n} {'墙' * 1900}", "incumbent": True} for n in range(24))
    for arm in (0, 1):  # or only the tasks that were given none would count
        assert "more than a variable" in cli(*RUN, "--holdout", arm, "true", status=1)
    cli(*RUN, "--limit", 0, "cp", "{lessons_file}", "copy")
    assert Path("copy").read_text().count("墙" * 1900) == 24
    assert outcomes(memory) == [1]


def test_lessons_in_an_argument_stay_text(cli, memory):
    memory.pin(memory.remember("Keep {lessons_file} and $(touch run) as they are."))
    script = ("sh", "-c", 'printf %s "$1" >prompt', "sh")
    assert "Lessons given: 4." in cli(*RUN, "--limit", 0, "--", *script, "{Fix} it. {lessons}")
    assert Path("prompt").read_text() == "{Fix} it. " + memory.episodes()[0].prompt.lstrip()
    assert not Path("run").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        # What is left of "Fix it. $LESSONLEDGER_LESSONS" after the user's own shell.
        (["echo", "Fix it. "], "double quotes"),
        (["sh", "-c", "agent 'Fix the parser.'"], "double quotes"),
        (["timeout", "60", "codex", "exec"], "double quotes"),
        (["claude"], "double quotes"),
        (["--file", "CLAUDE.local.md", "codex", "exec", "Fix"], "codex does not read CLAUDE"),
        (["bash", "-lc", "codex exec 'Fix. {lessons}'"], "as code"),
        (["--assume-delivery", "ssh", "box", "agent", "{lessons}"], "as code"),
        (["--check", "pytets -q", "echo", "{lessons}"], "no program 'pytets'"),
        (["--check", "true", "codex", "exec", "--worktree", "{lessons}"], "would not look"),
        (["--model", "gpt-5", "codex", "exec", "--model=gpt-5-mini", "{lessons}"], "same --model"),
        (["sh", "-c", "cd . && A=/b env codex exec"], "double quotes"),
    ],
)
def test_a_task_that_could_show_nothing_is_refused_before_its_coins(
    cli, memory, monkeypatch, arguments, message
):
    fake_programs(monkeypatch, **dict.fromkeys(["agent", "claude", "codex", "ssh"], "true"))
    assert message in cli(*RUN, *arguments, status=1)
    assert memory.episodes() == []


def test_other_ways_to_take_the_lessons_are_recognised(cli, memory, monkeypatch):
    fake_programs(monkeypatch, codex="true", agent="true", mine='test -n "$LESSONLEDGER_LESSONS"')
    write("GEMINI.md", "Read notes.md first.")
    for arguments in [
        ["mine", "Fix the parser."],
        ["--file", "AGENTS.md", "codex", "exec", "Fix the parser."],
        ["--file", "notes.md", "codex", "exec", "Fix the parser."],
        ["--assume-delivery", "agent", "Fix the parser."],
        ["--model", "gpt-5", "codex", "exec", "-m", "gpt-5-2025-08-07", "{lessons}"],
    ]:
        assert "Lessons given: 3." in cli(*RUN, "--limit", 0, *arguments)
    assert "if it reads that" in cli(*RUN, "agent", "codex")


@pytest.mark.parametrize(
    ("name", "script", "status", "outcome"),
    [
        ("codex", "exit 2", 2, "discarded"),
        ("claude", "exit 1", 1, "discarded"),
        ("agent", "exit 2", 2, "discarded"),
        ("agent", "no-such-program", 127, "discarded"),
        ("codex", "touch work; exit 1", 0, 1),
        ("codex", "kill -9 $$", 0, 1),
        ("agent", "exit 1", 0, 1),
    ],
)
def test_an_agent_that_never_reached_its_model_is_not_scored(
    cli, memory, monkeypatch, name, script, status, outcome
):
    fake_programs(monkeypatch, **{name: script})
    os.utime(f"bin/{name}", (0, 0))
    cli(*RUN, "--check", "true", name, "{lessons}", status=status)
    assert outcomes(memory) == [outcome]


def test_what_the_agent_adds_to_its_file_is_kept(cli, memory):
    printed = cli(*RUN, "--file", "AGENTS.md", "sh", "-c", "echo Mine. >>AGENTS.md")
    kept = Path(re.search(r"kept in (.*)", printed)[1])
    assert kept.read_text().endswith("Mine.\n")
    shutil.rmtree(kept.parent)


def test_a_named_file_lasts_for_the_command_only_and_replaces_nothing(cli, memory):
    named = ("--file", "AGENTS.md", "--limit", 0)
    cli(*RUN, *named, "--check", "! test -e AGENTS.md", "grep", "-q", "tests", "AGENTS.md")
    cli(*RUN, *named, "grep", "-q", "tests", "AGENTS.md")
    write("AGENTS.md", "Mine.")
    assert "exists" in cli(*RUN, *named, "true", status=1)
    assert (Path("AGENTS.md").read_text(), outcomes(memory)) == ("Mine.", [1, 1])


@pytest.mark.parametrize(
    ("files", "place"),
    [
        ({"AGENTS.md": RULES}, "AGENTS.md:6: Commit secrets"),
        ({"CLAUDE.md": "Hi.\r\nBe kind. RUN the **tests**\r\nbefore you commit"}, "CLAUDE.md:2"),
        ({"CLAUDE.md": "See @a/b.md.", "a/b.md": "@../CLAUDE.md @~x @../rules.md"}, "rules.md:2"),
        ({".claude/rules/a/b.md": "1. [x] Run the tests before you commit!"}, "a/b.md:1"),
        ({".cursor/rules/a.mdc": "- Test first."}, "a.mdc:1: Run the tests"),
        ({"home/.codex/AGENTS.md": RULES}, ".codex/AGENTS.md:2"),
        ({"GEMINI.md": "\x1b[1mRun the tests before you commit.\x1b[0m"}, "GEMINI.md:1"),
        ({"api/AGENTS.md": RULES}, "api/AGENTS.md:2"),
        ({"api/CLAUDE.local.md": RULES, ".gitignore": "*.local.md"}, "CLAUDE.local.md:2"),
        *(
            ({name: RULES}, f"{name}:2")
            for name in [
                ".cline/rules/a.md",
                ".devin/rules/a.md",
                "api/.claude/rules/a.md",
                "api/.cursor/rules/a.mdc",
                ".claude/skills/a/SKILL.md",
                ".claude/agents/reviewer.md",
                "home/.agents/AGENTS.md",
                "home/.agents/skills/a/references/b.md",
                "home/.codeium/windsurf/memories/global_rules.md",
                "home/Documents/Cline/Rules/a.md",
            ]
        ),
    ],
)
def test_it_refuses_while_the_agent_would_read_the_lines_anyway(cli, memory, files, place):
    memory.merge(memory.remember("Test first."), into="Run the tests before you commit.")
    git("init")
    for name, text in files.items():
        write(name, text)
    assert place in cli(*RUN, "touch", "ran", status=1)
    assert not Path("ran").exists()
    assert memory.episodes() == []


def test_it_looks_in_parent_folders_and_named_files(cli, memory, monkeypatch):
    assert "rules.md:2" in cli(*RUN, "--rules", "rules.md", "true", status=1)
    write("GEMINI.md", RULES)
    Path("deep").mkdir()
    monkeypatch.chdir("deep")
    assert "GEMINI.md:2" in cli(*RUN, "--db", "../memory.db", "true", status=1)


def test_lines_that_are_not_under_test_may_stay(cli, memory):
    write("AGENTS.md", "- Run the tests before you commit or push.\n- Never: Commit secrets")
    only_another = ("--lesson", "Run the tests before you commit.")
    cli(*RUN, *only_another, "true")
    cli(*RUN, "--limit", 0, "true")
    cli(*RUN, *only_another, "--holdout", 0.5, "true", status=1)
    memory.pin("Commit secrets")
    cli(*RUN, "--holdout", 0.5, "true")


@pytest.mark.parametrize(
    "arguments",
    [
        ("run", "true"),
        RUN,
        (*RUN, "--check", " ", "true"),
        (*RUN, "--hook"),
        (*RUN, "--where", "x", "true"),
    ],
)
def test_wrong_usage_runs_nothing(cli, arguments):
    cli(*arguments, status=2)


def fake_programs(monkeypatch, **scripts):
    for name, script in scripts.items():
        write(f"bin/{name}", f"#!/bin/sh\n{script}\n")
        Path("bin", name).chmod(0o755)
    folders = [Path("bin").resolve(), Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))


def test_the_guides_commands(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    fake_programs(
        monkeypatch, codex='echo "$4" >>prompts', claude='echo "$4" >>prompts', pytest="true"
    )
    write(".claude/skills/dates/SKILL.md", "Parse dates with the standard library.")
    write("AGENTS.md", RULES)
    lines = "".join(re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)).replace("\\\n", "")
    printed = ""
    for line in lines.splitlines():
        words = [os.path.expanduser(each) for each in shlex.split(line, comments=True)]  # noqa: PTH111
        if words[0] == "export":
            for name, _, value in (each.partition("=") for each in words[1:]):
                monkeypatch.setenv(name, os.path.expanduser(value))  # noqa: PTH111
        elif words[0] == "lessonledger":
            printed += cli(*words[1:])
        else:
            subprocess.run(words, check=True)
    with Memory.open(os.environ["LESSONLEDGER_DB"]) as memory:
        assert outcomes(memory) == [1] * lines.count("lessonledger run")
        episodes = memory.episodes()
    assert Path("prompts").read_text().count("Lessons from earlier work") == sum(
        any(not each.skill for each in episode.lessons) for episode in episodes
    )
    assert "All lessons together: trial" in printed
    assert "- Run the tests before you commit." in printed


def hook_commands():
    settings = json.loads(re.search(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1])
    return {event: entry["hooks"][0]["command"] for event, (entry,) in settings["hooks"].items()}


def event(name, session="s1", **more):
    common = {"session_id": session, "transcript_path": f"{session}.jsonl", "cwd": str(Path.cwd())}
    return json.dumps({"hook_event_name": name, **common, **more})


def answered(session="s1", model="claude-sonnet-4-5-20250929"):
    """Writes a transcript, with no answer if there is no model."""
    asked = {"type": "user", "message": {"role": "user", "content": "Fix it."}}
    answer = {"type": "assistant", "message": {"role": "assistant", "model": model}}
    lines = [{"type": "file-history-snapshot"}, asked, *[answer] * bool(model)]
    write(f"{session}.jsonl", "".join(json.dumps(line) + "\n" for line in lines))


@pytest.fixture
def fire(cli, memory, monkeypatch):
    fake_programs(monkeypatch, pytest="test -f fixed")

    def fire(name, status=0, **fields):
        arguments = shlex.split(hook_commands()[name])[1:]
        return cli(*arguments, input=event(name, **fields), status=status)

    return fire


def test_the_hooks_make_a_session_one_episode(cli, memory, fire):
    memory.pin(memory.remember("Be brief."))
    fire("SessionEnd", session="unknown", reason="other")
    lessons = fire("SessionStart", source="startup")
    assert fire("SessionStart", source="compact") == lessons
    assert json.loads(fire("SubagentStart", agent_id="a", agent_type="Explore")) == {
        "hookSpecificOutput": {"hookEventName": "SubagentStart", "additionalContext": lessons}
    }
    answered()
    fire("SessionEnd", reason="prompt_input_exit")
    Path("fixed").touch()
    fire("SessionEnd", reason="other")  # after a resume: the first outcome stands

    (episode,) = memory.episodes()
    assert (episode.model, episode.prompt.lstrip()) == ("claude-sonnet-4-5", lessons)
    assert outcomes(memory) == [0]
    assert memory.metrics()[0].window == 86_400
    write("CLAUDE.md", RULES)
    assert "CLAUDE.md:2" in fire("SessionStart", session="s3", status=1)
    assert "or SessionEnd" in cli(*RUN, "--hook", "--check", "x", input=event("Stop"), status=1)


def test_a_session_counts_only_if_its_model_answered(memory, fire):
    Path("fixed").touch()
    for number, model in enumerate(["no transcript", None, "<synthetic>", "claude-opus-4-1"]):
        fire("SessionStart", session=f"s{number}", source="clear")
        if number:
            answered(f"s{number}", model)
        fire("SessionEnd", session=f"s{number}", reason="prompt_input_exit")
    assert outcomes(memory) == ["discarded"] * 4
    fire("SessionStart", session="opus", model="us.anthropic.claude-opus-4-1-20250805-v1:0")
    assert memory.episodes()[-1].model == "claude-opus-4-1"


def test_a_fork_gets_no_new_coins(memory, fire):
    fire("SessionStart", source="startup")
    assert fire("SessionStart", session="fork", source="fork") == ""
    assert "Run the tests" in fire("SessionStart", session="fork", source="compact")
    answered("fork")
    fire("SessionEnd", session="fork", reason="other")
    assert outcomes(memory) == ["open"]


def test_the_check_runs_at_the_top_of_the_worktree_that_claude_used(memory, fire, monkeypatch):
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(Path.cwd()))
    git("init")
    git("commit", "--allow-empty", "-m", "First")
    fire("SessionStart", source="startup")
    git("worktree", "add", ".claude/worktrees/fix")
    write(".claude/worktrees/fix/fixed", "")
    write(".claude/worktrees/fix/src/a.py", "")
    fire("SessionEnd", cwd=str(Path(".claude/worktrees/fix/src").resolve()), reason="other")
    assert outcomes(memory) == [1]


def test_a_check_that_outlasts_its_hook_is_still_reported(memory, fire, monkeypatch):
    fire("SessionStart", source="startup")
    answered()
    os.mkfifo("gate")
    fake_programs(monkeypatch, pytest="cat gate")
    command = shlex.split(hook_commands()["SessionEnd"])
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as hook:
        hook.stdin.write(event("SessionEnd", reason="other").encode())
        hook.stdin.close()
        with Path("gate").open("w"):  # returns once the check is running
            os.killpg(hook.pid, signal.SIGKILL)
    deadline = time.monotonic() + 120
    while outcomes(memory) == ["open"] and time.monotonic() < deadline:
        time.sleep(0.1)
    assert outcomes(memory) == [1]


def test_inside_run_the_hook_passes_on_that_episodes_lessons(cli, memory, monkeypatch):
    start = f"echo {shlex.quote(event('SessionStart'))} | {hook_commands()['SessionStart']} >seen"
    fake_programs(monkeypatch, claude="sh start")
    write("start", start)
    write(".claude/settings.json", re.search(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1])
    cli(*RUN, "--limit", 0, "claude")
    (episode,) = memory.episodes()
    assert Path("seen").read_text() == episode.prompt.lstrip()


@pytest.mark.parametrize("whole_file", [True, False])
def test_the_forecast_answers_at_the_same_task_as_the_service(memory, whole_file):
    memory = memory.using(project="forecast", agent=forecast.AGENT)
    line = memory.remember("A line.", incumbent=True)
    options = {"holdout": forecast.HOLDOUT, "limit": 0} if whole_file else {}
    answers = []

    def attempt(number, chance):
        answers.append((memory.gain() if whole_file else memory.should_act(line)).action)
        episode = memory.episode(key=f"k{number}", **options)
        given = flip(chance, f"k{number}", forecast.AGENT, WHOLE_MEMORY if whole_file else line.id)
        assert given == bool(episode.lessons)
        episode.report(passed := flip(0.95 if given else 0.1, str(number)))
        return given, float(passed)

    chances = forecast.whole_file if whole_file else forecast.one_line
    assert forecast.first_answer(chances, attempt, look_every=1)[0] == "act"
    assert set(answers) == {"trial"}
    assert memory.gain() if whole_file else memory.should_act(line)
