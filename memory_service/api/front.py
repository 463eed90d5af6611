"""The outermost layer, through which every request comes and goes."""

from collections.abc import Awaitable
from time import perf_counter

import msgspec
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from .gate import Gate
from .guard import refusal
from .logs import log_request
from .meter import Meter
from .problems import MEDIA_TYPE

_ALWAYS_LOGGED = frozenset({401, 403, 429, *range(500, 600)})


def front(app: ASGIApp, gate: Gate, meter: Meter, *, access_log: bool) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        if "method" not in scope:
            return await app(scope, receive, send)
        began = perf_counter()

        def observed(message: Message) -> Awaitable[None]:
            if message["type"] == "http.response.start":
                status, seconds = message["status"], perf_counter() - began
                meter.count((scope["method"], scope.get("path_template", "")), status, seconds)  # type: ignore[typeddict-item]
                if access_log or status in _ALWAYS_LOGGED:
                    log_request(scope, status, seconds)
            return send(message)

        if (problem := refusal(scope, needs_token=gate.needs_token)) is None:
            return await app(scope, receive, observed)
        body = msgspec.json.encode(problem)
        response = ASGIResponse(body=body, status_code=problem.status, media_type=MEDIA_TYPE)
        return await response(scope, receive, observed)

    return serve
