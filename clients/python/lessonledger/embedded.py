"""The service inside this process. Requests pass the same checks as over HTTP."""

import os
from importlib.util import find_spec
from typing import Any

import msgspec

from .steps import Call
from .transport import Transport


class Embedded(Transport):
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
        answer = self.service.perform(
            project, call.operation, call.body(), *map(str, call.ids), expects=call.expects
        )
        # Copied as HTTP would copy it, so that the caller cannot change what the service keeps.
        return call.operation.read_answer(msgspec.json.encode(answer))

    def close(self) -> None:
        self.service.close()
