"""Input far past each limit is refused by a server that has little memory to spare."""

import socket
import sys
from contextlib import suppress

import httpx
import psutil
import pytest

from lessonledger.wire.common import MAX_BODY_BYTES
from tests.servers import Server

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can cap a process")

SPARE_BYTES = 250_000_000
ROOM = MAX_BODY_BYTES - 1_000
WHO = '"agent":"a","model":"m"'
LESSON = f'"text":"A",{WHO}'
JSON = {"content-type": "application/json"}


def repeated(unit):
    return ",".join([unit] * (ROOM // (len(unit) + 1)))


def many_keys():
    return ",".join(f'"{number:x}":0' for number in range(900_000))


BODIES = {
    "text": ("/lessons", lambda: f'{{"text":"{"x" * ROOM}",{WHO}}}', "2000"),
    "task": ("/episodes", lambda: f'{{"task":"{"x" * ROOM}",{WHO}}}', "100000"),
    "array": ("/lessons", lambda: "[" + repeated(f"{{{LESSON}}}") + "]", "10000"),
    "tags": ("/lessons", lambda: f'{{{LESSON},"tags":[' + repeated('"ab"') + "]}", "tags"),
    "conditions": ("/episodes", lambda: f'{{{WHO},"conditions":{{{many_keys()}}}}}', "conditions"),
    "metadata": (
        "/lessons",
        lambda: f'{{{LESSON},"metadata":{{"a":[{repeated("0.25")}]}}}}',
        "16,000",
    ),
    "lists": ("/lessons", lambda: f'{{{LESSON},"metadata":{{"a":[{repeated("[]")}]}}}}', "arrays"),
    "cut off": ("/lessons", lambda: f'{{{LESSON},"metadata":{{"a":[{repeated("0.25")},', "JSON"),
    "values": ("/lessons", lambda: f'{{{LESSON},"metadata":{{"a":[{repeated("0")}]}}}}', "values"),
    "depth": ("/lessons", lambda: '{"metadata":{"a":' + "[" * 400_000, "deep"),
    "field name": ("/lessons", lambda: f'{{"{"x" * ROOM}":1}}', "unknown field"),
    "tasks": ("/imports", lambda: '{"tasks":{"k":"' + "ab " * (ROOM // 3) + '"}}', "tasks"),
    "number": ("/metrics", lambda: f'{{"name":"a","window":{"9" * ROOM}}}', "window"),
}


@pytest.fixture(scope="module")
def capped(tmp_path_factory):
    with (
        Server(tmp_path_factory.mktemp("capped") / "memory.db", encoder="none") as server,
        httpx.Client(base_url=f"{server.url}/v1/projects/p", headers=JSON, timeout=60) as client,
    ):
        client.get("/events").raise_for_status()
        process = psutil.Process(server.process.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + SPARE_BYTES, -1))
        yield server, client
        assert client.get("/events").json()["items"] == []


@pytest.mark.parametrize("name", BODIES)
def test_a_whole_body_of_one_fault(capped, name):
    path, body, named = BODIES[name]
    response = capped[1].post(path, content=body())
    assert response.status_code in (413, 422)
    assert named in response.json()["detail"]
    assert len(response.content) < 1_000


def test_brackets_in_text_are_not_counted(capped):
    trial = {"text": "A", "agent": "a", "model": "m", "note": '\\"[{' * 2_500}
    trial["paired"] = dict.fromkeys(("treated_only", "control_only", "both", "neither"), 1)
    trials = [trial | {"key": str(number)} for number in range(120)]
    assert capped[1].post("/imports", json={"trials": trials, "dry_run": True}).json()["new"] == 120


POST = (
    b"POST /v1/projects/p/lessons HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"
)


@pytest.mark.parametrize(
    ("start", "filler", "status"),
    [
        (b"GET /health?q=", b"x", 400),
        (b"GET /health HTTP/1.1\r\nx: ", b"x", 400),
        (b"GET /health HTTP/1.1\r\n", b"x: y\r\n", 400),
        (b"GET /health?q=" + b"x" * 70_000 + b" HTTP/1.1\r\n\r\n", b"", 400),
        (POST + b"content-length: 1000000000000\r\n\r\n", b" ", 413),
        (POST + b"transfer-encoding: chunked\r\n\r\nffffffffff\r\n", b" ", 413),
        (POST + b"transfer-encoding: chunked\r\n\r\n0\r\nx: ", b"x", 400),
    ],
    ids=["url", "header", "headers", "finished url", "declared body", "chunked body", "trailer"],
)
def test_a_request_that_goes_on_and_on(capped, start, filler, status):
    with socket.create_connection(("127.0.0.1", capped[0].port), timeout=60) as connection:
        with suppress(ConnectionError):
            connection.sendall(start + filler * (2 * MAX_BODY_BYTES // max(1, len(filler))))
        assert connection.recv(12) == b"HTTP/1.1 %d" % status
