"""The service over HTTP. Every write has a key, so any request may be tried again."""

import asyncio
import copy
import json
import random
import time
from functools import cached_property
from typing import Any
from urllib.parse import quote, urlencode

import httpx
import msgspec

from .errors import (
    InvalidInputError,
    LedgerError,
    TooLargeError,
    UnavailableError,
    UnreachableError,
    error_for,
)
from .steps import Call
from .wire.common import MAX_BODY_BYTES, Problem, as_term

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 10.0
_MAX_QUERY = 60_000
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Remote:
    def __init__(self, url: str, token: str | None, timeout: float, retries: int) -> None:
        if not url.startswith(("http://", "https://")):
            raise InvalidInputError(f"{url!r} is not an HTTP URL. For a file, use Memory.open")
        self._url = url.rstrip("/")
        try:
            self.address = str(httpx.URL(self._url).copy_with(userinfo=b""))
        except httpx.InvalidURL as error:
            raise InvalidInputError(f"The memory's URL is not valid: {error}") from None
        self.identity = (self._url, token, timeout)
        self._retries = retries
        headers = {"content-type": "application/json"}
        if token:
            headers["authorization"] = f"Bearer {token}"
        self._headers = httpx.Headers(headers)
        self._timeout = httpx.Timeout(timeout, connect=min(timeout, 5.0)).as_dict()

    def twin(self) -> "Remote":
        """Make it before the first request, and it has connections of its own."""
        return copy.copy(self)

    @cached_property
    def _client(self) -> httpx.Client:
        return httpx.Client()

    @cached_property
    def _async_client(self) -> httpx.AsyncClient:
        return httpx.AsyncClient()

    def send(self, project: str, call: Call) -> Any:
        request, failures = self._request(project, call), list[Exception]()
        while True:
            try:
                return _answer(call, self._client.send(request))
            except (httpx.TransportError, UnavailableError) as error:
                failures.append(error)
                time.sleep(self._pause_after(call, failures))

    async def send_async(self, project: str, call: Call) -> Any:
        request, failures = self._request(project, call), list[Exception]()
        while True:
            try:
                return _answer(call, await self._async_client.send(request))
            except (httpx.TransportError, UnavailableError) as error:
                failures.append(error)
                await asyncio.sleep(self._pause_after(call, failures))

    def close(self) -> None:
        if client := vars(self).pop("_client", None):
            client.close()

    async def close_async(self) -> None:
        self.close()
        if client := vars(self).pop("_async_client", None):
            await client.aclose()

    def _request(self, project: str, call: Call) -> httpx.Request:
        operation, body = call.operation, call.body()
        if len(body) > MAX_BODY_BYTES:
            raise TooLargeError(f"The body is over {MAX_BODY_BYTES:,} bytes")
        route = operation.route.replace("{id}", "{}")
        url = self._url + route.format(*map(_segment, call.ids), project=project)
        if operation.method == "GET":
            url, body = f"{url}?{_query(json.loads(body))}", b""
        timeout = self._timeout
        if call.patience is not None:
            timeout = {name: min(limit or 0, call.patience) for name, limit in timeout.items()}
        extensions = {"timeout": timeout}
        return httpx.Request(
            operation.method, url, headers=self._headers, content=body, extensions=extensions
        )

    def _pause_after(self, call: Call, failures: list[Exception]) -> float:
        error, retries = failures[-1], len(failures) - 1
        timed_out = isinstance(error, httpx.TimeoutException)
        if retries < self._retries and not call.once and not (timed_out and call.patience):
            return min(_FIRST_PAUSE * 2.0**retries, _LONGEST_PAUSE) * _jitter.uniform(0.5, 1)
        if isinstance(error, LedgerError):
            raise error
        cause = str(error) or type(error).__name__
        unreachable = UnreachableError(f"The memory at {self.address} cannot be reached: {cause}")
        unreachable.timed_out = timed_out
        unreachable.may_have_arrived = not all(isinstance(each, _NEVER_SENT) for each in failures)
        raise unreachable from error


# Its own generator, so that a retry does not disturb a program's seeded one.
_jitter = random.Random()


def _segment(id: str) -> str:
    return quote(id, safe="", errors="surrogatepass").replace(".", "%2E") or "-"


def _query(fields: dict[str, Any]) -> str:
    terms = {k: as_term(v) if isinstance(v, bool) else v for k, v in fields.items()}
    query = urlencode(terms, doseq=True, errors="surrogatepass")
    if len(query) > _MAX_QUERY:
        longest = max(terms, key=lambda name: len(str(terms[name])))
        raise InvalidInputError(f"`{longest}` is too long for a URL")
    return query


def _answer(call: Call, response: httpx.Response) -> Any:
    try:
        if response.is_success:
            return msgspec.json.decode(response.content, type=call.operation.answer)
        problem = msgspec.json.decode(response.content, type=Problem)
    except msgspec.DecodeError:
        detail = (
            f"{response.url.host} answered {response.status_code}, but not as Lesson Ledger does"
        )
        if response.status_code == httpx.codes.NOT_FOUND:  # a proxy's, which says nothing of ids
            raise LedgerError(detail) from None
        raise error_for(response.status_code, detail) from None
    raise error_for(response.status_code, problem.detail, problem.item)
