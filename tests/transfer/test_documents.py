import random
import re

import pytest

from memory_service.transfer.reading.lessons.documents import parse
from memory_service.transfer.reading.lessons.skills import read_skills
from tests.shared_data import DATA, needs_data

GUIDE = """\
# Guide

- [Storage](#storage)

Write for the next reader.
Prefer plain words.

## Storage

Before a release, run:

```sh
# every table
make migrate
```

None of these is allowed.

- [x] Dropping a column
  in one step. <!-- from the outage -->
- Locking a table:
  - for a backfill
  - for an index

| Table | Owner |
| --- | --- |
| orders | sales |

<!--
- An old rule.
-->

## Never

### In tests

1. Sleep.
2. Reach the network, as in:
```py
get(url)
```
3. Share state, such as
- globals

<style>
• Use tabs. <!-- keep -->
</style>
"""
PIECES = [
    *("# A", "## B", "### C", "Words.", "Never:", "**Bold**", "- one", "- two:", "  - inner"),
    *("1. first", "```\n# code\n```", "| a |\n| - |\n| b |", "> quoted", "<!-- note -->", "---"),
    *("<rules>", "</rules>", "", "", "", "    indented", "[a]: b", "-", "more\x0cwords\u2028here"),
]


def outline(text, by="rule"):
    return [(*rule.context, rule.text) for rule in parse(text.encode(), by).rules]


def test_each_rule_is_whole_and_knows_what_stands_over_it():
    storage = ("# Guide", "# Storage")
    banned, tests = (*storage, "None of these is allowed."), ("# Guide", "# Never", "# In tests")
    assert outline(GUIDE) == [
        ("# Guide", "Write for the next reader.\nPrefer plain words."),
        (*storage, "Before a release, run:\n\n```sh\n# every table\nmake migrate\n```"),
        (*banned, "Dropping a column in one step."),
        (*banned, "Locking a table:\n- for a backfill\n- for an index"),
        (*banned, "| Table | Owner |\n| --- | --- |\n| orders | sales |"),
        (*tests, "Sleep."),
        (*tests, "Reach the network, as in:\n```py\nget(url)\n```"),
        (*tests, "Share state, such as\n- globals"),
        (*tests, "# style", "Use tabs."),
    ]
    rules = parse(GUIDE.encode()).rules
    assert [(rule.line, rule.last_line) for rule in rules[:3]] == [(5, 6), (10, 15), (19, 20)]
    assert [rule.number for rule in rules[4:]] == [None, 1, 2, 3, None]
    assert [rule.text for rule in rules if rule.keep] == ["Use tabs."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Avoid\n=====\n\nGlobals.", [("# Avoid", "Globals.")]),
        ("**Bad ideas**\n\nOne.\n\n- Two", [("# Bad ideas", "One.", "Two")]),
        ("Never:\n\nOne.\n\nTwo.", [("Never:", "One."), ("Never:", "Two.")]),
        ("禁止：\n- 全局变量\n\n保持简洁。", [("禁止：", "全局变量"), ("保持简洁。",)]),
        ("- Never:\n- One\n- Do:\n- Two", [("Never:", "One"), ("Do:", "Two")]),
        ("# A\nAvoid:\n## B\n- x\n# C\n- y", [("# A", "Avoid:", "# B", "x"), ("# C", "y")]),
        ("<never>\n- x\n</never>\n- y", [("# never", "x"), ("y",)]),
        ("<bad ideas>\n- x\n</bad ideas>", [("# bad ideas", "x")]),
        ("No globals.\n\nException: logs.", [("No globals.\n\nException: logs.",)]),
        ("Be brief.\n---\nBe kind.", [("Be brief.",), ("Be kind.",)]),
        ("Test.\n<Bad>\n```\nx\n```\n</Bad>", [("Test.\n<Bad>\n```\nx\n```\n</Bad>",)]),
        ("Be brief.\n\nBad:\n```\nx\n```", [("Be brief.\n\nBad:\n```\nx\n```",)]),
        ("# Do not use sudo\n# Empty\n", [("Do not use sudo",)]),
        ("      - One\n      - Two", [("One",), ("Two",)]),
        ("- See [it].\n\n[it]: docs/a.md", [("See [it].\n\n[it]: docs/a.md",)]),
        ("- Write `<!-- x -->`.", [("Write `<!-- x -->`.",)]),
        ("---\n- One\n---\n- Two", [("One",), ("Two",)]),
    ],
)
def test_the_ways_in_which_people_write(text, expected):
    assert outline(text) == expected


@pytest.mark.parametrize(
    ("fields", "condition"),
    [
        ("globs: *.mk, Makefile\nalwaysApply: false", "Only for files matching `*.mk`, `Makefile`"),
        ("globs: [*.c, *.h]", "Only for files matching `*.c`, `*.h`"),
        ("applyTo: '**/*.{c,h},a'", "Only for files matching `**/*.{c,h}`, `a`"),
        ('paths:\n  - "a/**"\n  - *.b', "Only for files matching `a/**`, `*.b`"),
        ("description: SQL: joins\nglobs:", "Only where this applies: SQL: joins"),
        ("trigger: manual", "Only when the user asks for these rules"),
        ("globs: *.c\nalwaysApply: true", None),
    ],
)
def test_front_matter_says_where_the_rules_apply(fields, condition):
    above = [f"# {condition}"] if condition else []
    assert outline(f"---\n{fields}\n---\n- Indent.") == [(*above, "Indent.")]


def test_a_section_is_cut_with_its_heading_and_subsections():
    document = parse(GUIDE.encode(), "section")
    intro, storage, never = document.rules
    assert (storage.context, never.keep, storage.keep) == (("# Guide",), True, False)
    assert never.text == GUIDE[GUIDE.index("## Never") :].replace("•", "-").strip()
    assert document.write([intro, storage]).decode() == GUIDE[: GUIDE.index("## Never")]


def test_a_lead_in_is_not_left_to_introduce_another_rule():
    document = parse(b"Never:\n- Guess.\n\nUse tabs.\n")
    guess, tabs = document.rules
    assert document.write([tabs]) == b"\nUse tabs.\n"
    assert document.write([guess]) == b"Never:\n- Guess.\n\n"


def check_cuts(data, chance, times):
    mark = b"\xef\xbb\xbf" if data.startswith(b"\xef\xbb\xbf") else b""
    lines = data.removeprefix(mark).splitlines(keepends=True)
    for by in ("rule", "section"):
        document = parse(data, by)
        assert document.write(document.rules) == data
        spans = [n for rule in document.rules for n in range(rule.line, rule.last_line + 1)]
        assert spans == sorted(set(spans)), data
        for _ in range(times):
            kept = [rule for rule in document.rules if chance.random() < 0.5]
            stay = {n for rule in kept for n in range(rule.line, rule.last_line + 1)}
            in_use = {words for rule in kept for words in rule.context}
            pattern = re.escape(mark)
            for number, line in enumerate(lines, 1):
                if number in stay:
                    pattern += re.escape(line)
                elif number not in spans:
                    words = line.decode().strip().removeprefix("- ")
                    may_go = by == "rule" and words and words[0] != "#" and words not in in_use
                    pattern += b"(?:%b)%b" % (re.escape(line), b"?" if may_go else b"")
            assert re.fullmatch(pattern, document.write(kept)), data


def test_any_subset_is_written_back_with_all_else_unchanged():
    chance = random.Random(3)
    for _ in range(300):
        ending = chance.choice(["\n", "\r\n", "\r"])
        pieces = enumerate(chance.choices(PIECES, k=chance.randint(1, 14)))
        text = "\n".join(piece.replace(":", f"{n}:") for n, piece in pieces).replace("\n", ending)
        check_cuts((chance.choice(["", "\ufeff"]) + text).encode(), chance, 3)


@needs_data
def test_real_files_lose_no_word_and_no_byte():
    files = [path for path in (DATA / "rule_files").iterdir() if path.name != "README.md"]
    assert files
    for path in files:
        data = path.read_bytes()
        check_cuts(data, random.Random(1), 3)
        shown = " ".join(" ".join(each) for each in outline(data.decode()))
        body = data.decode().split("\n---\n", 1)[-1] if data.startswith(b"---") else data.decode()
        assert set(re.findall(r"[^\W\d]+", body)) <= set(re.findall(r"[^\W\d]+", shown)), path


def test_a_skill_is_its_folder(tmp_path):
    folder = tmp_path / "skills" / "team" / "pdf"
    (folder / "scripts" / "__pycache__").mkdir(parents=True)
    (folder / "SKILL.md").write_text(
        "---\ndescription: >\n  Fill in\n  forms.\n---\n\n1. Open it.\n"
    )
    (folder / "scripts" / "fill.py").write_text("pass")
    (folder / "scripts" / "__pycache__" / "fill.pyc").write_text("")
    (tmp_path / "private.txt").write_text("")
    (folder / "notes.txt").symlink_to(tmp_path / "private.txt")
    (tmp_path / "skills" / "loop").symlink_to(tmp_path / "skills")
    (skill,) = read_skills(tmp_path / "skills")
    assert (skill.folder, skill.text) == (folder, "Skill `pdf`: Fill in forms.\n\n1. Open it.")
    assert list(skill.files()) == [folder / "SKILL.md", folder / "scripts" / "fill.py"]
