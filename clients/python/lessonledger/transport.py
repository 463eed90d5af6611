"""The two ways for a call to reach the service."""

from typing import Any, Protocol

from .steps import Call


class Transport(Protocol):
    def send(self, project: str, call: Call) -> Any: ...

    async def send_async(self, project: str, call: Call) -> Any: ...

    def close(self) -> None: ...

    async def close_async(self) -> None: ...
