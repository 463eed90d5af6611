"""The service inside this process. Requests pass the same checks as over HTTP."""

import asyncio
import os
from importlib.util import find_spec
from typing import Any

from .steps import Call


class Embedded:
    def __init__(self, database: str | os.PathLike[str], **settings: Any) -> None:
        if find_spec("memory_service") is None:
            raise ImportError(
                "Memory.open runs the service in this process, and only the client is installed. "
                "Use a server, with Memory(url); or uninstall lessonledger-client, and then "
                "install lessonledger."
            )
        from memory_service.bootstrap import open_service

        self.service = open_service(database, **settings)

    def send(self, project: str, call: Call) -> Any:
        return self.service.perform(project, call.operation, call.body(), *call.ids)

    async def send_async(self, project: str, call: Call) -> Any:
        return await asyncio.to_thread(self.send, project, call)

    def close(self) -> None:
        self.service.close()

    async def close_async(self) -> None:
        self.close()
