"""Failures are reported with outcomes, and grouped into kinds."""

from contextlib import suppress

import pytest

from lessonledger import InvalidInputError, Memory, NotFoundError
from memory_service.service import events, redaction

CURRENCY = [
    "The price was quoted in dollars, but the customer pays in euros.",
    "Wrong currency: the amount should be in euros, not dollars.",
    "It gave the fee in dollars although the account's currency is euros.",
    "The amount is in the wrong currency. This customer uses euros.",
]
RUDE = [
    "The tone of the reply is rude and dismissive.",
    "The reply sounds impolite and curt.",
    "Too rude: the tone would offend.",
]


def fail(memory, failure, task=None, **options):
    episode = memory.episode(task, **options)
    episode.report(False, failure=failure)
    return memory.get_episode(episode.id).failure_kind


def project_of(memory):
    return memory._transport.service.project(memory.project)


def test_errors_are_grouped_by_signature_and_an_exception_gives_its_own(memory):
    for key in ["walls", "foes", "walls", "foes", "walls"]:
        with suppress(KeyError), memory.episode():
            {}[key]
    memory.episode().report(True, failure="Well done.")
    found = [(kind.label, kind.episodes, kind.rate) for kind in memory.failures()]
    assert found == [("KeyError: 'walls'", 3, 3 / 6), ("KeyError: 'foes'", 2, 2 / 6)]
    assert memory.failures(model="another") == []


def test_a_number_is_still_a_metric_and_a_second_report_no_second_failure(memory):
    episode = memory.episode()
    episode.report(False, failure="x" * 300_000)
    episode.report(False, failure=0.25)
    assert memory.get_episode(episode.id).also == {"failure": 0.25}
    assert [kind.episodes for kind in memory.failures(metric="success")] == [1]


def test_on_a_metric_to_decrease_a_yes_is_the_failure(memory):
    for crashed in (True, False):
        memory.episode(unit=str(crashed), metric="crash", goal="decrease")
        memory.report_outcome(crashed, unit=str(crashed), failure=f"Crashed: {crashed}")
    assert [kind.examples for kind in memory.failures()] == [["Crashed: True"]]


def test_a_lesson_names_its_target_by_text_or_id_and_a_revision_inherits_it(memory):
    first = memory.remember("Use state.foes.", prevents=KeyError("foes"))
    kind = fail(memory, "KeyError: 'foes'")
    second = memory.remember("Check that a key exists.", prevents=kind)
    revised = memory.revise(first, "Read the enemies from state.foes.")
    assert [memory.lesson(each).prevents for each in (first, second, revised)] == [kind] * 3
    assert memory.failures()[0].lessons == [first.id, second.id, revised.id]
    with pytest.raises(NotFoundError, match="no kind of failure 9"):
        memory.remember("Look first.", prevents=9)
    with pytest.raises(InvalidInputError, match="prevents"):
        memory.remember("Look first.", prevents=" ")


def test_a_retracted_failure_is_not_listed(memory):
    receipt = memory.episode().report(False, failure="KeyError: 'x'")
    memory.retract(receipt.seq, "A test run.")
    assert memory.failures() == []


def test_episodes_that_are_set_aside_count_in_no_kind_and_no_rate(memory):
    def run(*errors):
        return [memory.episode().report(not error, failure=error).seq for error in errors]

    def listed():
        return {kind.label: (kind.episodes, kind.rate) for kind in memory.failures()}

    [*_, before] = run("KeyError: 'x'", None)
    [*_, last] = run("KeyError: 'x'", *["OSError: the disk is full"] * 5)
    span = memory.set_aside(before + 1, last, "A bad deploy.")
    assert listed() == {"KeyError: 'x'": (1, 0.5)}
    memory.retract(span)
    assert listed() == {"KeyError: 'x'": (2, 0.25), "OSError: the disk is full": (5, 0.625)}


def test_comments_are_grouped_by_meaning_and_go_on_after_a_redaction(reader):
    mixed = [text for pair in zip(CURRENCY, RUDE, strict=False) for text in pair]
    kinds = [fail(reader, text) for text in mixed]
    assert kinds == kinds[:2] * 3
    assert kinds[0] != kinds[1]
    redaction.redact(project_of(reader), [], "pays in euros", "admin", "Asked for.")
    listed = reader.failures()
    assert "pays in euros" not in str(listed)
    events.rebuild_views(project_of(reader))
    assert reader.failures() == listed
    assert fail(reader, CURRENCY[3]) == kinds[0]


def test_a_sentence_that_restates_the_task_does_not_decide_the_kind(reader):
    tasks = {"Where is my new card?": "card delivery", "Why was my transfer refused?": "transfers"}
    kinds = [
        {
            fail(reader, f"{fault} The question was about {subject}.", task)
            for task, subject in tasks.items()
        }
        for fault in ("The link is dead.", "Too curt.")
    ]
    assert kinds == [{1}, {2}]


def test_failures_with_no_text_are_grouped_by_topic(reader):
    tasks = ["Cancel my lost card.", "What is the exchange rate?", "Please cancel the card I lost."]
    first, second, third = (fail(reader, None, task) for task in tasks)
    assert first == third != second
    assert "card" in reader.failures()[0].label


def test_run_keeps_the_last_lines_of_a_failing_check(cli, capfd, monkeypatch):
    monkeypatch.setenv("LESSONLEDGER_ENCODER", "none")
    Memory.open("memory.db").close()
    check = r"seq 50; printf '\033[31mNo such column.\033[0m\n'; exit 3"
    cli("run", "--model", "m", "--check", check, "--", "sh", "-c", "touch made", status=3)
    assert "1\n2\n3\n" in capfd.readouterr().out
    with Memory.open("memory.db") as memory:
        (episode,) = memory.episodes()
    assert episode.failure.splitlines() == [*map(str, range(32, 51)), "No such column."]
