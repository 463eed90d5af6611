import json

import pytest

from memory_service.transfer.reading import ReadError
from tests.transfer.tables import bodies

PLAYBOOK = """\
## STRATEGIES
[str-00001] helpful=3 harmful=1 :: Prefer std::vector :: always.
[str-00002] helpful=0 harmful=0 :: Check the map
before moving.

## MISTAKES
[err-00003] helpful=0 harmful=2 :: Do not guess units.
"""


def texts(reading):
    return [body["text"] for body in bodies(reading)]


def mem0(count):
    return [{"id": f"m{n}", "memory": f"Lesson {n}.", "metadata": None} for n in range(count)]


def test_a_playbooks_counters_are_history_and_not_evidence(read):
    reading = read(PLAYBOOK, "playbook.txt", agent="ann")
    first, second, third = bodies(reading)
    assert (reading.kind, reading.places[2], reading.files[0].agent) == ("lessons", "line 7", "ann")
    assert first == {
        "text": "Prefer std::vector :: always.",
        "context": ["# STRATEGIES"],
        "metadata": {"source": "ACE playbook", "id": "str-00001", "helpful": 3, "harmful": 1},
    }
    assert (second["text"], third["context"]) == ("Check the map\nbefore moving.", ["# MISTAKES"])


def test_a_playbook_needs_no_counters_and_its_bullets_may_hold_code(read):
    code = "Page through:\n```py\n## all of them\nwhile page:\n\n    # next\n    step()\n```"
    text = (
        f"## CODE\n[code-00001] {code}\n[ts-00002] :: Check:\n- this\n- that\n- more\n\n## OTHERS\n"
    )
    for name in ("playbook.txt", "playbook.md"):
        reading = read(text, name)
        assert texts(reading) == [code, "Check:\n- this\n- that\n- more"]
        assert bodies(reading)[1]["metadata"] == {"source": "ACE playbook", "id": "ts-00002"}
        assert reading.warnings == []


def test_a_playbook_is_known_by_its_lines_and_not_its_name(read):
    resaved = "\ufeff" + PLAYBOOK.replace("\n", "\r\n").replace("[err", "\x1b[32m[err")
    assert bodies(read(resaved, "playbook.md")) == bodies(read(PLAYBOOK, "playbook"))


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
        ("a.json", json.dumps([mem0(1)[0] | {"expiration_date": "soon"}]), "is not a time"),
        ("a.json", json.dumps([{"id": 1, "memory": "x" * 2001}]), "has 2,001 characters"),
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
