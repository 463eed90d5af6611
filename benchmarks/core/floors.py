"""What the framework and the database cost with none of our code."""

import http.client
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import contextmanager

from tests.servers import free_port


class Wire:
    """The lightest client there is, so that the server's own time shows."""

    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def __call__(self, path, body=None):
        method = "GET" if body is None else "POST"
        try:
            self._connection.request(method, path, body, {"content-type": "application/json"})
            response = self._connection.getresponse()
        except ConnectionError:  # idle for longer than the server keeps a connection
            self._connection.close()
            self._connection.request(method, path, body, {"content-type": "application/json"})
            response = self._connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return answer


@contextmanager
def bare_route():
    """Yields the port of a server whose only route is /bare."""
    port = free_port()
    with subprocess.Popen(
        [sys.executable, "-m", "benchmarks.core.bare_server", str(port)]
    ) as server:
        try:
            for _ in range(600):
                try:
                    Wire(port)("/bare")
                    break
                except OSError:
                    time.sleep(0.05)
            yield port
        finally:
            server.terminate()


class BareTable:
    """One table with no index, written as durably as the log is."""

    def __init__(self, path):
        self._connection = sqlite3.connect(path, isolation_level=None)
        self._connection.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
            "CREATE TABLE trials (seq INTEGER PRIMARY KEY, body TEXT)"
        )

    @staticmethod
    def rows(trials):
        return [(json.dumps(trial),) for trial in trials]

    def insert(self, rows):
        self._connection.execute("BEGIN IMMEDIATE")
        self._connection.executemany("INSERT INTO trials (body) VALUES (?)", rows)
        self._connection.execute("COMMIT")
