"""Stores and servers. Most tests share one of each, and keep apart by having their own project."""

import os
import signal
import uuid

import httpx
import pytest
from click.testing import CliRunner

from lessonledger import Memory
from memory_service.cli import main
from tests.servers import Postgres, Server, postgres_programs

# A shell's background job ignores Ctrl-C, and so would the programs that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

for variable in [name for name in os.environ if name.startswith("LESSONLEDGER_")]:
    del os.environ[variable]


@pytest.fixture(scope="session", autouse=True)
def _outboxes(tmp_path_factory):
    """No test, nor any program that one starts, writes to the user's own state folder."""
    folder = tmp_path_factory.mktemp("outboxes")
    os.environ["XDG_STATE_HOME"] = os.environ["LESSONLEDGER_OUTBOX"] = str(folder)
    return folder


@pytest.fixture(autouse=True)
def outbox(_outboxes, monkeypatch):
    """One for each test, since a port that is free now may have been another test's server."""
    monkeypatch.setenv("LESSONLEDGER_OUTBOX", str(folder := _outboxes / uuid.uuid4().hex))
    return folder


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI a skip is a failure, except for reference data that is not part of the project."""
    report = yield
    if os.environ.get("CI") and report.skipped and "../shared" not in str(report.longrepr):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def postgres():
    if postgres_programs() is None:
        pytest.skip("PostgreSQL's server is not installed (apt-get install postgresql)")
    cluster = Postgres()
    yield cluster
    cluster.close()


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    """Makes empty databases, of each kind in turn."""
    if request.param == "postgresql":
        return request.getfixturevalue("postgres").new_database
    return lambda: str(tmp_path_factory.mktemp("store") / "memory.db")


@pytest.fixture(scope="session")
def database(new_database):
    return new_database()


@pytest.fixture(scope="session")
def store(database):
    """Embedded, with no encoder: lessons are the same only if their texts are."""
    with Memory.open(database, encoder="none") as opened:
        yield opened


@pytest.fixture
def project():
    return f"p{uuid.uuid4().hex[:12]}"


@pytest.fixture
def memory(store, project):
    return store.using(project=project, agent="tester", model="m")


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("served") / "memory.db", encoder="none") as running:
        yield running


@pytest.fixture(scope="session")
def _connection(server):
    with httpx.Client(timeout=60) as client:
        yield client


@pytest.fixture
def http(_connection, server, project):
    """Plain HTTP, with paths relative to this test's project."""
    _connection.base_url = f"{server.url}/v1/projects/{project}"
    return _connection


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs `lessonledger` in an empty folder, and returns its output."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, status=0, **options):
        result = CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )
        assert result.exit_code == status, result.output
        return result.output

    return run
