"""MCP's streamable HTTP, as routes of the API.

A tool's requests go back in at the API's front door, in this process and with the caller's own
headers. So a tool can do just what its caller could do over plain HTTP, and no more.
"""

import asyncio
import importlib
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any
from urllib.parse import parse_qsl

from litestar import post
from litestar.types import ASGIApp, Receive, Scope, Send

from lessonledger import AsyncMemory, InvalidInputError
from lessonledger.wire.common import checked_project

_PATHS = ["/mcp", "/v1/projects/{project:str}/mcp"]
_SETTINGS = ("project", "agent", "model")
_MEMORY = "lessonledger.memory"


class McpOverHttp:
    """`api` gives the guarded application, and `bound_agent` the agent of a request's token."""

    def __init__(
        self, api: Callable[[], ASGIApp], bound_agent: Callable[[Scope], str | None]
    ) -> None:
        self._api, self._bound_agent = api, bound_agent
        self._wanted = asyncio.Event()

        # Not an `asgi` handler, which litestar cannot route with a path parameter. A GET is
        # answered 405, which tells a client that this server has no stream of its own to offer.
        @post(_PATHS, name="mcp")
        async def respond() -> ASGIApp:
            return self._respond

        self.routes = [respond]

    @asynccontextmanager
    async def lifespan(self, _app: object) -> AsyncIterator[None]:
        self._sessions: asyncio.Future[Any] = asyncio.get_running_loop().create_future()
        running = asyncio.create_task(self._run_once_wanted())
        try:
            yield
        finally:
            running.cancel()
            await asyncio.wait([running])

    async def _run_once_wanted(self) -> None:
        """Loads the SDK on first use, since that takes seconds and many servers never need it."""
        await self._wanted.wait()
        try:
            sdk = await asyncio.to_thread(importlib.import_module, f"{__package__}.server")
        except ImportError as error:
            self._sessions.set_exception(error)
            return
        sessions = sdk.http_sessions(lambda scope: scope[_MEMORY])
        async with sessions.run():
            self._sessions.set_result(sessions)
            await asyncio.Future()

    async def _respond(self, scope: Scope, receive: Receive, send: Send) -> None:
        from .in_process import InProcess

        query = _query(scope)
        memory = AsyncMemory(
            InProcess(self._api(), scope),
            project=project_of(scope),
            agent=query.get("agent") or self._bound_agent(scope) or "mcp",
            model=query.get("model"),
        )
        self._wanted.set()
        sessions = await asyncio.shield(self._sessions)
        await sessions.handle_request({**scope, _MEMORY: memory}, receive, send)


def project_of(scope: Scope) -> str:
    """The project of a request that has been routed here: the one named, or its token's."""
    in_path, in_query = scope["path_params"].get("project"), _query(scope).get("project")
    if in_path and in_query not in (None, in_path):
        raise InvalidInputError("The path and the query name different projects")
    if (named := in_path or in_query) is not None:
        return checked_project(named)
    token = scope.get("auth")
    return (token and token.project) or "default"


def _query(scope: Scope) -> dict[str, str]:
    """Reads the query, refusing unknown names, or lessons could go to the wrong project."""
    fields: dict[str, str] = {}
    for name, value in parse_qsl(scope["query_string"].decode("latin-1"), keep_blank_values=True):
        if name not in _SETTINGS:
            raise InvalidInputError(f"The query takes {', '.join(_SETTINGS)}, not {name[:40]!a}")
        if fields.setdefault(name, value) != value:
            raise InvalidInputError(f"{name!a} is given twice")
    return fields
