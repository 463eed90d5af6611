"""The outermost ASGI middleware: it counts and logs requests, and refuses cross-site ones."""

from collections.abc import Awaitable
from time import perf_counter
from typing import Any

import msgspec
from litestar import Litestar
from litestar.response.base import ASGIResponse
from litestar.types import Message, Receive, Send

from .monitoring.logs import log_request
from .monitoring.metrics import RequestMetrics
from .problems import MEDIA_TYPE
from .security.authentication import Authenticator
from .security.same_origin import refusal

_ALWAYS_LOGGED = frozenset({401, 403, 429, *range(500, 600)})


class OuterMiddleware:
    def __init__(
        self,
        app: Litestar,
        authenticator: Authenticator,
        metrics: RequestMetrics,
        *,
        access_log: bool,
    ) -> None:
        self.app = app
        self._authenticator = authenticator
        self._count = metrics.count
        self._access_log = access_log

    async def __call__(self, scope: Any, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        began = perf_counter()

        # Quoted, or the annotation would be built again for every request.
        def observed(message: Message) -> "Awaitable[None]":
            if message["type"] == "http.response.start":
                status, seconds = message["status"], perf_counter() - began
                self._count((scope["method"], scope.get("path_template", "")), status, seconds)
                if self._access_log or status in _ALWAYS_LOGGED:
                    log_request(scope, status, seconds)
            return send(message)

        if (problem := refusal(scope, needs_token=self._authenticator.needs_token)) is None:
            return await self.app(scope, receive, observed)
        body = msgspec.json.encode(problem)
        response = ASGIResponse(body=body, status_code=problem.status, media_type=MEDIA_TYPE)
        return await response(scope, receive, observed)
