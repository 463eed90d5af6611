"""A store that release 0.1 wrote gives the answers that it gave then, and takes more writes.

`freeze_release.py` tells what is in it. An answer may gain fields. Where one changes on purpose,
the changelog says so and this file makes the exception: the frozen files are never edited.
"""

import gzip
import json
import math
import re
import shutil
from contextlib import closing
from pathlib import Path

import msgspec
import psycopg
import pytest
from click.testing import CliRunner

from arena import Replay
from colony.running import publish
from lessonledger import Memory
from memory_service.cli import main
from memory_service.ledger.facts import TrialRun
from memory_service.ledger.opening import open_database
from memory_service.service.tokens import Tokens

FROZEN = Path(__file__).with_name("release_0_1")
SENTENCES = {"reason", "warnings", "prompt"}
SEGMENT_SENTENCE = r" (It (probably )?(helps|harms) where|Here it is|There is no sign) .*?\.(?= |$)"
RECORDS = {"events", "verify"}


def unpacked(name):
    return gzip.decompress((FROZEN / f"{name}.gz").read_bytes())


QUESTIONS = json.loads(unpacked("answers.json"))


def run(*arguments, **options):
    result = CliRunner().invoke(main, arguments, catch_exceptions=False, **options)
    assert result.exit_code == 0, result.output


def load(form, database):
    if form == "export":
        run("restore", "-", "--db", database, input=unpacked("export.jsonl"))
    elif database.startswith("postgresql://"):
        with psycopg.connect(database) as connection:
            connection.execute(unpacked("postgres.sql"))
    else:
        Path(database).write_bytes(unpacked("memory.db"))
    return database


def ask(database, questions=QUESTIONS):
    with Memory.open(database, model="large", encoder="none") as store:
        return [
            msgspec.to_builtins(
                getattr(store.using(project=q["project"]), q["method"])(
                    *q["arguments"], **q["options"]
                )
            )
            for q in questions
        ]


def as_released(reason):
    """Intervals have gained signs, a retirement a plainer opening, and some answers a sentence."""

    def unsigned(found):
        return str(sorted(each.lstrip("+-−") for each in found.groups()))

    reason = re.sub(r"\(([-+−\d.,]+) to ([-+−\d.,]+)\)", unsigned, reason)
    reason = re.sub(SEGMENT_SENTENCE, "", reason).replace("On average, any", "Any")
    reason = reason.removesuffix(" Only episodes with a `holdout` count.")
    return reason.replace("It stopped working: it once", "It once")


def differences(then, now, path=()):
    """Each place where `now` lacks or changes something that `then` had."""
    if isinstance(then, dict) and isinstance(now, dict):
        for name, value in then.items():
            # An event leaves out a field that has its default, so absent is not None.
            yield from differences(value, now.get(name, "(absent)"), (*path, name))
    elif isinstance(then, list) and isinstance(now, list | tuple) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from differences(*pair, (*path, index))
    elif isinstance(then, float) and isinstance(now, float):
        if not math.isclose(then, now, rel_tol=1e-6, abs_tol=1e-9):
            yield path, then, now
    elif path[-1:] == ("reason",) and isinstance(now, str):
        if as_released(then) != as_released(now):
            yield path, then, now
    elif then != now:
        yield path, then, now


def aspect(question, path):
    if question["method"] in RECORDS:
        return "log"
    if SENTENCES.intersection(path):
        return "sentences"
    return "where" if "where" in question["options"] else question["project"]


def is_playbook_under_conditions(question):
    """It has gained the lessons that are proven under them, and is tested apart."""
    return question["method"] == "playbook" and "conditions" in question["options"]


def changes(answers, chosen, questions=QUESTIONS):
    return [
        f"{q['project']}: {q['method']}{q['arguments']}{q['options']} at {path}: "
        f"{then!r:.300} became {now!r:.300}"
        for q, answer in zip(questions, answers, strict=True)
        for path, then, now in differences(q["answer"], answer)
        if aspect(q, path) == chosen and not is_playbook_under_conditions(q)
    ]


@pytest.fixture(scope="module", params=["database", "export"])
def answers(request, new_database):
    """All the answers on opening, and again after a rebuild."""
    database = load(request.param, new_database())
    opened = ask(database)
    run("rebuild", "--db", database)
    return opened, ask(database)


def assert_unchanged(answers, chosen):
    for when, given in zip(["on opening", "after a rebuild"], answers, strict=True):
        found = changes(given, chosen)
        assert not found, f"{len(found)} changes {when}:\n" + "\n".join(found[:30])


def test_the_log_is_whole(answers):
    assert_unchanged(answers, "log")


def test_decisions_playbooks_and_reports_are_the_same(answers):
    assert_unchanged(answers, "shop")


def test_a_playbook_under_conditions_only_gains_what_is_proven_there(answers):
    [(question, now)] = [
        (q, answer)
        for q, answer in zip(QUESTIONS, answers[0], strict=True)
        if is_playbook_under_conditions(q)
    ]
    before, after = ({each["id"] for each in one["lessons"]} for one in (question["answer"], now))
    assert before < after
    assert len(after - before) == 1


def test_late_expired_and_queued_outcomes_count_the_same(answers):
    assert_unchanged(answers, "slow")


def test_answers_under_conditions_are_the_same(answers):
    assert_unchanged(answers, "where")


def test_sentences_are_the_same(answers):
    assert_unchanged(answers, "sentences")


@pytest.mark.parametrize("form", ["database", "export"])
def test_writing_goes_on(form, new_database):
    database = load(form, new_database())
    with Memory.open(database, agent="ada", model="large", encoder="none") as store:
        shop, slow, misread = (store.using(project=name) for name in ("shop", "slow", "misread"))
        good = shop.lesson("Quote the order number.").id
        before = shop.should_act(good)
        shop.record_trial(good, treated=(14, 20), control=(9, 20), key="kept")
        assert shop.should_act(good) == before  # the key is still known
        shop.record_trial(good, treated=(14, 20), control=(9, 20))
        shop.episode(lessons=[good]).report(True)
        after = shop.should_act(good)
        assert after.action == "act"
        assert after.evidence.trials == before.evidence.trials + 1
        assert after.evidence.episodes == before.evidence.episodes + 1
        assert shop.episode(unit="order-10").id == shop.get_episode(unit="order-10").id
        assert shop.lesson(shop.remember("A new lesson.")).awaits_approval

        for unit in ("claim-20", "claim-27"):
            slow.report_outcome(True, unit=unit)
        drained = slow.should_act("les_1", metric="resolved")
        assert (drained.evidence.episodes, drained.waiting) == (30, None)
        [expired] = [each for each in slow.episodes() if each.status == "expired"]
        slow.report_outcome(True, episode=expired.id)
        assert slow.get_episode(expired.id).value == 1

        misread.episode(metric="seconds").report(50)
        assert misread.report().groups
        assert [each.verify().problem for each in (shop, slow, misread)] == [None] * 3
    past = [q for q in QUESTIONS if "as_of" in q["options"] and q["method"] == "should_act"][::4]
    given = ask(database, past)
    assert changes(given, "shop", past) + changes(given, "slow", past) == []


def test_tokens_keep_their_rights(new_database):
    with closing(open_database(load("database", new_database()))) as database:
        reader, writer, revoked = (Tokens(database).find(f"llt_{digit * 64}") for digit in "123")
    assert (reader.project, reader.right, reader.agent) == ("shop", "read", None)
    assert (writer.project, writer.right, writer.agent) == ("shop", "write", "bo")
    assert revoked is None


def test_reading_two_stored_fields_as_each_other_is_caught(tmp_path, monkeypatch):
    database = load("database", str(tmp_path / "memory.db"))
    treated, control = TrialRun.treated, TrialRun.control
    monkeypatch.setattr(TrialRun, "treated", control)
    monkeypatch.setattr(TrialRun, "control", treated)
    run("rebuild", "--project", "shop", "--db", database)
    listings = [q for q in QUESTIONS if q["method"] == "decisions"]
    found = changes(ask(database, listings), "shop", listings)
    assert any("'avoid' became 'act'" in change for change in found)


@pytest.mark.parametrize(
    "pair", [("e_benefit", "e_harm"), ("treated", "control"), ("trials", "episodes")]
)
def test_two_swapped_fields_of_an_answer_are_caught(pair):
    one, other = (f'"{name}":' for name in pair)
    text = json.dumps([question["answer"] for question in QUESTIONS])
    swapped = json.loads(text.replace(one, "\0").replace(other, one).replace("\0", other))
    assert changes(swapped, "shop")
    assert changes(swapped, "slow")


def test_the_store_holds_every_kind_of_decision():
    decisions = [q["answer"] for q in QUESTIONS if q["method"] == "should_act"]
    decisions += [each for q in QUESTIONS if q["method"] == "decisions" for each in q["answer"]]
    assert {(each["action"], each["basis"]) for each in decisions} == {
        *[("act", basis) for basis in ("own", "family", "pinned")],
        *[("avoid", basis) for basis in ("own", "recent", "archived")],
        ("inert", "own"),
        ("trial", None),
    }
    assert any(each["waiting"] for each in decisions)


def test_a_colony_run_is_summed_up_from_its_journal_as_it_was(tmp_path):
    folder = shutil.copytree(FROZEN.parents[1] / "colony" / "format_1", tmp_path / "run")
    summary = folder / "summary.json"
    then = json.loads(unpacked("colony_summary.json"))
    summary.unlink()
    publish(folder, report=False)
    assert list(differences(then, json.loads(summary.read_bytes()))) == []


def test_a_replay_is_read_and_judged_as_it_was():
    file = FROZEN.parents[1] / "arena" / "format_1_replay.json"
    replay = Replay.load(file)
    assert replay.rejudge() == replay.result
    assert list(differences(json.loads(file.read_bytes()), json.loads(replay.to_json()))) == []
