"""The client's HTTP transport, with the application itself in place of a socket."""

from functools import cached_property
from typing import Any

import httpx
from litestar.types import ASGIApp, Scope

from lessonledger.remote import Remote

_CREDENTIALS = (b"host", b"authorization")


class InProcess(Remote):
    """Makes requests on behalf of the caller whose own request is `scope`."""

    def __init__(self, api: ASGIApp, scope: Scope) -> None:
        super().__init__("http://localhost", token=None, timeout=120.0, retries=0)
        self._api, self._outer = api, scope

    @cached_property
    def _async_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient(transport=httpx.ASGITransport(self._as_caller), trust_env=False)

    async def _as_caller(self, scope: Any, receive: Any, send: Any) -> None:
        outer = self._outer
        scope["headers"] = [
            *(header for header in scope["headers"] if header[0] not in _CREDENTIALS),
            *(header for header in outer["headers"] if header[0] in _CREDENTIALS),
        ]
        scope |= {"client": outer["client"], "server": outer["server"], "lessonledger.inner": True}
        await self._api(scope, receive, send)
