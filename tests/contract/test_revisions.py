"""A new version of a lesson: what it takes from the old one, and what it does not."""

import pytest

from lessonledger import ConflictError, InvalidInputError

OLD, NEW = "Use npm.", "We moved to pnpm; do not use npm."


def test_a_revision_has_its_parents_reach_and_none_of_its_evidence(memory):
    old = memory.remember(OLD, scope={"repo": "web"}, tags=["tools"], any_task=True)
    memory.record_trial(old, treated=(900, 1000), control=(500, 1000))
    revised = memory.revise(old, NEW, key="k")
    assert memory.revise(old, NEW, key="k") == revised
    new = memory.lesson(revised)
    assert (new.parent, new.scope, new.tags, new.any_task) == (
        old.id,
        {"repo": "web"},
        ["tools"],
        True,
    )
    assert (memory.should_act(old).action, memory.should_act(new).action) == ("act", "trial")
    with pytest.raises(ConflictError, match="versions of one lesson"):
        memory.merge(new, into=old)
    with pytest.raises(InvalidInputError, match="already says"):
        memory.revise(old, "use npm")


def test_a_replacement_takes_the_place_and_the_pin_and_can_be_undone(memory):
    old = memory.remember(OLD)
    memory.pin(old)
    new = memory.revise(old, NEW, replace=True)
    assert [each.id for each in memory.playbook().lessons] == [new.id]
    assert (memory.lesson(old).archived, memory.lesson(old).superseded_by) == (True, new.id)
    assert memory.revise(new, OLD, replace=True).id == old.id
    assert [each.id for each in memory.playbook().lessons] == [old.id]
    assert not memory.lesson(old).archived


@pytest.mark.parametrize("incumbent", [False, True])
def test_two_versions_compete_and_are_never_given_together(memory, incumbent):
    old = memory.remember(OLD, incumbent=incumbent, any_task=True)
    new = memory.revise(old, NEW)
    given = set()
    for turn in range(30):
        with memory.episode(lessons=[old, new] if turn % 2 else None, key=f"e{turn}") as episode:
            given.add(tuple(each.id for each in episode.lessons))
            episode.report(True)
    assert given - {()} == {(old.id,), (new.id,)}
    for lesson in (old, new):
        memory.record_trial(lesson, treated=(900, 1000), control=(500, 1000))
    assert len(memory.playbook().lessons) == 1
