"""Posting each change of decision to a webhook, as https://www.standardwebhooks.com specifies.

It runs in a thread of its own and holds no lock while it waits, so no request waits for it.
"""

import asyncio
import base64
import hmac
import html
import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from http import HTTPStatus
from ssl import SSLContext

import httpx
import msgspec

from lessonledger.errors import InvalidInputError, LedgerError
from lessonledger.wire.changes import Change
from memory_service.service import Service
from memory_service.service.deliveries import Deliveries, Delivery
from memory_service.web.figures import cut
from memory_service.web.news import headline

from .monitoring.logs import log

_POLL_SECONDS = 0.5
_TIMEOUT_SECONDS = 15
_LEASE_SECONDS = _TIMEOUT_SECONDS + 5
_LONGEST_PAUSE = 300
_LONGEST_REST = 3_600
_KEY_BYTES = range(24, 65)
_LONGEST_TEXT = 2_000


def checked_url(url: str) -> str:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise InvalidInputError("--notify takes an address that begins with https:// or http://")
    return url


def signing_key(secret: str) -> bytes:
    try:
        key = base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        key = b""
    if len(key) not in _KEY_BYTES:
        raise InvalidInputError(
            "--notify-secret must be whsec_ and then 24 to 64 random bytes in base64, "
            "such as `echo whsec_$(openssl rand -base64 32)` prints"
        )
    return key


@contextmanager
def notifying(service: Service, urls: Sequence[str], keys: Sequence[bytes]) -> Iterator[None]:
    """At the end, a post that is under way may finish, so that a clean restart repeats nothing."""
    notifiers = [_Notifier(service, url, keys) for url in urls]
    for notifier in notifiers:
        notifier.start()
    try:
        yield
    finally:
        for notifier in notifiers:
            notifier.stopping.set()
        for notifier in notifiers:
            notifier.join(_LEASE_SECONDS)
        service.close()


class _Notifier(threading.Thread):
    def __init__(self, service: Service, url: str, keys: Sequence[bytes]) -> None:
        super().__init__(name="notifier", daemon=True)
        self._url, self._keys = url, keys
        self._deliveries = Deliveries(service, url)
        self.stopping = threading.Event()

    def run(self) -> None:
        failures, pause = 0, 0.0
        while not self.stopping.wait(pause):
            try:
                results = self._send_round()
            except Exception as error:  # noqa: BLE001 - the thread must outlive any fault
                cause = {"cause": error.detail} if isinstance(error, LedgerError) else {}
                log.error("cannot notify", exc_info=not cause, extra={"fields": cause})
                results = [False]
            if any(results):
                failures, pause = 0, 0.0
            elif results:
                failures = min(failures + 1, 16)
                pause = min(2**failures / 2, _LONGEST_PAUSE) * random.uniform(0.5, 1)
            else:
                pause = _POLL_SECONDS

    def _send_round(self) -> list[bool]:
        """One change from each project that has any, so that none holds up the others."""
        return [
            self._send(delivery)
            for project in self._deliveries.due()
            if not self.stopping.is_set()
            and (delivery := self._deliveries.take(project, _LEASE_SECONDS))
        ]

    def _send(self, delivery: Delivery) -> bool:
        rest = 0
        try:
            answer = asyncio.run(self._post(delivery))
        except (httpx.HTTPError, TimeoutError) as error:
            problem = f"The receiver did not answer ({type(error).__name__})"
        else:
            if answer.is_success:
                self._deliveries.done(delivery)
                return True
            problem = f"The receiver answered {answer.status_code}"
            if (asked := answer.headers.get("retry-after", "")).isdecimal():
                rest = min(int(asked[:9]), _LONGEST_REST)
            if answer.status_code == HTTPStatus.GONE:
                problem += ", so nothing more is sent until the server is restarted"
                self.stopping.set()
        self._deliveries.failed(delivery, problem, rest)
        fields = {"project": delivery.project, "seq": delivery.change.seq, "cause": problem}
        log.warning("cannot notify", extra={"fields": fields})
        return False

    async def _post(self, delivery: Delivery) -> httpx.Response:
        """Async, to have one deadline on the whole exchange. The reply's body is not read."""
        body = _payload(delivery.project, delivery.change)
        headers = {"content-type": "application/json", **self._headers(delivery.id, body)}
        async with (
            asyncio.timeout(_TIMEOUT_SECONDS),
            httpx.AsyncClient(timeout=None, verify=self._tls) as client,
            client.stream("POST", self._url, content=body, headers=headers) as answer,
        ):
            return answer

    def _headers(self, id: str, body: bytes) -> dict[str, str]:
        sent = str(int(time.time()))
        signed = f"{id}.{sent}.".encode() + body
        digests = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in self._keys)
        signatures = " ".join(f"v1,{digest.decode()}" for digest in digests)
        headers = {"webhook-id": id, "webhook-timestamp": sent, "webhook-signature": signatures}
        return {name: value for name, value in headers.items() if value}

    @cached_property
    def _tls(self) -> SSLContext:
        return httpx.create_ssl_context()


def _payload(project: str, change: Change) -> bytes:
    """Slack shows `text` and ignores the rest. Escaped, no lesson can ping or hide a link."""
    data = msgspec.to_builtins(change) | {"text": cut(change.text, _LONGEST_TEXT)}
    quote = cut(" ".join(change.text.split()), 300) or "(redacted)"
    words = f"{headline(change)} on {change.model} ({change.metric}): “{quote}”"
    return msgspec.json.encode(
        {
            "type": "decision.changed",
            "timestamp": change.at,
            "data": {"project": project, **data},
            "text": html.escape(f"{words} · {project}, {change.lesson}", quote=False),
            "mrkdwn": False,
            "unfurl_links": False,
            "unfurl_media": False,
        }
    )
