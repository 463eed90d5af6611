"""How a call reaches the service: in this process, over HTTP, or over HTTP with an outbox."""

from functools import cached_property
from typing import Any

from .known_ids import KnownIds
from .steps import Call
from .threads import in_thread


class Transport:
    @cached_property
    def known_ids(self) -> KnownIds:
        return KnownIds()

    def send(self, project: str, call: Call) -> Any:
        raise NotImplementedError

    async def send_async(self, project: str, call: Call) -> Any:
        """On a thread, so that no connection belongs to an event loop."""
        return await in_thread(self.send, project, call)

    def close(self) -> None:
        pass
