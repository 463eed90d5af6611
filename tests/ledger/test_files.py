"""What people do to a store's files: copy them, replace them, protect them, and fill their disk."""

import gzip
import os
import shutil
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from pathlib import Path

import httpx
import portalocker
import pytest

from lessonledger import InvalidInputError, Memory, UnavailableError
from memory_service.ledger import sqlite
from memory_service.ledger.opening import open_database
from memory_service.service.tokens import Tokens
from tests.client.outage import eventually
from tests.ledger.test_append_only import run_sql
from tests.servers import Server, new_token

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs a POSIX system")
LOOK = """
import sqlite3, sys
with sqlite3.connect(sys.argv[1]) as connection:
    connection.execute("SELECT 1 FROM events").fetchall()
connection.close()
"""


def opened(location):
    return Memory.open(location, model="m", encoder="none")


def texts(location):
    with opened(location) as memory:
        assert memory.verify().problem is None
        return [lesson.text for lesson in memory.lessons()]


@pytest.fixture
def path(tmp_path):
    (tmp_path / "live").mkdir()
    return tmp_path / "live" / "memory.db"


@pytest.fixture
def no_checkpoints(monkeypatch):
    monkeypatch.setattr(sqlite, "_CHECKPOINT_SECONDS", 3_600)


@pytest.mark.parametrize(
    "touch",
    [
        lambda path: shutil.copy(path, path.parent.parent / "copy.db"),
        lambda path: shutil.make_archive(path.parent.parent / "all", "zip", path.parent),
    ],
    ids=["copy", "zip"],
)
def test_a_program_may_read_the_files_of_its_own_open_store(path, touch, no_checkpoints):
    with opened(path) as memory:
        memory.remember("Before.")
        touch(path)
        subprocess.run([sys.executable, "-c", LOOK, path], check=True)
        memory.remember("After.")
        # As a kill would leave it, and as another process finds it.
        assert texts(shutil.copytree(path.parent, path.parent.parent / "left") / path.name) == [
            "Before.",
            "After.",
        ]
    assert sorted(file.name for file in path.parent.iterdir()) == ["memory.db", "memory.db-lock"]


def test_a_plain_copy_is_closed_at_once_and_has_the_latest_writes_soon(path, tmp_path):
    with Server(path, encoder="none") as server:
        secret = new_token(path, "default")
        shutil.copy(path, tmp_path / "early.db")
        with Memory(server.url, token=secret, outbox=False) as memory:
            memory.remember("Recent.")
        eventually(lambda: Path(f"{path}-wal").stat().st_size == 0)
        assert texts(shutil.copy(path, tmp_path / "late.db")) == ["Recent."]
    with Server(tmp_path / "early.db", encoder="none") as copy:
        assert httpx.get(f"{copy.url}/v1/projects").status_code == 401


def test_so_is_a_store_restored_from_its_export(path, cli, new_database):
    with opened(path) as memory:
        memory.remember("Private.")
    new_token(path, "default")
    export, location = cli("export", "--db", path), new_database()
    assert "token create" in cli("restore", "-", "--db", location, input=export)
    with closing(open_database(location)) as database:
        assert Tokens(database).exist()


def test_a_command_leaves_its_write_in_the_main_file_of_a_store_in_use(path, cli, no_checkpoints):
    with opened(path) as memory:
        memory.lessons()
        cli("remember", "By hand.", "--db", path, env={"LESSONLEDGER_ENCODER": "none"})
        assert texts(shutil.copy(path, "copy.db")) == ["By hand."]


@posix
@pytest.mark.parametrize("first", ["owner", "newcomer"])
def test_a_backup_may_be_moved_over_a_store_in_use(path, cli, first, no_checkpoints):
    with opened(path) as memory:
        memory.remember("Backed up.")
        cli("backup", "backup.db", "--db", path)
        memory.remember_all(f"Rolled back {n}." for n in range(50))
        path.rename("replaced.db")
        Path("backup.db").rename(path)
        if first == "owner":
            memory.lessons()
        with opened(path) as newcomer:
            newcomer.remember("Second.")
        memory.remember("Third.")
    assert texts(path) == ["Backed up.", "Second.", "Third."]
    assert len(texts("replaced.db")) == 51


@pytest.mark.parametrize("state", ["idle", "busy", "killed"])
def test_or_copied_over_it(path, cli, state, no_checkpoints):
    with opened(path) as memory:
        memory.remember("Backed up.")
        cli("backup", "backup.db", "--db", path)
        memory.remember_all(f"Rolled back {n}." for n in range(500))
        memory._transport.service.database.checkpoint()
        if state != "idle":
            memory.remember("Only in the WAL.")
        assert len(memory.lessons()) > 500
        if state == "killed":
            path = shutil.copytree(path.parent, Path("left")) / path.name
        shutil.copy("backup.db", path)
        with opened(path) if state == "killed" else memory as next_user:
            next_user.remember("Second.")
    assert texts(path) == ["Backed up.", "Second."]


def test_a_server_and_a_program_both_outlive_that(path, cli, no_checkpoints):
    with Server(path, encoder="none") as server, opened(path) as memory:
        served = Memory(server.url, outbox=False, retries=0)
        memory.remember("Backed up.")
        cli("backup", "backup.db", "--db", path)
        memory.remember("Rolled back.")
        memory._transport.service.database.checkpoint()
        memory.remember("Only in the WAL.")
        assert len(served.lessons()) == 3
        shutil.copy("backup.db", path)
        memory.remember("Second.")
        served.remember("Third.")
    assert texts(path) == ["Backed up.", "Second.", "Third."]


def test_a_wal_that_holds_a_restore_by_sqlite_itself_is_kept(path, cli, no_checkpoints):
    with opened(path) as memory:
        cli("backup", "monday.db", "--db", path)
        for n in range(3):
            memory.remember(f"Tuesday {n}.")
        cli("backup", "tuesday.db", "--db", path)
        for name in ("monday.db", "tuesday.db"):
            memory._transport.service.database.checkpoint()
            with closing(sqlite3.connect(name)) as saved, closing(sqlite3.connect(path)) as live:
                saved.backup(live)
        memory.remember("Wednesday.")
        left = shutil.copytree(path.parent, Path("left")) / path.name
    assert texts(left) == texts(path) == ["Tuesday 0.", "Tuesday 1.", "Tuesday 2.", "Wednesday."]


@posix
def test_no_write_is_acknowledged_into_a_file_that_was_deleted(path):
    with opened(path) as memory:
        memory.remember("First.")
        path.unlink()
        with pytest.raises(UnavailableError, match="unable to open"):
            memory.remember("Second.")
    assert not path.exists()


@contextmanager
def no_writes(location):
    if location.startswith("postgresql"):
        refuse = "BEGIN RAISE disk_full; END"
        run_sql(
            location,
            f"CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql AS $$ {refuse} $$",
            *(
                f"CREATE TRIGGER no_room BEFORE INSERT ON {table} EXECUTE FUNCTION no_room()"
                for table in ("events", "vectors")
            ),
        )
        yield
        run_sql(location, "DROP FUNCTION no_room CASCADE")
        return
    import resource

    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


@posix
@pytest.mark.parametrize("reopened", [False, True])
def test_questions_are_answered_on_a_full_disk(new_database, monkeypatch, reopened):
    location = new_database()
    with opened(location) as writer:  # with no encoder, so a search has vectors to store
        writer.pin(writer.remember("Never ask for a password."))
        episode = writer.episode()
    monkeypatch.setattr(time, "time_ns", lambda real=time.time_ns: real() + 7_200 * 10**9)
    memory = Memory.open(location, model="m")
    if reopened:
        memory.close()
    with memory:
        with no_writes(location):
            with pytest.raises(UnavailableError):
                memory.observe("No room.")
            answers = [
                memory.should_act("les_1").action,
                len(memory.playbook().lessons),
                len(memory.search("credentials")),
                memory.duplicates(),
                memory.get_episode(episode.id).status,
            ]
        assert answers == ["act", 1, 1, [], "open"]
        assert memory.get_episode(episode.id).status == "expired"


READ_ONLY = """
import sys
from lessonledger import Memory, UnavailableError
from memory_service.cli import main

for path in sys.argv[1:]:
    for command in (["verify"], ["export"], ["backup", path.replace("/", "-")]):
        main([*command, "--db", path], standalone_mode=False)
    memory = Memory.open(path, model="m", encoder="none")
    memory = memory.using(project=memory.projects()[0])
    assert memory.decisions() and memory.episodes()
    try:
        memory.remember("New.")
    except UnavailableError:
        continue
    sys.exit(f"{path} took a write")
"""


@posix
def test_a_store_that_cannot_be_written_to_can_be_read(path, cli, no_checkpoints):
    for folder in ("backup", "crashed", "old", "protected"):
        Path(folder).mkdir()
    with opened(path) as memory:
        memory.remember("Be brief.")
        memory.episode()
        for folder in ("backup", "protected"):
            cli("backup", f"{folder}/memory.db", "--db", path)
        for suffix in ("", "-wal"):
            shutil.copy(f"{path}{suffix}", "crashed")
    released = Path(__file__).parent.parent / "formats" / "0001" / "memory.db.gz"
    Path("old/memory.db").write_bytes(gzip.decompress(released.read_bytes()))
    stores = [f"{folder}/memory.db" for folder in ("backup", "crashed", "old", "protected")]
    for each in (*stores, "crashed/memory.db-wal"):
        Path(each).chmod(0o444)
    for folder in ("backup", "crashed", "old"):
        Path(folder).chmod(0o555)

    def contents():
        return {file: file.read_bytes() for each in stores for file in Path().glob(f"{each}*")}

    before = contents()
    as_a_user = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    done = subprocess.run(
        [*as_a_user, sys.executable, "-c", READ_ONLY, *stores], capture_output=True
    )
    assert done.returncode == 0, done.stderr.decode()
    assert contents() == before


@pytest.mark.parametrize(
    "location",
    [
        "host=127.0.0.1 port=1 user=u password=hunter2 dbname=a",
        "dbname = a password = 'hunter2'",
        "Server=db;Database=a;User Id=u;Password=hunter2;",
        "postgresql:/u:hunter2@db/a",
        Path("postgres://u:hunter2@db"),
        "u:hunter2@db:5432",
        "DATABASE_URL=postgresql://u:hunter2@db/a",
        "jdbc:postgresql://db/a?password=hunter2",
        "'postgresql://u:hunter2@db/a'",
        "mysql://u:hunter2@db/a",
    ],
)
def test_a_connection_string_is_never_taken_for_a_file(location, cli):
    with pytest.raises(InvalidInputError, match="postgresql://USER") as refusal:
        Memory.open(location)
    assert "hunter2" not in str(refusal.value)
    assert not list(Path().iterdir())


@pytest.mark.parametrize("name", ["lr=0.1 seed=2.db", "ann@example.com.db", "100% a?b#c.db"])
def test_an_odd_name_is_still_a_file(name, cli):
    assert texts(name) == []
    assert Path(name).exists()


def test_a_writer_outwaits_a_system_that_gives_up_on_locks(path, monkeypatch):
    """As Windows does after ten seconds."""
    refusals, lock = iter(range(3)), portalocker.lock

    def impatient(file, flags):
        if next(refusals, None) is not None:
            raise portalocker.AlreadyLocked
        lock(file, flags)

    with opened(path) as memory:
        monkeypatch.setattr(portalocker, "lock", impatient)
        assert memory.remember("Waited.").id == "les_1"
