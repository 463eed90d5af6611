import pytest

from lessonledger import Memory
from tests.client.outage import Line


@pytest.fixture
def line(server):
    yield (line := Line(server))
    line.cut()


@pytest.fixture
def direct(server, project):
    """Sees what has really arrived."""
    with Memory(server.url, project=project, agent="other", model="m", outbox=False) as memory:
        yield memory


@pytest.fixture
def agent(line, project):
    """Has reached the server once, over a line that can be cut."""
    with Memory(line.url, project=project, agent="a", model="m", retries=0) as memory:
        memory.remember("Under test.")
        yield memory
