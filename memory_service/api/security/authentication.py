"""Who is asking? Every request that needs a token is checked here, once its route is known."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from litestar.connection import ASGIConnection
from litestar.exceptions import NotAuthorizedException, TooManyRequestsException
from litestar.types import ASGIApp, Receive, Scope, Send

from lessonledger.errors import UnavailableError
from memory_service.ledger.sqlite import SqliteDatabase
from memory_service.service import Service
from memory_service.service.tokens import POLL_SECONDS, SECRET, Token, Tokens

from ..shared_memory import SharedMemory
from . import rights
from .same_origin import insist_on_json

COOKIE = "lessonledger_token"

_CHALLENGE = {"WWW-Authenticate": 'Bearer realm="Lesson Ledger"'}
# Marks the calls that an MCP tool makes, whose own request has already been counted.
_INNER = "lessonledger.inner"


class Authenticator:
    def __init__(
        self, service: Service, shared: SharedMemory, rate_limit: float, *, public: bool
    ) -> None:
        self._tokens = Tokens(service.database)
        self._shared = shared
        self._rate_limit = rate_limit
        # Its own threads, so that a crowd of slow requests does not delay checking others' tokens.
        on_sqlite = isinstance(service.database, SqliteDatabase)
        self._threads = None if on_sqlite else ThreadPoolExecutor(8, thread_name_prefix="tokens")
        self._stopping = threading.Event()
        self.needs_token = public or self._tokens.exist()

    def start(self) -> None:
        threading.Thread(target=self._watch, name="tokens", daemon=True).start()

    def stop(self) -> None:
        self._stopping.set()

    def middleware(self, app: ASGIApp) -> ASGIApp:
        async def checked(scope: Scope, receive: Receive, send: Send) -> None:
            scope["auth"] = None
            if self.needs_token and scope["path_template"] not in rights.OPEN:
                scope["auth"] = token = await self.identify(_secret(scope))
                if _INNER not in scope:
                    self._limit(token)
                rights.check(token, scope)
            if scope.get("method") == "POST":
                insist_on_json(scope)
            await app(scope, receive, send)

        return checked

    async def identify(self, secret: str | None) -> Token:
        if secret is None:
            detail = "This server needs a token: send `Authorization: Bearer llt_...`"
            raise NotAuthorizedException(detail, headers=_CHALLENGE)
        if not SECRET.fullmatch(secret):
            token = None
        elif self._threads is None:
            token = self._tokens.find(secret)
        else:
            loop = asyncio.get_running_loop()
            token = await loop.run_in_executor(self._threads, self._tokens.find, secret)
        if token is None:
            raise NotAuthorizedException("That token is unknown or revoked", headers=_CHALLENGE)
        return token

    def _limit(self, token: Token) -> None:
        if self._rate_limit and (wait := self._shared.admit(token.number, self._rate_limit)):
            detail = f"This token is over its {self._rate_limit:g} requests a second"
            raise TooManyRequestsException(detail, headers={"Retry-After": str(wait)})

    def _watch(self) -> None:
        """Closes an open server when the first token is made, at no cost to its requests."""
        while not self.needs_token and not self._stopping.wait(POLL_SECONDS):
            with suppress(UnavailableError):
                self.needs_token = self._tokens.exist()


def _secret(scope: Scope) -> str | None:
    headers = dict(scope["headers"])
    if header := headers.get(b"authorization"):
        scheme, _, secret = header.decode("latin-1").partition(" ")
        return secret.strip() if scheme.lower() == "bearer" else None
    # SameSite still lets through a page on another port, or on a sibling domain.
    if headers.get(b"sec-fetch-site", b"none") not in (b"same-origin", b"none"):
        return None
    return ASGIConnection[Any, Any, Any, Any](scope).cookies.get(COOKIE)
