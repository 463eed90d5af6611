"""Real servers for tests and benchmarks: PostgreSQL, and `lessonledger serve`."""

import os
import re
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import closing
from pathlib import Path

import psycopg

from memory_service.ledger.opening import open_database
from memory_service.service.tokens import Tokens

COMMAND = [sys.executable, "-m", "memory_service.cli"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def new_token(database, project, right="write", agent=None):
    """The secret of a new token. A `project` of None is all of them."""
    with closing(open_database(database)) as opened:
        return Tokens(opened).create(project, right, agent)[1]


def bearer(secret):
    return {"authorization": f"Bearer {secret}"}


def postgres_programs():
    """The folder with PostgreSQL's server programs, or None. Debian keeps them off the PATH."""
    found = shutil.which("initdb") or max(
        Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None
    )
    return found and Path(found).parent


class Postgres:
    """A throwaway cluster on loopback."""

    def __init__(self, *, durable=False):
        self.port = free_port()
        self._options = f"-p {self.port} -h 127.0.0.1 -k '' -N 300" + ("" if durable else " -F")
        self._folder = Path(tempfile.mkdtemp(prefix="lessonledger-postgres-"))
        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)
        self._run(
            "initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync", "--no-locale"
        )
        self.start()

    def start(self):
        self._run("pg_ctl", "start", "-w", "-o", self._options, "-l", self._folder / "log")

    def stop(self, mode="immediate"):
        self._run("pg_ctl", "stop", "-w", "-m", mode)

    @property
    def pid(self):
        return int((self._folder / "data" / "postmaster.pid").read_text().split()[0])

    def new_database(self, options=""):
        name = f"test_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self._url(name)

    def close(self):
        self.stop()
        shutil.rmtree(self._folder)

    def _url(self, database):
        return f"postgresql://postgres@127.0.0.1:{self.port}/{database}"

    def _run(self, program, *arguments):
        command = [postgres_programs() / program, "-D", self._folder / "data", *arguments]
        subprocess.run(command, user=self._user, cwd=self._folder, check=True, capture_output=True)


class Server:
    """`lessonledger serve` in a process of its own. Keywords are its LESSONLEDGER_* settings."""

    def __init__(self, database, *arguments, port=0, **settings):
        variables = {f"LESSONLEDGER_{name.upper()}": str(v) for name, v in settings.items()}
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.process = subprocess.Popen(
            [*COMMAND, "serve", "--db", str(database), "--port", str(port), *arguments],
            env=os.environ | variables,
            stderr=self._log,
        )
        while not (address := re.search(r"serving at (http://\S+:(\d+))\s", self.log())):
            assert self.process.poll() is None, self.log()
            time.sleep(0.02)
        self.url, self.port = address[1], int(address[2])

    def log(self):
        return os.pread(self._log.fileno(), 10**7, 0).decode()

    def kill(self):
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.process.wait(30)
        self._log.close()
