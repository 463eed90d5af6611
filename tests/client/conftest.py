import pytest

from lessonledger import Memory
from lessonledger.outages import fallback_cache, offline_transport, outbox_sender
from tests.client.outage import Line, reserved_port


@pytest.fixture
def nowhere():
    """A URL that refuses connections."""
    with reserved_port() as holder:
        yield "http://{}:{}".format(*holder.getsockname())


@pytest.fixture
def line(server, monkeypatch):
    # So that a loaded machine is not an outage.
    for module in (fallback_cache, offline_transport, outbox_sender):
        monkeypatch.setattr(module, "PATIENCE", 60)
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
