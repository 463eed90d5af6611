"""Remembering, listing, observing and correcting, on both databases."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from lessonledger import ConflictError, InvalidInputError, NotFoundError

GOOD = {"treated": (70, 100), "control": (40, 100)}
SLIGHT = {"treated": (12, 20), "control": (10, 20)}


def test_the_same_text_is_one_lesson_with_every_wording_and_author(memory):
    first = memory.remember("Run migrations before tests.", tags=["ci"], metadata={"n": 10**30})
    again = memory.using(agent="other").remember("  run migrations before tests! ", tags=["db"])
    assert (again.id, again.text, again.duplicate, first.duplicate) == (
        first.id,
        first.text,
        True,
        False,
    )
    lesson = memory.lesson(again)
    assert (lesson.tags, lesson.metadata) == (["ci", "db"], {"n": 10**30})
    assert [(w.agent, w.text) for w in lesson.wordings] == [
        ("tester", "Run migrations before tests."),
        ("other", "  run migrations before tests! "),
    ]


def test_one_new_text_from_twenty_threads_is_one_lesson(memory):
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(memory.remember, ["Quote variables."] * 20))
    assert len({answer.id for answer in answers}) == 1
    assert sum(not answer.duplicate for answer in answers) == 1


def test_one_text_in_two_scopes_is_two_lessons(memory):
    ann = memory.remember("Be brief.", scope={"user": "ann"})
    bob = memory.remember("Be brief.", scope={"user": "bob"})
    assert (
        memory.record_trial("Be brief.", **GOOD, conditions={"user": "bob"}).lesson
        == bob.id
        != ann.id
    )
    with pytest.raises(InvalidInputError, match="2 scopes"):
        memory.should_act("Be brief.")
    with pytest.raises(ConflictError, match="scopes"):
        memory.merge(ann, bob)


def test_paging_gives_everything_once(memory):
    ids = [lesson.id for lesson in memory.remember_all(f"Rule {n}." for n in range(1001))]
    assert [lesson.id for lesson in memory.lessons()] == ids
    assert [decision.lesson for decision in memory.decisions()] == ids
    assert [event["seq"] for event in memory.events()] == list(range(1, 1002))


def test_listing_filters(memory):
    memory.remember("One.", family="f", tags=["t"])
    memory.remember("Two.", scope={"os": "mac"})
    memory.record_trial("One.", **GOOD)
    assert [(each.text, each.action) for each in memory.lessons(family="f")] == [("One.", "act")]
    assert [each.text for each in memory.lessons(tag="t")] == ["One."]
    assert [each.text for each in memory.lessons(where={"os": "linux"})] == ["One."]


def test_the_log_keeps_a_verdict_with_its_agent_model_and_conditions(memory):
    memory.remember("Unrelated.")
    memory.record_trial("A.", **SLIGHT, verdict="no_effect", note="p = 0.75", conditions={"n": 1})
    lesson, trial = memory.events(lesson="A.")
    assert (lesson["kind"], lesson["text"]) == ("lesson", "A.")
    expected = {
        "kind": "trial",
        "agent": "tester",
        "model": "m",
        "verdict": "no_effect",
        "note": "p = 0.75",
        "conditions": {"n": 1},
    }
    assert expected.items() <= trial.items()


class TestKeys:
    def test_a_retry_gets_the_first_answer_for_good(self, memory):
        def write_everything():
            return [
                lesson := memory.remember("A.", key="1"),
                memory.remember("A", key="2"),
                memory.record_trial("B.", **GOOD, key="3", note="n"),
                memory.record_verdict(lesson, "hurt", key="4"),
                memory.observe("Boom", key="5"),
                memory.declare_metric("cost", "decrease", key="6"),
                memory.correct("retest", lesson=lesson, key="7"),
            ]

        first = write_everything()
        memory.merge("A.", into="B.")
        memory.observe("Boom")
        memory.declare_metric("cost", "increase")
        events = memory.events()
        assert write_everything() == first
        assert memory.events() == events

    def test_a_late_retry_of_a_write_that_changed_nothing_still_changes_nothing(self, memory):
        lesson, episode = memory.remember("A."), memory.episode(unit="u")
        undone = [memory.pin(lesson), episode.report(True)]
        memory.declare_metric("cost", "decrease")

        def repeat_everything():
            return [
                memory.correct("pin", lesson=lesson, key="1"),
                memory.report_outcome(True, unit="u", key="2"),
                memory.declare_metric("cost", "decrease", key="3"),
                memory.episode(unit="u", key="4").id,
            ]

        first = repeat_everything()
        for event in undone:
            memory.retract(event)
        memory.declare_metric("cost", "increase")
        events = memory.events()
        assert (repeat_everything(), memory.events()) == (first, events)
        with pytest.raises(ConflictError, match="`key`"):
            memory.episode(unit="another", key="4")

    def test_another_body_is_a_conflict(self, memory):
        memory.record_trial("A.", **GOOD, conditions={"a": 1, "b": 2}, key="k")
        memory.record_trial("A.", **GOOD, conditions={"b": 2, "a": 1}, key="k")
        with pytest.raises(ConflictError, match="`key`"):
            memory.record_trial("A.", **SLIGHT, key="k")
        with pytest.raises(ConflictError, match="`key`"):
            memory.remember("A.", key="k")

    def test_an_array_is_all_or_nothing_and_names_the_item(self, memory):
        with pytest.raises(NotFoundError, match=r"les_99.*\$\[1\]"):
            memory.record_trials([{"text": "A.", **GOOD}, {"lesson": "les_99", **GOOD}])
        assert memory.events() == []

    def test_a_refusal_does_not_undo_the_writes_that_share_its_commit(self, memory):
        def write(number):
            try:
                memory.record_trials(
                    [{"text": "A.", **GOOD}, {"lesson": "A." if number % 2 else "les_9999", **GOOD}]
                )
            except NotFoundError:
                return 0
            return 2

        with ThreadPoolExecutor(8) as pool:
            assert sum(pool.map(write, range(60))) == 60
        assert memory.should_act("A.").evidence.trials == 60
        assert memory.verify().problem is None


class TestCorrections:
    def test_a_retraction_can_be_retracted(self, memory):
        trial = memory.record_trial("A.", **GOOD)
        retraction = memory.retract(trial, "The harness was broken.")
        assert memory.should_act("A.").evidence.trials == 0
        memory.retract(retraction)
        assert memory.should_act("A.")

    def test_a_split_restores_each_side_exactly(self, memory):
        memory.record_trial("A.", **GOOD)
        other = memory.record_trial("B.", **SLIGHT).lesson
        memory.merge("B.", into="A.")
        memory.record_trial("B.", **SLIGHT)
        assert memory.should_act("B.").evidence.trials == 3
        assert [lesson.text for lesson in memory.lessons()] == ["A."]
        assert memory.remember("B").id == memory.should_act("A.").lesson
        memory.split(other)
        assert [memory.should_act(text).evidence.treated for text in ("A.", "B.")] == [100, 40]

    def test_a_merge_does_not_take_an_incumbent_away(self, memory):
        plain = memory.remember("A.")
        memory.merge(memory.remember("B.", incumbent=True, tags=["t"]), into=plain)
        assert [lesson.id for lesson in memory.playbook().lessons] == [plain.id]
        assert memory.lesson(plain).tags == ["t"]

    def test_an_alias_pools_two_names_until_it_is_retracted(self, memory):
        memory.record_trial("A.", **GOOD, model="vendor/m")
        alias = memory.alias("Vendor/M", into="m")
        assert memory.should_act("A.", model="vendor/m") == memory.should_act("A.")
        assert memory.should_act("A.")
        memory.retract(alias)
        assert not memory.should_act("A.")

    def test_pins_and_archives_outrank_evidence(self, memory):
        memory.record_trial("A.", **GOOD)
        newer = memory.remember("B.")
        memory.archive("A.", by=newer)
        assert (memory.should_act("A.").basis, memory.lesson("A.").superseded_by) == (
            "archived",
            newer.id,
        )
        pin = memory.pin(newer)
        assert memory.pin(newer) == pin
        assert memory.should_act(newer).basis == "pinned"
        memory.retract(pin)
        assert not memory.should_act(newer)

    def test_a_retest_starts_one_model_afresh(self, memory):
        for model in ("m", "other"):
            memory.record_trial("A.", **GOOD, dataset="d", model=model)
        memory.retest()
        assert (memory.should_act("A.").action, memory.should_act("A.").evidence.trials) == (
            "trial",
            0,
        )
        assert memory.should_act("A.", model="other")
        assert memory.record_trial("A.", **GOOD, dataset="d").counted

    def test_a_huge_mistake_leaves_no_trace_once_retracted(self, memory):
        small = {"treated": (1.2, 1, 20), "control": (1, 1, 20), "family": "f"}
        memory.record_trials({"text": f"Rule {n}.", **small} for n in range(40))
        mistake = memory.record_trial("Rule 1.", treated=(1e18, 1e17, 20), control=(1, 1, 20))
        before = memory.should_act("Rule 0.", as_of=mistake.seq - 1)
        memory.retract(mistake)
        assert (memory.should_act("Rule 0.").reason, before.basis) == (before.reason, "family")

    def test_what_cannot_be_done_is_explained(self, memory):
        lesson = memory.remember("A.")
        with pytest.raises(InvalidInputError, match="archive it"):
            memory.retract(1)
        with pytest.raises(NotFoundError, match="`seq`"):
            memory.retract(99)
        with pytest.raises(ConflictError, match="not merged"):
            memory.split(lesson.id)
        with pytest.raises(NotFoundError, match="Unheard of"):
            memory.pin("Unheard of.")


class TestObservations:
    def test_the_fifth_is_ripe(self, memory):
        seen = [memory.observe(f"TypeError: x is undefined (bot{n}.js:{n}:7)") for n in range(5)]
        assert [(each.count, each.ripe) for each in seen][3:] == [(4, False), (5, True)]
        memory.observe("Something else")
        [failure] = memory.observations(ripe=True)
        assert failure.example == "TypeError: x is undefined (bot0.js:0:7)"
        memory.retract(seen[2].seq)
        assert [each.count for each in memory.observations(ripe=False)] == [4, 1]
