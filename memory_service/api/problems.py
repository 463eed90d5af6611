"""Every error as RFC 9457 problem details."""

import logging
from http import HTTPStatus
from typing import Any

from litestar import Request, Response
from litestar.exceptions import HTTPException

from lessonledger.errors import LedgerError
from lessonledger.wire.common import MAX_BODY_BYTES, Problem

MEDIA_TYPE = "application/problem+json"

_log = logging.getLogger("lessonledger")
_DETAILS = {
    404: "There is no such route; /openapi.json lists them",
    405: "This route does not take that method. No route deletes or overwrites",
    413: f"The body is over {MAX_BODY_BYTES:,} bytes",
}


def problem(status: int, detail: str) -> Problem:
    return Problem(HTTPStatus(status).phrase, status, detail)


def as_problem(request: Request[Any, Any, Any], error: Exception) -> Response[Problem]:
    headers = None
    if isinstance(error, LedgerError):
        status, detail = error.status, error.detail
    elif isinstance(error, HTTPException):
        status, headers = error.status_code, error.headers
        detail = _DETAILS.get(status, error.detail)
    else:
        _log.error("%s %s failed", request.method, request.scope["path"], exc_info=error)
        status, detail = 500, "The server failed; its log has the cause"
    return Response(
        problem(status, detail), status_code=status, media_type=MEDIA_TYPE, headers=headers
    )
