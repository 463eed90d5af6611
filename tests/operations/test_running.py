"""Workers, stopping, metrics, logs and a full disk."""

import http.client
import json
import socket
import sqlite3
import sys
import time
from contextlib import closing

import httpx
import psutil
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.servers import Server, bearer, new_token

ARM = {"count": 1, "total": 2}
TRIAL = {"text": "A private lesson.", "agent": "a", "model": "m", "treated": ARM, "control": ARM}
TRIALS = "/v1/projects/bots/trials"


def until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def refuses_connections(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) != 0


def sample(text, name, **labels):
    samples = (each for family in text_string_to_metric_families(text) for each in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def test_workers_count_together_and_follow_their_parent(tmp_path):
    database = tmp_path / "memory.db"
    headers, greedy = (bearer(new_token(database, None)) for _ in range(2))
    with Server(database, "--workers", "2", encoder="none", rate_limit=5) as server:

        def workers():
            children = psutil.Process(server.process.pid).children()
            return [each for each in children if "spawn_main" in " ".join(each.cmdline())]

        def alone(worker, method, path, headers, n=1, **body):
            """The other worker is paused, so that this one answers."""
            (other,) = set(pair) - {worker}
            other.suspend()
            try:
                with httpx.Client(base_url=server.url, headers=headers, timeout=60) as client:
                    return [client.request(method, path, **body) for _ in range(n)]
            finally:
                other.resume()

        pair = until(lambda: len(workers()) == 2 and workers())
        for worker in pair:
            assert alone(worker, "GET", "/ready", {})[0].status_code == 200
        for worker in pair:
            assert alone(worker, "POST", TRIALS, headers, json=TRIAL)[0].status_code == 200
        began = time.monotonic()
        answers = [r for each in pair for r in alone(each, "GET", "/v1/projects", greedy, n=15)]
        admitted = sum(each.status_code == 200 for each in answers)
        assert 10 <= admitted <= 11 + 5 * (time.monotonic() - began)

        pair[0].kill()
        text = httpx.get(f"{server.url}/metrics", headers=headers, timeout=60).text
        route = {"method": "POST", "route": "/v1/projects/{project}/trials"}
        assert sample(text, "lessonledger_requests_total", status="2xx", **route) == 2
        assert sample(text, "lessonledger_request_seconds_count", **route) == 2
        assert sample(text, "lessonledger_requests_total", status="429") == 30 - admitted
        assert sample(text, "lessonledger_events") == 4
        until(lambda: "replacing a worker" in server.log())
        server.kill()
        until(lambda: refuses_connections(server.port))


def test_logs_hold_no_text_and_a_stop_finishes_what_has_begun(tmp_path):
    with Server(tmp_path / "memory.db", "--access-log", encoder="none") as server:
        with httpx.Client(base_url=f"{server.url}/v1/projects/bots", timeout=60) as client:
            client.post("/trials", json=TRIAL).raise_for_status()
            client.get("/decision", params={"text": TRIAL["text"], "model": "m"})
            client.get(f"/lessons/{TRIAL['text']}")
            client.get(f"/{TRIAL['text']}")
            with closing(sqlite3.connect(tmp_path / "memory.db")) as connection:
                connection.executescript(
                    "CREATE TRIGGER fault BEFORE INSERT ON events WHEN NEW.project = 'faulty' "
                    "BEGIN SELECT RAISE(ABORT, 'A private lesson.'); END"
                )
            assert client.post(
                f"{server.url}/v1/projects/faulty/trials", json=TRIAL
            ).is_server_error

        body = json.dumps(TRIAL).encode()
        with closing(http.client.HTTPConnection("127.0.0.1", server.port)) as slow:
            headers = {"content-type": "application/json", "content-length": len(body)}
            slow.request("POST", TRIALS, headers=headers | {"expect": "100-continue"})
            slow.sock.recv(1, socket.MSG_PEEK)
            server.process.terminate()
            until(lambda: refuses_connections(server.port))
            slow.send(body)
            assert json.load(slow.getresponse())["seq"] == 4
        assert server.process.wait(30) == 0

        assert "private" not in server.log()
        first, *others = map(json.loads, server.log().splitlines()[1:])
        assert first["route"] == "/v1/projects/{project}/trials"
        assert (first["project"], first["status"]) == ("bots", 200)
        assert [line["error"] for line in others if "stack" in line] == ["IntegrityError"]
        assert others[-1]["message"] == "stopped"


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit a running process")
def test_a_full_disk_is_a_clear_503_and_the_store_still_verifies(tmp_path, cli):
    with (
        Server("memory.db", encoder="none") as server,
        httpx.Client(base_url=f"{server.url}/v1/projects/bots", timeout=60) as client,
    ):

        def limit_files(size):
            psutil.Process(server.process.pid).rlimit(psutil.RLIMIT_FSIZE, (size, -1))

        def write(number, count=1):
            trials = [TRIAL | {"note": "n" * 5000, "key": f"{number}-{n}"} for n in range(count)]
            return client.post("/trials", json=trials if count > 1 else trials[0])

        limit_files(1_000_000)
        kept = next(number for number in range(1000) if write(number).status_code != 200)
        limit_files(1_000)  # or a checkpoint could make room at the start of the WAL
        for response in (write(kept), write(kept, 50)):
            assert response.status_code == 503
            assert "disk may be full" in response.json()["detail"]
        question = {"text": TRIAL["text"], "model": "m"}
        assert client.get("/decision", params=question).json()["evidence"]["trials"] == kept > 0
        assert "whole" in cli("verify")

        limit_files(-1)
        assert write(kept).status_code == 200
        assert client.get("/decision", params=question).json()["evidence"]["trials"] == kept + 1
    assert "whole" in cli("verify")
