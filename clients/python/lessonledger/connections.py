"""HTTP connections to one server, kept open between requests."""

import ssl
import weakref
from base64 import b64encode
from contextlib import suppress
from functools import cached_property
from urllib.request import getproxies, proxy_bypass

import httpx

from .errors import InvalidInputError, UnavailableError
from .threads import PerProcess
from .wire.common import is_loopback

_CONNECT_SECONDS = 5.0
_KEEP_ALIVE = httpx.Limits(keepalive_expiry=60)  # the server's is longer
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError)


class Connections:
    """Safe to share between threads, and to use on both sides of a fork.

    Each request in progress has an httpx transport to itself, because the time that a shared one
    takes grows with the square of its connections. A `Client` would add cookies, and log each URL.
    """

    def __init__(self, url: str, token: str | None) -> None:
        self._arguments = (url, token)
        self._url = _checked(url)
        self.address = str(self._url.copy_with(userinfo=b"")).rstrip("/")
        """The URL without its password."""
        self._headers = httpx.Headers({"content-type": "application/json"})
        if token:
            self._headers["authorization"] = f"Bearer {token}"
        elif self._url.userinfo:
            login = f"{self._url.username}:{self._url.password}".encode()
            self._headers["authorization"] = f"Basic {b64encode(login).decode()}"
        # A forked child needs its own connections, or it would read its parent's answers.
        self._idle = PerProcess(list[httpx.HTTPTransport])
        weakref.finalize(self, _close_all, self._idle)

    def __reduce__(self) -> tuple[object, ...]:
        return Connections, self._arguments

    def exchange(
        self, method: str, path: str, body: bytes | None, timeout: float, headers: dict[str, str]
    ) -> tuple[int, bytes]:
        """One request, and the status and body of its answer. Redirects are not followed."""
        limits = {"connect": min(timeout, _CONNECT_SECONDS), "read": timeout, "write": timeout}
        url, extensions = self.address + path, {"timeout": limits}
        request = httpx.Request(
            method, url, headers=self._headers, content=body, extensions=extensions
        )
        request.headers.update(headers)
        transport = self._take()
        try:
            response = transport.handle_request(request)
            return response.status_code, response.read()
        except httpx.RequestError as error:
            cause = str(error) or type(error).__name__
            trouble = UnavailableError(f"The memory at {self.address} cannot be reached: {cause}")
            trouble.timed_out = isinstance(error, httpx.TimeoutException)
            trouble.may_have_arrived = not isinstance(error, _NEVER_SENT)
            raise trouble from error
        finally:
            self._idle.get().append(transport)

    def close(self) -> None:
        """A later request opens another connection."""
        _close_all(self._idle)

    def _take(self) -> httpx.HTTPTransport:
        with suppress(IndexError):
            return self._idle.get().pop()
        return httpx.HTTPTransport(self._tls, proxy=_proxy_for(self._url), limits=_KEEP_ALIVE)

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        """The TLS context.

        Plain HTTP gets one with no certificates, since they are slow to load.
        """
        if self._url.scheme == "https":
            return httpx.create_ssl_context()
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def _close_all(idle: PerProcess[list[httpx.HTTPTransport]]) -> None:
    with suppress(IndexError):
        while True:
            idle.get().pop().close()


def _checked(text: str) -> httpx.URL:
    try:
        url = httpx.URL(text)
    except httpx.InvalidURL as error:
        raise InvalidInputError(f"The memory's URL is not valid: {error}") from None
    if not url.host or url.query or url.fragment:
        raise InvalidInputError("The memory's URL must have a host, and no query or fragment")
    return url


def _proxy_for(url: httpx.URL) -> str | None:
    """The proxy that the environment names, except for loopback addresses."""
    if is_loopback(url.host) or proxy_bypass(url.netloc.decode()):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
