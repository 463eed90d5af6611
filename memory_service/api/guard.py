"""Keeps web pages away from a server on loopback, so that none can write into an agent's prompt."""

import ipaddress
from functools import lru_cache
from urllib.parse import urlsplit

import msgspec
from litestar.response.base import ASGIResponse
from litestar.types import ASGIApp, Receive, Scope, Send

from lessonledger.wire.common import Problem

from .problems import MEDIA_TYPE, problem


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def loopback_guard(app: ASGIApp) -> ASGIApp:
    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        refusal = _refusal(scope) if "method" in scope else None
        if refusal is None:
            await app(scope, receive, send)
            return
        body = msgspec.json.encode(refusal)
        response = ASGIResponse(body=body, status_code=refusal.status, media_type=MEDIA_TYPE)
        await response(scope, receive, send)

    return guarded


def _refusal(scope: Scope) -> Problem | None:
    headers = dict(scope["headers"])
    host = headers.get(b"host", b"")
    # Another name that resolves to this machine is how DNS rebinding gets in.
    if not _names_loopback(host):
        return problem(403, "The Host header must name a loopback address or localhost")
    if headers.get(b"origin", b"http://" + host) != b"http://" + host:
        return problem(403, "The Origin header names another site")
    # A page cannot send JSON to another site without asking first, and nothing here says yes.
    media_type = headers.get(b"content-type", b"").partition(b";")[0].strip().lower()
    if scope.get("method") == "POST" and media_type != b"application/json":
        return problem(415, "The Content-Type header must be application/json")
    return None


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host.decode("latin-1")).hostname or "")
    except ValueError:
        return False
