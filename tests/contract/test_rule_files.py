"""Rule files through the client, on each database."""

import pytest

from lessonledger import InvalidInputError


def test_a_file_is_kept_in_step_and_a_skill_keeps_its_bytes(memory):
    skill = {"name": "forms", "files": {"SKILL.md": "Fill."}, "binaries": {"a/b.bin": b"\0\xff"}}
    rules = [{"text": "Fill.", "skill": skill}, {"text": "Guess.", "context": ["# Never"]}]
    filled, _ = memory.import_items(files=[{"path": "/a.md", "rules": rules}]).lessons
    assert memory.skill_files(filled).binaries == skill["binaries"]
    assert memory.playbook().prompt.endswith("- Fill.\n- Never:\n  - Guess.\n")
    (change,) = memory.import_items(files=[{"path": "/a.md", "rules": rules[1:]}]).changes
    assert (change.kind, change.was.id) == ("removed", filled.id)
    assert memory.rule_files() == ["/a.md"]


@pytest.mark.parametrize("name", ["../up", "/root", "a//b", "C:\\a"])
def test_a_skills_files_stay_inside_its_folder(memory, name):
    rule = {"text": "Fill.", "skill": {"name": "forms", "files": {name: ""}}}
    with pytest.raises(InvalidInputError, match="not a path inside"):
        memory.import_items(files=[{"path": "/a.md", "rules": [rule]}])
