"""Filters on episodes, the project's holdout, and the moments and corrections that pages use."""

from datetime import UTC, datetime

import pytest

from lessonledger import ConflictError, InvalidInputError

HELPS = {"treated": (80, 100), "control": (50, 100)}


def test_each_filter_finds_just_its_episodes_in_either_order(memory):
    first, second, pinned = memory.remember_all(["A.", "B.", "C."])
    memory.pin(pinned)
    for number in range(24):
        episode = memory.episode(key=f"e{number}", model="mn"[number % 4 == 0])
        if number % 6 < 4:
            episode.report(number % 2 == 0, failure="Too slow." if number % 6 == 1 else None)
        elif number % 6 == 4:
            with pytest.raises(ZeroDivisionError), episode:
                raise ZeroDivisionError
    everything = memory.episodes()

    def having(test):
        found = [each for each in everything if test(each)]
        assert 0 < len(found) < len(everything)
        return found

    def coin(episode, lesson):
        return next((c.given for c in episode.candidates if c.lesson == lesson.id), None)

    for given in (True, False):
        expected = having(lambda e, given=given: coin(e, first) is given)
        assert memory.episodes(lesson="A.", given=given) == expected
    assert memory.episodes(lesson=pinned, given=True) == everything
    assert memory.episodes(outcome="passed") == having(lambda e: e.value == 1)
    assert memory.episodes(outcome="failed", model="N") == having(
        lambda e: e.value == 0 and e.model == "n"
    )
    assert memory.episodes(outcome="crashed") == everything[4::6]
    assert memory.episodes(failure=everything[1].failure_kind) == everything[1::6]
    assert memory.episodes(outcome="open") == everything[5::6]
    assert memory.episodes(since=everything[3].at, until=everything[9].at) == everything[3:10]
    latest = memory.episodes(newest_first=True, limit=5)
    assert latest + memory.episodes(newest_first=True, after=latest[-1].id) == everything[::-1]
    memory.merge(second, first)
    neither = having(lambda e: not coin(e, first) and not coin(e, second))
    assert [e.id for e in memory.episodes(lesson=second, given=False)] == [e.id for e in neither]
    memory.declare_metric("success", "decrease")
    assert [e.value for e in memory.episodes(outcome="passed")] == [0] * 8
    with pytest.raises(InvalidInputError, match="needs a `lesson`"):
        memory.episodes(given=True)


def test_a_holdout_set_for_the_project_needs_no_change_to_its_agents(memory):
    lesson = memory.remember("A.")
    assert "Only episodes with a `holdout` count." in memory.gain().reason
    started = memory.set_holdout(0.5)
    assert memory.set_holdout(0.5) == started
    for number in range(20):
        memory.episode(key=f"e{number}").report(True)
        memory.episode(key=f"named{number}", lessons=[lesson]).report(True)
    assert memory.gain().evidence.episodes == 20
    assert 3 < sum(each.held_out for each in memory.episodes()) < 17
    memory.retract(started)
    memory.episode().report(True)
    assert memory.gain().evidence.episodes == 20


def test_one_restore_undoes_any_number_of_archivals(memory):
    old, new = memory.remember_all(["A.", "B."])
    memory.archive(old)
    memory.archive(old, by=new)
    memory.restore(old)
    assert (memory.lesson(old).archived, memory.lesson(old).superseded_by) == (False, None)
    with pytest.raises(ConflictError, match="not archived"):
        memory.restore(old)


def test_a_bare_date_means_the_end_of_that_day(memory):
    memory.record_trial("A.", **HELPS)
    day = datetime.fromisoformat(memory.events()[-1]["at"]).astimezone(UTC).date()
    assert memory.should_act("A.", as_of=day).action == "act"
    assert memory.report(as_of=str(day)).groups


def test_a_report_on_some_conditions_gives_the_decision_there(memory):
    harms = {"treated": (32, 200), "control": (100, 200), "conditions": {"map": "open"}}
    helps = {"treated": (900, 1000), "control": (500, 1000), "conditions": {"map": "maze"}}
    memory.record_trials({"text": text, **arms} for text in "AB" for arms in (harms, helps))
    for where, action, flag in ((None, "act", "benefit"), ("map:open", "avoid", "harm")):
        (cell,) = memory.report(where=where).receivers[0].rows[0].cells
        assert (cell.action, cell.discovery) == (action, flag)
