"""`redact` either erases a text from everywhere, or says what remains."""

import gzip
import uuid
from pathlib import Path

import psycopg

from lessonledger import Memory
from memory_service.ledger import postgres as postgres_module
from tests.contract.test_poison_and_secrets import FILLER, GOOD, KEYS

WHO = "ann.smith@example.com"


def in_files(location, text):
    """The files of a database that hold a text, apart from PostgreSQL's own WAL."""
    if location.startswith("postgresql"):
        with psycopg.connect(location, autocommit=True) as connection:
            connection.execute("CHECKPOINT")
            [(folder,)] = connection.execute(
                "SELECT current_setting('data_directory') || '/base/' || oid "
                "FROM pg_database WHERE datname = current_database()"
            )
    else:
        folder = Path(location).parent
    return [file.name for file in Path(folder).iterdir() if text.encode() in file.read_bytes()]


def test_a_person_is_erased_from_every_label_and_the_evidence_stays(new_database, cli):
    location = new_database()
    with Memory.open(location, model="m", encoder="none") as memory:
        hers = memory.remember("Answer in German.", scope={"user": WHO}, incumbent=True)
        memory.remember("Greet by name.", tags=["style", f"for {WHO}"], family=WHO)
        for user in (WHO, "Ann.Smith@Example.com", "bob@example.com"):
            conditions = {"user": user, "lang": "de", user: True}
            memory.record_trial("Be brief.", **GOOD, conditions=conditions)
        memory.record_trial("Be kind.", **GOOD, dataset=f"mail of {WHO}")
        asked = {"unit": WHO, "conditions": {"user": WHO, "lang": "de"}}
        episode = memory.episode(**asked, key="first")
        memory.episode(**asked, key="again")
        episode.report(True)
        memory.search("German")
        before = memory.should_act("Be brief.", where={"lang": "de"}).evidence
        assert in_files(location, WHO)

        assert "6 of the events" in cli("redact", "--containing", WHO, "--db", location)

        export = cli("export", "--db", location)
        seen = [memory.events(), memory.lessons(), memory.episodes(), memory.report(), export]
        assert WHO not in repr(seen).lower()
        assert "bob@example.com" in export
        assert in_files(location, WHO) == []
        assert memory.should_act("Be brief.", where={"lang": "de"}).evidence == before
        assert memory.get_episode(episode.id).conditions["lang"] == "de"
        assert memory.lesson(hers.id).scope["user"].startswith("[redacted ")
        assert "German" not in memory.playbook(conditions={"user": WHO}).prompt
        assert {memory.episode(**asked, key=key).id for key in ("first", "again")} == {episode.id}
        assert memory.episode(unit=WHO + " returns").id != episode.id
        cli("redact", "--containing", "bob@example.com", "--db", location)
        cli("redact", "--containing", "lang", "--db", location)  # the same events, a second time
        assert memory.verify().problem is None

    Path("log.jsonl").write_text(export)
    cli("restore", "log.jsonl", "--db", "restored.db")
    assert cli("export", "--db", "restored.db") == export


def test_blanking_a_task_keeps_its_unit_and_conditions(database, memory, cli):
    episode = memory.episode("The code is zebrafish", unit="t1", conditions={"id": 4915112345})
    place = ("--db", database, "--project", memory.project)
    assert "other capitals" in cli("redact", "--containing", "Zebrafish", *place)
    cli("redact", "--containing", "zebrafish", *place)
    found = memory.get_episode(unit="t1")
    assert (found.id, found.task, found.conditions) == (episode.id, None, {"id": 4915112345})
    cli("redact", "--containing", "4915112345", *place)
    assert "4915112345" not in repr(memory.events())


def test_what_the_chain_holds_is_named(cli):
    with Memory.open("memory.db", agent=WHO, encoder="none") as memory:
        memory.remember(f"Copy {WHO} in.", key=f"{WHO}-1")
    for _ in range(2):
        said = cli("redact", "--containing", WHO, status=1)
        assert "`agent` of events 1; `key` of events 1" in said
        assert "no such text" not in said


def test_so_are_the_labels_that_the_first_release_wrote(cli):
    released = Path(__file__).parent.parent / "formats" / "release_0_1" / "memory.db.gz"
    Path("memory.db").write_bytes(gzip.decompress(released.read_bytes()))
    with Memory.open("memory.db", encoder="none") as memory:
        project, unit = next(
            (name, event["unit"])
            for name in memory.projects()
            for event in memory.using(project=name).events()
            if "unit" in event
        )
    assert "`unit` of events" in cli("redact", "--containing", unit, "--project", project, status=1)


def test_keys_in_labels_are_masked_and_still_tell_their_holders_apart(memory):
    one, other = KEYS[3], KEYS[4]
    lesson = memory.remember("Use the EU.", scope={"key": one}, tags=[one], incumbent=True)
    memory.record_trials([{"text": "Be brief.", **GOOD, "dataset": one, "family": KEYS[1]}])
    first, second = (memory.episode(unit=key, conditions={"key": key}) for key in (one, other))
    assert FILLER[:12] not in repr(memory.events())
    assert memory.get_episode(unit=one).id == first.id != second.id
    assert [each.id for each in memory.lessons(tag=one)] == [lesson.id]
    found = [memory.playbook(conditions={"key": key}).lessons for key in (one, other)]
    assert [lesson.id in [each.id for each in given] for given in found] == [True, False]


def analysed(location):
    with Memory.open(location, model="m", encoder="none") as memory:
        memory.remember_all(["Ordinary.", "The code is otterbasalt.", "Also ordinary."])
        memory.episode(unit="otterbasalt")
        memory.episode(unit="other")
    with psycopg.connect(location, autocommit=True) as connection:
        connection.execute("CREATE TABLE IF NOT EXISTS unrelated (); ANALYZE")
    return location


def test_postgresql_forgets_its_statistics_too(postgres, cli):
    location = analysed(postgres.new_database())
    with psycopg.connect(location, autocommit=True) as connection:
        # As for a view that the redaction leaves with no row.
        connection.execute(
            "INSERT INTO vectors SELECT 'gone', n, 'otterbasalt', '' FROM generate_series(1, 3) n;"
            "ANALYZE vectors; DELETE FROM vectors"
        )
        cli("redact", "--containing", "otterbasalt", "--db", location)
        assert "otterbasalt" not in repr(
            connection.execute("SELECT s::text FROM pg_stats s").fetchall()
        )
    assert in_files(location, "otterbasalt") == []


def test_a_role_that_cannot_rewrite_the_tables_is_told_so(postgres, cli):
    location, role = analysed(postgres.new_database()), f"r{uuid.uuid4().hex}"
    with psycopg.connect(location, autocommit=True) as connection:
        connection.execute(f"CREATE ROLE {role} LOGIN")
        connection.execute(f"GRANT ALL ON ALL TABLES IN SCHEMA public TO {role}")
    theirs = location.replace("postgres@", f"{role}@")
    assert "as the owner" in cli("redact", "--containing", "otterbasalt", "--db", theirs, status=1)
    cli("redact", "--containing", "otterbasalt", "--db", location)
    assert in_files(location, "otterbasalt") == []


def test_a_transaction_that_can_still_see_the_text_is_an_error(postgres, cli, monkeypatch):
    location = analysed(postgres.new_database())
    with psycopg.connect(location) as dump, monkeypatch.context() as patch:
        patch.setattr(postgres_module, "_WAIT_SECONDS", 0)
        dump.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT FROM unrelated")
        said = cli("redact", "--containing", "otterbasalt", "--db", location, status=1)
    assert "long transaction" in said
    cli("redact", "--containing", "otterbasalt", "--db", location)
    assert in_files(location, "otterbasalt") == []
