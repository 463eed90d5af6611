"""A transport that makes HTTP requests of the application itself, with no socket."""

from typing import Any
from urllib.parse import unquote

from litestar.types import ASGIApp, Scope

from lessonledger.remote import answer_in, as_request
from lessonledger.steps import Call
from lessonledger.transport import Transport

_SHARED = ("type", "asgi", "http_version", "scheme", "client", "server")
_CREDENTIALS = (b"host", b"authorization")


class InProcess(Transport):
    """Makes requests on behalf of the caller whose own request is `scope`."""

    def __init__(self, api: ASGIApp, scope: Scope) -> None:
        self._api = api
        self._caller = {name: value for name, value in scope.items() if name in _SHARED}
        self._headers = [header for header in scope["headers"] if header[0] in _CREDENTIALS]

    async def send_async(self, project: str, call: Call) -> Any:
        method, target, body = as_request(project, call)
        path, _, query = target.partition("?")
        scope: Any = {
            **self._caller,
            "method": method,
            "root_path": "",
            "path": unquote(path),
            "raw_path": path.encode(),
            "query_string": query.encode(),
            "headers": [*self._headers, (b"content-type", b"application/json")],
            "lessonledger.inner": True,
        }
        messages: list[Any] = []

        async def receive() -> Any:
            return {"type": "http.request", "body": body or b"", "more_body": False}

        async def send(message: Any) -> None:
            messages.append(message)

        await self._api(scope, receive, send)
        start, *parts = messages
        return answer_in(call, start["status"], b"".join(part["body"] for part in parts))
