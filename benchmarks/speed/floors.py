"""What the database, the encoder and the framework cost with none of our code."""

import hashlib
import http.client
import json
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, contextmanager
from functools import cached_property
from typing import NamedTuple

import numpy as np
import psycopg

from benchmarks import texts
from memory_service.similarity.encoder import Encoder
from tests.servers import free_port

from .shapes import SMALL
from .stores import is_postgres
from .timing import milliseconds


class Floor(NamedTuple):
    """The least work that an operation needs, apart from its interface's round trips."""

    encodes: int = 0
    reads: int = 0
    """Rows, fetched by their key and decoded."""
    scans: int = 0
    """Of the whole log, hashing each event."""
    commits: int = 0
    rows: int = 1
    """In each commit."""

    @property
    def requests(self):
        return max(1, self.commits)

    def __str__(self):
        counts = {"encode": self.encodes, "read": self.reads, "insert": self.commits * self.rows}
        work = [f"{verb} {count:,}" for verb, count in counts.items() if count]
        return ", ".join(work + ["scan"] * self.scans)


class BareDatabase:
    """One table with no other index than its key, written as durably as the log is."""

    def __init__(self, location):
        self._connection = _connect(location)
        self._postgres = is_postgres(location)
        self._queries = texts.queries()
        if not self._postgres:
            self._connection.executescript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL")
        key = "BIGSERIAL" if self._postgres else "INTEGER"
        self._connection.execute(f"CREATE TABLE bare (seq {key} PRIMARY KEY, body TEXT)")
        trials = SMALL.trial_bodies(np.random.default_rng(0), 1_000)
        self._rows = [(json.dumps(trial),) for trial in trials]
        self.insert(self._rows)

    def time(self, floor, store=None):
        """Milliseconds for a floor's work. A scan reads the log at the location `store`."""
        return sum(
            [milliseconds(self._embed, next(self._queries)) for _ in range(floor.encodes)]
            + [milliseconds(self._read, floor.reads) for _ in range(bool(floor.reads))]
            + [time_scan(store) for _ in range(floor.scans)]
            + [milliseconds(self.insert, self._rows[: floor.rows]) for _ in range(floor.commits)]
        )

    def insert(self, rows):
        """In one transaction, by the quickest way that the driver has."""
        cursor = self._connection.cursor()
        if not self._postgres:
            cursor.execute("BEGIN IMMEDIATE")
            cursor.executemany("INSERT INTO bare (body) VALUES (?)", rows)
            cursor.execute("COMMIT")
        elif len(rows) == 1:
            cursor.execute("INSERT INTO bare (body) VALUES (%s)", rows[0])
        else:
            with cursor.copy("COPY bare (body) FROM STDIN") as writer:
                for row in rows:
                    writer.write_row(row)

    def close(self):
        self._connection.close()

    @cached_property
    def _embed(self):
        return Encoder().model.get().embed

    def _read(self, count):
        for (body,) in self._connection.execute(f"SELECT body FROM bare WHERE seq <= {count}"):
            json.loads(body)


def time_scan(location):
    with closing(_connect(location)) as connection:
        connection.execute("BEGIN")
        # PostgreSQL sends a named cursor's rows in pages, and any other's all at once.
        cursor = connection.cursor("log") if is_postgres(location) else connection.cursor()
        with closing(cursor):
            return milliseconds(_scan, cursor)


def bare_start(location):
    """A command that starts Python with the libraries that any answer needs."""
    driver = ", psycopg" if is_postgres(location) else ""
    return sys.executable, "-c", f"import sqlalchemy, numpy, scipy.special{driver}"


class Wire:
    """The standard library's client, which is light enough that the server's own time shows."""

    def __init__(self, port):
        self._connection = http.client.HTTPConnection("127.0.0.1", port)

    def __call__(self, path, body=None):
        try:
            return self._exchange(path, body)
        except ConnectionError:  # idle for longer than the server keeps a connection
            self.close()
            return self._exchange(path, body)

    def close(self):
        self._connection.close()

    def _exchange(self, path, body):
        method = "GET" if body is None else "POST"
        self._connection.request(method, path, body, {"content-type": "application/json"})
        response = self._connection.getresponse()
        answer = response.read()
        assert response.status == 200, answer
        return answer


@contextmanager
def bare_route():
    """Yields the port of a server whose only route is /bare."""
    port = free_port()
    command = [sys.executable, "-m", "benchmarks.speed.bare.route", str(port)]
    with subprocess.Popen(command) as server:
        try:
            while not _answers(port):
                assert server.poll() is None, "The bare server did not start"
                time.sleep(0.01)
            yield port
        finally:
            server.kill()


def _scan(cursor):
    cursor.execute("SELECT body, hash FROM events ORDER BY project, seq")
    while rows := cursor.fetchmany(2_000):
        for body, link in rows:
            hashlib.sha256((body + link).encode()).digest()


def _answers(port):
    try:
        with closing(Wire(port)) as wire:
            return wire("/bare")
    except OSError:
        return False


def _connect(location):
    if is_postgres(location):
        return psycopg.connect(location, autocommit=True)
    return sqlite3.connect(location, isolation_level=None)
