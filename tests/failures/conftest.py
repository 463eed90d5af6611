import pytest

from lessonledger import Memory


@pytest.fixture(scope="session")
def _store_with_encoder(tmp_path_factory):
    with Memory.open(tmp_path_factory.mktemp("failures") / "memory.db") as opened:
        yield opened


@pytest.fixture
def reader(_store_with_encoder, project):
    """A memory that has the real encoder."""
    return _store_with_encoder.using(project=project, agent="tester", model="m")
