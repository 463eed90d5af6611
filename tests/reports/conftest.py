import pytest

from lessonledger import Memory


@pytest.fixture
def remote(server, project):
    """The project of the `http` fixture, through the client."""
    with Memory(server.url, project=project, agent="tester", model="m") as memory:
        yield memory
