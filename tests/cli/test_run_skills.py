"""`lessonledger run` gives or withholds whole skills."""

import os
from pathlib import Path

import pytest
from click.testing import CliRunner

from lessonledger import Memory
from memory_service.cli import main

SKILL = "---\nname: forms\ndescription: Fill in forms.\n---\nRun `scripts/fill`.\n"


@pytest.fixture
def memory(cli, tmp_path, monkeypatch):
    """A skill has been imported, and moved to where no agent reads it."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    write("kept/forms/SKILL.md", SKILL)
    write("kept/forms/scripts/fill", "#!/bin/sh\necho filled\n")
    cli("import", "kept")
    with Memory.open("memory.db", model="m") as opened:
        yield opened


def write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def test_an_agent_finds_a_given_skill_in_its_own_folder_and_no_other(memory, monkeypatch):
    write("bin/claude", "#!/bin/sh\n.claude/skills/forms/scripts/fill > done; test -s done\n")
    Path("bin/claude").chmod(0o755)
    monkeypatch.setenv("PATH", f"{Path('bin').absolute()}{os.pathsep}{os.environ['PATH']}")
    check = "test -s done && test ! -e .claude"
    for key in range(8):
        options = ("--model", "m", "--holdout", "0.5", "--key", f"k{key}", "--check", check)
        CliRunner().invoke(main, ["run", *options, "--", "claude", "-p", "Fill in the form"])
    episodes = memory.episodes()
    assert [each.value for each in episodes] == [len(each.lessons) for each in episodes]
    assert {each.value for each in episodes} == {0, 1}
    assert not Path(".claude").exists()


def test_a_skill_is_in_the_text_only_when_it_has_no_folder_to_go_to(cli, memory):
    memory.pin("les_1")
    memory.remember("Be brief.", incumbent=True)
    run = ("run", "--model", "m", "--limit", "0")
    script = 'cp "$LESSONLEDGER_LESSONS_FILE" got; "$LESSONLEDGER_SKILLS/forms/scripts/fill"'
    cli(*run, "--", "sh", "-c", script)
    assert "Run `scripts/fill`.\n\n  This skill's files are in /" in Path("got").read_text()

    edit = f"{script}; echo Mine. >> here/forms/SKILL.md"
    kept = cli(*run, "--skills", "here", "--", "sh", "-c", edit).split("version is in ")[1]
    assert Path("got").read_text() == "Lessons from earlier work:\n- Be brief.\n"
    assert Path(kept.split()[0], "SKILL.md").read_text() == f"{SKILL}Mine.\n"
    assert not Path("here").exists()


@pytest.mark.parametrize("folder", [".claude/skills", "here"])
def test_a_skill_that_the_agent_would_find_anyway_is_refused(cli, memory, folder):
    write(f"{folder}/old-name/SKILL.md", SKILL.replace("Run", "Try"))
    told = cli("run", "--model", "m", "--skills", "here", "--", "true", status=1)
    assert f"{folder}/old-name/SKILL.md:1: Skill `forms`" in told
    assert memory.episodes() == []
