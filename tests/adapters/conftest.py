import os

import pytest

from lessonledger import Memory
from tests.adapters.scripted import Script

os.environ.update(
    HF_HUB_DISABLE_TELEMETRY="1",
    LANGCHAIN_TRACING_V2="false",
    LANGSMITH_TRACING="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    OTEL_SDK_DISABLED="true",
)


@pytest.fixture
def memory(server, project):
    """Has no model, so a name can come only from the framework."""
    with Memory(server.url, project=project, agent="tester") as memory:
        for user in ("ann", "bob"):
            memory.pin(memory.remember(f"Greet {user}.", scope={"user": user}))
        yield memory


@pytest.fixture
def script():
    return Script()


PASSED = ("ann", "reported", 1)


def outcomes(memory):
    return [(each.task, each.status, each.value) for each in memory.episodes()]


def failing_once(**attributes):
    errors = [RuntimeError("It broke")]
    vars(errors[0]).update(attributes)

    def fail():
        if errors:
            raise errors.pop()

    return fail
