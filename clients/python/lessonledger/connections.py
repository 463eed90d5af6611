"""HTTP connections to one server, kept open between requests.

They are the standard library's, which takes a third of httpx's time for each request.
"""

import os
import ssl
import weakref
from base64 import b64encode
from contextlib import suppress
from functools import cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import SplitResult, quote, unquote, urlsplit

from .errors import InvalidInputError, UnavailableError
from .wire.common import is_loopback

_CONNECT_SECONDS = 5.0


class Connections:
    """Safe to share between threads, and to use on both sides of a fork."""

    def __init__(self, url: str, token: str | None) -> None:
        self._arguments = (url, token)
        self._url = _parsed(url, "The memory's URL")
        self._proxy = _proxy_for(self._url)
        self._prefix = quote(self._url.path.rstrip("/"), safe="/%")
        self.address = f"{self._url.scheme}://{self._url.netloc.rpartition('@')[2]}{self._prefix}"
        """The URL without its password."""
        self._headers = {"content-type": "application/json", **_login("authorization", self._url)}
        if token:
            self._headers["authorization"] = f"Bearer {token}"
        if self._proxy and self._url.scheme == "http":
            self._prefix = self.address
            self._headers |= _login("proxy-authorization", self._proxy)
        self._idle: list[HTTPConnection] = []
        self._process = os.getpid()
        weakref.finalize(self, _close_all, self._idle)

    def __reduce__(self) -> tuple[object, ...]:
        return Connections, self._arguments

    def exchange(
        self, method: str, path: str, body: bytes | None, timeout: float
    ) -> tuple[int, bytes]:
        """One request, and the status and body of its answer. Redirects are not followed."""
        connection = None
        try:
            connection = self._reuse() or self._connect(min(timeout, _CONNECT_SECONDS))
            connection.sock.settimeout(timeout)
            with suppress(BrokenPipeError, ConnectionResetError):  # it may have refused the body
                connection.request(method, self._prefix + path, body, self._headers)
            response = connection.getresponse()
            answer = response.status, response.read()
        except (OSError, HTTPException) as error:
            if connection:
                connection.close()
            trouble = UnavailableError(f"The memory at {self.address} cannot be reached: {error}")
            trouble.timed_out = isinstance(error, TimeoutError)
            trouble.may_have_arrived = connection is not None
            raise trouble from error
        if not response.will_close:
            self._idle.append(connection)
        return answer

    def close(self) -> None:
        """A later request opens another connection."""
        _close_all(self._idle)

    def _reuse(self) -> HTTPConnection | None:
        if self._process != os.getpid():  # or parent and child would read each other's answers
            self.close()
            self._process = os.getpid()
        with suppress(IndexError):
            while not _is_alive(connection := self._idle.pop()):
                connection.close()
            return connection
        return None

    def _connect(self, timeout: float) -> HTTPConnection:
        host, port = _place(self._proxy or self._url)
        if self._url.scheme == "http":
            connection = HTTPConnection(host, port, timeout)
        else:
            connection = HTTPSConnection(host, port, timeout=timeout, context=self._tls)
            if self._proxy:
                login = _login("proxy-authorization", self._proxy)
                connection.set_tunnel(*_place(self._url), headers=login)
        connection.connect()
        return connection

    @cached_property
    def _tls(self) -> ssl.SSLContext:
        return ssl.create_default_context()


def _close_all(idle: list[HTTPConnection]) -> None:
    with suppress(IndexError):
        while True:
            idle.pop().close()


def _is_alive(idle: HTTPConnection) -> bool:
    """An idle connection has nothing to read until the server closes it."""
    try:
        idle.sock.setblocking(False)
        idle.sock.recv(1)
    except OSError as error:
        return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
    return False


def _parsed(text: str, name: str) -> SplitResult:
    try:
        url = urlsplit(text)
        host, _ = _place(url)
        if not host.encode("idna") or url.query or url.fragment or " " in host:
            raise ValueError("it must have a host, and no spaces, ? or #")
    except ValueError as error:
        raise InvalidInputError(f"{name} is not valid: {error}") from None
    return url


def _place(url: SplitResult) -> tuple[str, int]:
    return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)


def _proxy_for(url: SplitResult) -> SplitResult | None:
    """The one that the environment names. To a proxy, `localhost` would be another machine."""
    if is_loopback(url.hostname or ""):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(url.netloc.rpartition("@")[2]):
        return None
    if "://" in proxy and not proxy.startswith("http://"):
        raise InvalidInputError(
            f"Only an http:// proxy can be used. Add {url.hostname} to NO_PROXY"
        )
    return _parsed("http://" + proxy.removeprefix("http://"), "The proxy's URL")


def _login(header: str, url: SplitResult) -> dict[str, str]:
    if url.username is None:
        return {}
    credentials = unquote(f"{url.username}:{url.password or ''}")
    return {header: f"Basic {b64encode(credentials.encode()).decode()}"}
