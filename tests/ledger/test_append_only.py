"""The database refuses to change the log, and `verify` notices if someone makes it."""

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy.exc import DBAPIError

from lessonledger import Memory, UnavailableError
from memory_service.ledger import tables as log_tables
from memory_service.ledger.opening import open_database
from memory_service.views import tables as view_tables


def run_sql(location, *statements, unguarded=False):
    engine = open_database(location).engine
    with engine.connect() as connection:
        if unguarded and engine.dialect.name == "sqlite":
            triggers = connection.exec_driver_sql(
                "SELECT name FROM sqlite_master WHERE type = 'trigger'"
            )
            statements = (*(f"DROP TRIGGER {name}" for (name,) in triggers.all()), *statements)
        elif unguarded:
            statements = ("SET session_replication_role = replica", *statements)
        for statement in statements:
            connection.exec_driver_sql(statement)


def write_some(memory):
    for number in range(5):
        memory.record_trial(
            "A lesson.",
            treated=(number, 9),
            control=(1, 9),
            note="A note.",
            conditions={"map": "maze"},
        )


def test_changes_are_refused(database, memory):
    write_some(memory)
    changes = [
        "UPDATE events SET body = '{}'",
        "DELETE FROM events",
        "UPDATE texts SET prose = '{}'",
        "DELETE FROM texts",
        "UPDATE labels SET content = '{}'",
        "DELETE FROM labels",
    ]
    if database.startswith("postgresql"):
        changes += ["TRUNCATE events", "TRUNCATE texts"]
        changes += [
            "INSERT INTO events SELECT * FROM events "
            "ON CONFLICT (project, seq) DO UPDATE SET kind = 'x'"
        ]
    else:
        changes += [
            "REPLACE INTO events SELECT * FROM events",
            "REPLACE INTO texts SELECT * FROM texts",
        ]
        changes += [
            "INSERT OR REPLACE INTO events (project, seq, at, kind, body, hash, key) "
            "SELECT project, seq + 1000000, at, kind, body, hash, key FROM events"
        ]
    for change in changes:
        with pytest.raises(DBAPIError, match="append-only"):
            run_sql(database, change)
    assert memory.verify().problem is None


@pytest.mark.parametrize(
    ("tampering", "problem"),
    [
        ("UPDATE events SET body = replace(body, ':9', ':8') WHERE seq = 4", "event 4 was edited"),
        ("UPDATE events SET at = at + 1 WHERE seq = 2", "event 2 was edited"),
        ("UPDATE texts SET prose = '{}' WHERE seq = 1", "text of event 1"),
        ("UPDATE texts SET prose = NULL, salt = NULL WHERE seq = 3", "text of event 3"),
        ("UPDATE labels SET content = replace(content, 'maze', 'open')", "labels of event 3"),
        ("DELETE FROM labels WHERE seq = 4", "labels of event 4"),
        ("UPDATE events SET labels_hash = NULL WHERE seq = 4", "event 4 was edited"),
        ("DELETE FROM events WHERE seq = 3", "event 3 is missing"),
        ("DELETE FROM events WHERE seq = 7", "ends at event 6, but 7 were written"),
        ("DELETE FROM events", "ends at event 0"),
        ("DELETE FROM heads", "not the last one written"),
        (
            "UPDATE events SET seq = seq + 100 WHERE seq IN (4, 5);"
            "UPDATE events SET seq = 109 - seq WHERE seq > 100",
            "event 4 was edited or moved",
        ),
    ],
)
def test_verify_catches_tampering(new_database, cli, tampering, problem):
    location = new_database()
    with Memory.open(location, model="m", encoder="none") as memory:
        write_some(memory)
    assert "7 events" in cli("verify", "--db", location)
    run_sql(location, *tampering.split(";"), unguarded=True)
    assert problem in cli("verify", "--db", location, status=1)
    assert problem in cli("rebuild", "--db", location, status=1)


def test_rebuild_restores_views_that_were_lost(new_database, cli):
    location = new_database()
    with Memory.open(location, model="m", encoder="none") as memory:
        write_some(memory)
        before = memory.should_act("A lesson.")
        run_sql(location, *(f"DELETE FROM {name}" for name in view_tables.metadata.tables))
        with pytest.raises(UnavailableError, match="rebuild"):
            memory.should_act("A lesson.")
        cli("rebuild", "--db", location)
        assert memory.should_act("A lesson.") == before


def test_a_rebuild_reaches_a_process_that_has_read_damaged_views(new_database, cli):
    location = new_database()
    with Memory.open(location, model="m", encoder="none") as memory:
        write_some(memory)
    run_sql(location, "DELETE FROM pools")
    with Memory.open(location, model="m", encoder="none") as memory:
        assert memory.should_act("A lesson.").evidence.trials == 0
        cli("rebuild", "--db", location)
        assert memory.should_act("A lesson.").evidence.trials == 5


def test_a_large_batch_keeps_awkward_text(memory):
    """On PostgreSQL it goes by COPY, which has escapes of its own."""
    notes = [f"{n}\t\\N\n\\.\r\n'\"é😀" for n in range(250)]
    trial = {"text": "A lesson.", "treated": (1, 2), "control": (1, 2)}
    memory.record_trials({**trial, "note": note, "key": f"\\N{note[:4]}|"} for note in notes)
    assert [event["note"] for event in memory.events() if event["kind"] == "trial"] == notes
    assert memory.verify().problem is None


def test_a_database_that_cannot_hold_all_text_is_refused(postgres, cli):
    location = postgres.new_database("ENCODING LATIN1 TEMPLATE template0")
    assert "LATIN1" in cli("verify", "--db", location, status=1)


def test_a_malformed_url_is_explained_without_its_password(cli):
    said = cli("verify", "--db", "postgresql://me:hunter2@one:1,two:2/memory", status=1)
    assert "?host=" in said
    assert "hunter2" not in said


def test_the_migrations_make_the_tables_that_the_code_expects(database, store):
    expected = [
        each
        for module in (log_tables, view_tables)
        for each in vars(module).values()
        if type(each).__name__ == "MetaData"
    ]
    with open_database(database).engine.connect() as connection:
        context = MigrationContext.configure(
            connection, opts={"version_table": "lessonledger_version"}
        )
        assert compare_metadata(context, [*expected, view_tables.view_version.metadata]) == []


def test_a_database_newer_than_the_code_is_refused(new_database, cli):
    location = new_database()
    run_sql(location, "UPDATE lessonledger_version SET version_num = '9999'")
    assert "Upgrade Lesson Ledger" in cli("verify", "--db", location, status=1)
