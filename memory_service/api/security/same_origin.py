"""Keeps other sites' pages away from the server, so that none can write into an agent's prompt."""

from functools import lru_cache
from urllib.parse import urlsplit

from litestar.exceptions import HTTPException
from litestar.types import Scope

from lessonledger.wire.common import Problem, is_loopback

from ..problems import problem

_FORMS = ("/sign-in", "/sign-out")


def refusal(scope: Scope, *, needs_token: bool) -> Problem | None:
    headers = dict(scope["headers"])
    host = headers.get(b"host", b"")
    # Another name that resolves to this machine is how DNS rebinding gets in. It brings no token.
    if not needs_token and not _names_loopback(host):
        return problem(
            403, "Without tokens, the Host header must be a loopback address or localhost"
        )
    origin = headers.get(b"origin")
    if origin is not None and origin not in (b"http://" + host, b"https://" + host):
        return problem(403, "The Origin header names another site")
    return None


def insist_on_json(scope: Scope) -> None:
    """A page cannot send JSON to another site without asking first, and nothing here says yes."""
    media_type = dict(scope["headers"]).get(b"content-type", b"").partition(b";")[0]
    if media_type.strip().lower() != b"application/json" and scope["path_template"] not in _FORMS:
        raise HTTPException("The Content-Type header must be application/json", status_code=415)


@lru_cache(maxsize=64)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit("//" + host.decode("latin-1")).hostname or "")
    except ValueError:
        return False
