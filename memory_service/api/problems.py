"""Every error as RFC 9457 problem details."""

from http import HTTPStatus
from typing import Any

import msgspec
from litestar import Request, Response
from litestar.exceptions import HTTPException

from lessonledger.errors import LedgerError, UnavailableError
from lessonledger.wire.common import MAX_BODY_BYTES, Problem

from .monitoring.logs import log

MEDIA_TYPE = "application/problem+json"

_DETAIL_END = 400
_DETAILS = {
    404: "There is no such route; /openapi.json lists them",
    405: "This route does not take that method. No route deletes or overwrites",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes",
}


def problem(status: int, detail: str, item: int | None = None) -> Problem:
    if len(detail) > 2 * _DETAIL_END:  # it quotes something enormous
        detail = f"{detail[:_DETAIL_END]}…{detail[-_DETAIL_END:]}"
    return Problem(HTTPStatus(status).phrase, status, detail, item)


def raw_problem(status: int, detail: str) -> bytes:
    """A whole response, for a request that never became one."""
    body = msgspec.json.encode(problem(status, detail))
    head = (
        f"HTTP/1.1 {status} {HTTPStatus(status).phrase}\r\ncontent-type: {MEDIA_TYPE}\r\n"
        f"content-length: {len(body)}\r\nconnection: close\r\n\r\n"
    )
    return head.encode() + body


def as_problem(request: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    headers = item = None
    if isinstance(error, UnavailableError):
        log.error("unavailable", extra={"fields": {"cause": error.detail}})
        status, detail, headers = error.status, error.detail, {"Retry-After": "1"}
    elif isinstance(error, LedgerError):
        status, detail, item = error.status, error.detail, error.item
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        detail = _DETAILS.get(status, error.detail)
    else:
        log.error("failed", exc_info=error)
        status, detail = 500, "The server failed; its log has the cause"
    return Response(
        problem(status, detail, item), status_code=status, media_type=MEDIA_TYPE, headers=headers
    )
