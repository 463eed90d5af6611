"""One route for each operation, made from its description."""

import json
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl

import msgspec
from litestar import Request
from litestar.handlers import HTTPRouteHandler
from litestar.response.base import ASGIResponse

from lessonledger.errors import InvalidInputError
from lessonledger.wire.common import Operation
from memory_service.ledger.sql import BusyError
from memory_service.service import HANDLERS, Service
from memory_service.service.access import perform_as
from memory_service.service.commits import Transaction
from memory_service.service.decoding import decode

from .lanes import Lanes
from .loop_commits import LoopCommits

Act = Callable[..., Any]

_SMALL_BODY = 16_000
_encode = msgspec.json.Encoder().encode


def route(
    service: Service, lanes: Lanes, commits: LoopCommits | None, operation: Operation[Any, Any]
) -> HTTPRouteHandler:
    handler, is_query = HANDLERS[operation], operation.method == "GET"

    def perform(act: Act, project: str, body: bytes, ids: list[str]) -> bytes:
        request = decode(operation.request, body, is_query=is_query)
        return _encode(act(service.project(project), request, *ids))

    async def perform_if_quick(act: Act, project: str, body: bytes, ids: list[str]) -> bytes | None:
        """On SQLite, handing a small request to a thread and back takes longer than doing it."""
        if commits is None or len(body) > _SMALL_BODY:
            return None
        request = decode(operation.request, body, is_query=is_query)
        if not handler.is_quick(request):
            return None

        def run(transaction: Transaction | None = None) -> bytes:
            here = service.project(project, on_event_loop=True, transaction=transaction)
            return _encode(act(here, request, *ids))

        try:
            return run() if is_query else await commits.run(run)
        except BusyError:
            return None

    async def respond(request: Request[Any, Any, Any]) -> ASGIResponse:
        project, *ids = request.path_params.values() or ["default"]
        body = query_as_json(request.scope["query_string"]) if is_query else await request.body()
        token = request.scope["auth"]
        act: Act = handler.run if token is None else partial(perform_as, token, operation)
        if (answer := await perform_if_quick(act, project, body, ids)) is None:
            # Two lanes a project, so that its reads pass its waiting writes.
            answer = await lanes.run((project, is_query), partial(perform, act, project, body, ids))
        return ASGIResponse(body=answer, media_type="application/json")

    path = operation.route.replace("}", ":str}")
    options = {"http_method": operation.method, "name": operation.name, "status_code": 200}
    return HTTPRouteHandler(path, **options)(respond)  # type: ignore[arg-type]


def query_as_json(query_string: bytes) -> bytes:
    """So that a query is checked by the same code, with the same messages, as a body."""
    fields: dict[str, Any] = {}
    text = query_string.decode(errors="surrogateescape")
    for name, value in parse_qsl(text, keep_blank_values=True, errors="surrogateescape"):
        if name == "where":
            fields.setdefault(name, []).append(value)
        elif name in fields:
            raise InvalidInputError(f"{name[:100]!a} is given twice")
        else:
            fields[name] = value
    return json.dumps(fields).encode()
