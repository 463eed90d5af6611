"""As the shared fixtures, but with the real models."""

import pytest

from lessonledger import Memory
from tests.servers import Server


@pytest.fixture(scope="session")
def store(database):
    with Memory.open(database) as opened:
        yield opened


@pytest.fixture
def file(tmp_path):
    return tmp_path / "memory.db"


@pytest.fixture(scope="session")
def _local_store(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("search") / "memory.db") as opened:
        yield opened


@pytest.fixture
def local(_local_store, project):
    """On SQLite alone, for what is slow and has no SQL of its own."""
    return _local_store.using(project=project, agent="tester", model="m")


@pytest.fixture(scope="session")
def served_file(tmp_path_factory):
    return tmp_path_factory.mktemp("served") / "memory.db"


@pytest.fixture(scope="session")
def server(served_file):
    with Server(served_file) as running:
        yield running
