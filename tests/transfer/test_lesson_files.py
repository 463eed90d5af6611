import json

import pytest

from memory_service.transfer.reading import ReadError
from tests.transfer.tables import bodies, keys

PLAYBOOK = """\
## STRATEGIES
[str-00001] helpful=3 harmful=1 :: Prefer std::vector :: always.
[str-00002] helpful=0 harmful=0 :: Check the map
before moving.

## MISTAKES
[err-00003] helpful=0 harmful=2 :: Do not guess units.
"""

RULES = """\
---
globs:
  - "*.py"
---
# Project

Some prose.

- [Testing](#testing)

## Testing

Follow these rules:

- [x] Run the tests
  before each commit.
- When editing SQL:
  - Use `EXPLAIN`.
* Keep `<script>`, $x$ and a | b as text.
  1. Even here.

<!--
- Commented out.
-->
```
- In a code block.
```
<rules>
• Inside tags.
</rules>

## Never

- Commit secrets.
- Never force-push.

## Do's and don'ts

1. Format with:
   ```sh
   ruff format
   ```

Reviews are slow. Do not:

- Rebase shared branches.
"""


def texts(reading):
    return [body["text"] for body in bodies(reading)]


def mem0(count):
    return [{"id": f"m{n}", "memory": f"Lesson {n}.", "metadata": None} for n in range(count)]


def test_a_playbooks_counters_are_history_and_not_evidence(read):
    reading = read(PLAYBOOK, "playbook.txt", agent="ann")
    first, second, third = bodies(reading)
    del first["key"]
    assert (reading.kind, reading.places[2]) == ("lessons", "line 7")
    assert first == {
        "text": "Prefer std::vector :: always.",
        "agent": "ann",
        "incumbent": True,
        "tags": ["STRATEGIES"],
        "metadata": {"source": "ACE playbook", "id": "str-00001", "helpful": 3, "harmful": 1},
    }
    assert (second["text"], third["tags"]) == ("Check the map before moving.", ["MISTAKES"])


def test_a_playbook_is_known_by_its_lines_and_not_its_name(read):
    resaved = "\ufeff" + PLAYBOOK.replace("\n", "\r\n").replace("[err", "\x1b[32m[err")
    assert bodies(read(resaved, "playbook.md")) == bodies(read(PLAYBOOK, "playbook"))


def test_list_items_become_lessons_that_keep_their_meaning(read):
    reading = read(RULES, "AGENTS.md")
    assert [(body["text"], *body["tags"]) for body in bodies(reading)] == [
        ("Run the tests before each commit.", "Testing"),
        ("When editing SQL: Use `EXPLAIN`.", "Testing"),
        ("Keep `<script>`, $x$ and a | b as text.", "Testing"),
        ("Even here.", "Testing"),
        ("Inside tags.", "Testing"),
        ("Never: Commit secrets.", "Never"),
        ("Never force-push.", "Never"),
        ("Format with:\n```sh\nruff format\n```", "Do's and don'ts"),
        ("Do not: Rebase shared branches.", "Do's and don'ts"),
    ]
    assert reading.places[0] == "line 15"
    assert all(body["incumbent"] for body in bodies(reading))
    assert "the first on line 7" in reading.warnings[0]


def test_a_rule_keeps_its_key_when_others_are_added_above_it(read):
    before = keys(read("- One.\n- One.\n", ".cursorrules"))
    after = keys(read("- New.\n\n* One.\n* One.\n", "CLAUDE.md"))
    assert len(set(before)) == 2
    assert after[1:] == before


@pytest.mark.parametrize(
    ("holder", "entry", "helpful"),
    [
        ("bullets", {"content": "Retry.", "helpful": 3}, 3),
        ("skills", {"content": "Retry.", "helpful": "3", "status": "active"}, 3),
        ("skills", {"content": "Retry."}, None),
        ("skills", {"insight": "Retry.", "issue": "429s", "helpful_count": 3, "active": True}, 3),
        ("skills", {"insight": None, "issue": "Retry.", "helpful_count": 0}, 0),
    ],
)
def test_every_version_of_kayba_ace(read, holder, entry, helpful):
    removed = {"b": {"content": "x", "status": "invalid"}, "c": {"issue": "x", "active": False}}
    document = {holder: {"a": {"section": "tools", **entry}, **removed}}
    reading = read(json.dumps(document, indent=1), "skillbook.json")
    (body,) = bodies(reading)
    assert (body["text"], body["tags"]) == ("Retry.", ["tools"])
    assert body["metadata"].get("helpful") == helpful
    assert reading.warnings == ["Entries marked as removed were left out: 2."]


@pytest.mark.parametrize(
    ("document", "warning"),
    [
        ({"results": mem0(19)}, None),
        ({"results": mem0(20)}, "exactly 20"),
        ({"results": mem0(20), "count": 20, "next": None}, None),
        ({"results": mem0(3), "count": 9, "next": "page-2"}, "one page of a longer export"),
        (mem0(21), None),
    ],
)
def test_mem0_warns_when_the_export_may_be_cut_short(read, document, warning):
    reading = read(json.dumps(document), "mem0.json")
    assert texts(reading)[:2] == ["Lesson 0.", "Lesson 1."]
    assert [warning in given for given in reading.warnings] == ([True] if warning else [])


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.md", "Only prose.", "no list items"),
        ("a.md", f"- Fine.\n- {'x' * 2001}", "line 2: .* has 2,001 characters"),
        ("a.md", "- Fine.\n- a\0", "line 2: there is a NUL"),
        ("a.txt", f"{PLAYBOOK}[x-1] helpful=? :: Text", "line 8: .* is not a whole bullet"),
        ("a.json", '{"results": [{"id": 1, "memory": null}]}', "result 1: there is no text"),
        ("a.json", '{"results": []}', "holds no lessons"),
        ("a.json", '{"skills": {"s": 4}}', "entry 's': 4 is not an object"),
    ],
)
def test_errors_name_the_entry(read, name, text, message):
    with pytest.raises(ReadError, match=message):
        read(text, name)
