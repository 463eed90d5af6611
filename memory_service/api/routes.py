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
from lessonledger.wire.common import EXPECTS, Operation
from memory_service.service import HANDLERS, Service
from memory_service.service.access import perform_as
from memory_service.service.decoding import decode

from .limiter import ConcurrencyLimiter

Act = Callable[..., Any]

_MOST_EXPECTATIONS = 100
_encode = msgspec.json.Encoder().encode


def route(
    service: Service,
    limiter: ConcurrencyLimiter,
    model_limiter: ConcurrencyLimiter,
    operation: Operation[Any, Any],
) -> HTTPRouteHandler:
    handler, is_query = HANDLERS[operation], operation.method == "GET"

    def perform(act: Act, project: str, body: bytes, ids: list[str], expects: str) -> bytes:
        request = decode(operation.request, body, is_query=is_query)
        return _encode(act(service.project(project, _expectations(expects)), request, *ids))

    async def respond(request: Request[Any, Any, Any]) -> ASGIResponse:
        project, *ids = request.path_params.values() or ["default"]
        body = query_as_json(request.scope["query_string"]) if is_query else await request.body()
        token = request.scope["auth"]
        act: Act = handler.run if token is None else partial(perform_as, token, operation)
        work = partial(perform, act, project, body, ids, request.headers.get(EXPECTS, ""))
        # A project's reads have a limit of their own, so that they never queue behind its writes.
        may_wait = handler.waits_for_models or (is_query and "task" in request.query_params)
        answer = await (model_limiter if may_wait else limiter).run((project, is_query), work)
        return ASGIResponse(body=answer, media_type="application/json")

    path = operation.route.replace("}", ":str}")
    options = {"http_method": operation.method, "name": operation.name, "status_code": 200}
    return HTTPRouteHandler(path, **options)(respond)  # type: ignore[arg-type]


def _expectations(header: str) -> dict[str, str]:
    found = dict(parse_qsl(header))
    if len(found) > _MOST_EXPECTATIONS or "\0" in "".join(found.values()):
        raise InvalidInputError(f"`{EXPECTS}` takes up to {_MOST_EXPECTATIONS} ids, and no NUL")
    return found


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
