"""The service over HTTP. Every write has a key, so any request may be tried again."""

import hashlib
import json
import math
import random
import time
from typing import Any
from urllib.parse import quote, urlencode

import msgspec

from .connections import Connections
from .errors import (
    InvalidInputError,
    LedgerError,
    TooLargeError,
    UnavailableError,
    error_for,
)
from .steps import Call
from .transport import Transport
from .wire.common import EXPECTS, MAX_BODY_BYTES, Problem, as_term

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_MAX_QUERY = 60_000

# Its own generator, so that a retry does not disturb a program's seeded one.
_jitter = random.SystemRandom()


class Remote(Transport):
    def __init__(self, url: str, token: str | None, timeout: float, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise InvalidInputError(
                f"{url!r} does not begin with http:// or https://. "
                "For a file, use Memory.open, or --db on the command line"
            )
        token = token and token.strip()
        if token and not (token.isascii() and token.isprintable()):
            raise InvalidInputError("The token has a character that no token has")
        self._connections = Connections(url, token)
        self._timeout, self._retries = timeout, retries
        self.address = self._connections.address
        self.token_hash = hashlib.sha256((token or "").encode()).hexdigest()[:16]
        self.identity = (url, self.token_hash, timeout)
        """Equal for two that would send the same write in the same way."""

    def send(self, project: str, call: Call) -> Any:
        request, timeout = as_request(project, call), min(self._timeout, call.patience or math.inf)
        headers = {EXPECTS: urlencode(call.expects)} if call.expects else {}
        retry, may_have_arrived = 0, False
        while True:
            try:
                return answer_in(call, *self._connections.exchange(*request, timeout, headers))
            except UnavailableError as error:
                may_have_arrived |= error.may_have_arrived
                if retry >= self._retries or call.once or (call.patience and error.timed_out):
                    error.may_have_arrived = may_have_arrived
                    raise
            time.sleep(min(_FIRST_PAUSE * 2.0**retry, _LONGEST_PAUSE) * _jitter.uniform(0.5, 1))
            retry += 1

    def close(self) -> None:
        self._connections.close()


def as_request(project: str, call: Call) -> tuple[str, str, bytes | None]:
    """The method, the path with its query, and the body."""
    operation, body = call.operation, call.body()
    if len(body) > MAX_BODY_BYTES:
        raise TooLargeError(f"The body is over {MAX_BODY_BYTES:,} bytes")
    path = operation.route.replace("{id}", "{}").format(*map(_segment, call.ids), project=project)
    if operation.method == "GET":
        return "GET", f"{path}?{_query(json.loads(body))}", None
    return "POST", path, body


def answer_in(call: Call, status: int, body: bytes) -> Any:
    try:
        if status == 200:
            return call.operation.read_answer(body)
        problem = msgspec.json.decode(body, type=Problem)
    except (msgspec.DecodeError, UnicodeDecodeError):
        detail = f"The server answered {status}, but not as Lesson Ledger does. Is the URL right?"
        # A proxy's 404 does not mean that an id is unknown.
        raise (LedgerError(detail) if status == 404 else error_for(status, detail)) from None
    hint = ". This client takes it from LESSONLEDGER_TOKEN, or as `token`" if status == 401 else ""
    raise error_for(status, problem.detail + hint, problem.item)


def _segment(id: str) -> str:
    return quote(id, safe="", errors="surrogatepass").replace(".", "%2E") or "-"


def _query(fields: dict[str, Any]) -> str:
    terms = {k: as_term(v) if isinstance(v, bool) else v for k, v in fields.items()}
    query = urlencode(terms, doseq=True, errors="surrogatepass")
    if len(query) > _MAX_QUERY:
        longest = max(terms, key=lambda name: len(str(terms[name])))
        raise InvalidInputError(f"`{longest}` is too long for a URL")
    return query
