"""The client's own connections: forks, event loops, proxies and TLS."""

import asyncio
import os
import shutil
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from lessonledger import (
    AccessError,
    AsyncMemory,
    InvalidInputError,
    Memory,
    UnavailableError,
    connections,
)
from lessonledger.remote import answer_in

FORKING = """
import os, sys
from lessonledger import Memory
memory = Memory(sys.argv[1], model="m", timeout=30, retries=0)
memory.should_act("Opens the connection.")
child = os.fork()
texts = [f"{child} {number}" for number in range(50)]
assert [memory.should_act(text).text for text in texts] == texts
sys.exit(child and os.waitstatus_to_exitcode(os.wait()[1]))
"""


class Mock(BaseHTTPRequestHandler):
    """Has no metrics, and as a proxy refuses to tunnel."""

    protocol_version = "HTTP/1.1"

    def do_GET(self):
        self.server.seen.append((self.path, self.headers))
        self.send_response(200 if self.command == "GET" else 403)
        self.send_header("content-length", len(body := b'{"items": [], "next": null}'))
        self.end_headers()
        self.wfile.write(body)

    do_CONNECT = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@contextmanager
def mock(tls=None):
    with HTTPServer(("127.0.0.1", 0), Mock) as server:
        server.seen = []
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def metrics(url, **options):
    with Memory(url, retries=0, outbox=False, **options) as memory:
        return [memory.metrics(), memory.metrics()]


def test_a_parent_and_its_forked_child_get_their_own_answers(server):
    subprocess.run([sys.executable, "-c", FORKING, server.url], check=True)


def test_an_async_memory_outlives_its_event_loop(server, project):
    memory = AsyncMemory(server.url, project=project, retries=0)
    assert [asyncio.run(memory.metrics()) for _ in range(2)] == [[], []]
    asyncio.run(memory.close())


def test_a_proxy_from_the_environment_is_used_but_not_for_loopback(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
    with mock() as proxy, mock() as server:
        monkeypatch.setenv("ALL_PROXY", f"http://me:p%40ss@127.0.0.1:{proxy.server_port}")
        place = f"127.0.0.1:{server.server_port}"
        metrics(f"http://{place}")
        assert (len(proxy.seen), len(server.seen)) == (0, 2)

        monkeypatch.setattr(connections, "is_loopback", lambda _: False)
        metrics(f"http://{place}/base/")
        with pytest.raises(UnavailableError, match="403"):
            metrics(f"https://{place}", token="llt_hush")
        (plain, _), _, (tunnel, headers) = proxy.seen
        assert (plain, tunnel) == (f"http://{place}/base/v1/projects/default/metrics?", place)
        assert (headers["proxy-authorization"], headers["authorization"]) == (
            "Basic bWU6cEBzcw==",
            None,
        )

        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        metrics(f"http://{place}")
        assert (len(proxy.seen), len(server.seen)) == (3, 4)


@pytest.mark.skipif(not shutil.which("openssl"), reason="apt-get install openssl")
def test_tls_is_verified_and_its_connection_is_kept(tmp_path, monkeypatch):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    make = (
        "openssl req -x509 -nodes -newkey ed25519 -subj /CN=t -addext subjectAltName=IP:127.0.0.1"
    )
    subprocess.run([*make.split(), "-keyout", key, "-out", certificate], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate, key)
    opened, connect = [], socket.create_connection
    monkeypatch.setattr(
        socket, "create_connection", lambda *a, **k: opened.append(a) or connect(*a, **k)
    )
    with mock(tls) as server:
        url = f"https://127.0.0.1:{server.server_port}"
        with pytest.raises(UnavailableError, match="CERTIFICATE_VERIFY_FAILED"):
            metrics(url)
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert (metrics(url), len(opened)) == ([[], []], 2)


def test_a_token_read_from_a_file_may_end_in_a_newline():
    with mock() as server:
        metrics(f"http://127.0.0.1:{server.server_port}", token="llt_hush\n")
    assert server.seen[0][1]["authorization"] == "Bearer llt_hush"


@pytest.mark.parametrize(
    ("url", "token"),
    [
        ("localhost:8420", None),
        ("http://", None),
        ("http://me:hush@127.0.0.1:84x0", None),
        ("http://127.0.0.1/?project=p", None),
        ("http://127.0.0.1", "llt_\nhush"),
    ],
)
def test_a_wrong_url_or_token_is_refused_at_once_and_shows_no_secret(url, token):
    with pytest.raises(InvalidInputError) as refusal:
        Memory(url, token=token)
    assert "hush" not in str(refusal.value)


def test_a_missing_token_says_where_the_client_looks_for_one():
    problem = b'{"title": "Unauthorized", "status": 401, "detail": "This server needs a token"}'
    with pytest.raises(AccessError, match=r"needs a token.*LESSONLEDGER_TOKEN"):
        answer_in(None, 401, problem)
