"""Python that a model wrote, in a process that can only exchange JSON with its parent."""

import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Final, TypeVar

import msgspec

from colony.bubblewrap import walls

T = TypeVar("T")

LONGEST_MESSAGE: Final = 1_000_000


class SandboxError(Exception):
    """The guest passed a limit, died or sent nonsense. It is of no further use."""


class Sandbox:
    """Runs `script`, whose standard input and output are a socket.

    bubblewrap ends the guest when the thread that started it ends, so use it on one thread.
    """

    def __init__(self, script: Path, cpu_seconds: float) -> None:
        self._socket, theirs = socket.socketpair()
        self._unread = bytearray()
        self._allowed = self._left = 0.0
        with theirs, walls.command(script, cpu_seconds) as (command, descriptor):
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                env={},
                pass_fds=[descriptor],
                start_new_session=True,  # or Ctrl-C would reach it first, and look like its crash
            )

    def allow(self, seconds: float) -> None:
        """Start the clock again. It runs only while we wait for the guest."""
        self._allowed = self._left = seconds

    def send(self, message: object) -> None:
        with self._on_the_clock():
            self._socket.sendall(msgspec.json.encode(message) + b"\n")

    def receive(self, decoder: msgspec.json.Decoder[T]) -> T:
        while (end := self._unread.find(b"\n")) < 0:
            if len(self._unread) > LONGEST_MESSAGE:
                raise SandboxError(f"It sent a message of over {LONGEST_MESSAGE:,} bytes")
            with self._on_the_clock():
                if not (chunk := self._socket.recv(65_536)):
                    raise ConnectionError
            self._unread += chunk
        line, self._unread = self._unread[:end], self._unread[end + 1 :]
        try:
            return decoder.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
            raise SandboxError("It sent a message that makes no sense") from None

    def close(self) -> None:
        """A guest should leave when the line closes, so that bubblewrap can reap it."""
        self._socket.close()
        try:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(0.2)
        finally:
            self._process.kill()
            self._process.wait()

    @contextmanager
    def _on_the_clock(self) -> Iterator[None]:
        start = time.monotonic()
        try:
            if self._left <= 0:
                raise TimeoutError
            self._socket.settimeout(self._left)
            yield
        except TimeoutError:
            raise SandboxError(f"It ran for over {self._allowed:g} seconds") from None
        except ConnectionError:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            raise SandboxError(f"Its process ended, status {self._process.returncode}") from None
        self._left -= time.monotonic() - start


def check_sandbox() -> None:
    """Fails now if the sandbox cannot start, or every child would be blamed for that."""
    with walls.command(Path(__file__).with_name("idle.py"), 10) as (command, descriptor):
        trial = subprocess.run(command, env={}, pass_fds=[descriptor], capture_output=True)
    if trial.returncode:
        raise ValueError(
            "bubblewrap cannot make a sandbox here. It needs unprivileged user namespaces, which "
            f"containers and AppArmor may forbid. {trial.stderr.decode(errors='replace').strip()}"
        )
