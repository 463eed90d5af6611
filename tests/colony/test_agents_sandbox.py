"""The sandbox's guards, tried on files, variables and a listener that each test sets up."""

import json
import shutil
import socket
import subprocess
import sys
import textwrap
import time

import msgspec
import psutil
import pytest

from colony.bubblewrap import Sandbox, SandboxError, check_sandbox

pytestmark = pytest.mark.skipif(not shutil.which("bwrap"), reason="install bubblewrap")

ANYTHING = msgspec.json.Decoder()
TRY_EACH = """
import json, os, resource, socket, subprocess, sys, threading

def outcome(code):
    try:
        return repr(eval(code))
    except (OSError, MemoryError, ValueError) as error:
        return type(error).__name__

print(json.dumps([outcome(code) for code in json.loads(input())]), flush=True)
"""


@pytest.fixture
def start(tmp_path):
    started = []

    def run(source, seconds=30, cpu_seconds=30):
        (script := tmp_path / "guest.py").write_text(textwrap.dedent(source))
        started.append(sandbox := Sandbox(script, cpu_seconds))
        sandbox.allow(seconds)
        return sandbox

    yield run
    for sandbox in started:
        sandbox.close()


@pytest.fixture
def outcomes(start):
    def run(*expressions):
        sandbox = start(TRY_EACH)
        sandbox.send(expressions)
        return sandbox.receive(ANYTHING)

    return run


def test_files_and_variables_are_out_of_reach(outcomes, tmp_path, monkeypatch):
    (secret := tmp_path / "secret.txt").write_text("swordfish")
    monkeypatch.setenv("COLONY_API_KEY", "swordfish")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    assert outcomes(
        f"open({str(secret)!r}).read()",
        "open('secret.txt').read()",
        f"open({str(tmp_path / 'new.txt')!r}, 'w')",
        "'swordfish' in str(os.environ)",
        "[os.access(path, os.W_OK) for path in ('/', '/dev/shm', '/guest.py', *sys.path)].count(1)",
    ) == ["FileNotFoundError"] * 3 + ["False", "0"]
    assert not (tmp_path / "new.txt").exists()


def test_a_listener_on_this_machine_is_out_of_reach(outcomes):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        address = listener.getsockname()
        assert outcomes(f"socket.create_connection({address}, 2)") == ["PermissionError"]
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
        socket.create_connection(address, 2).close()  # it was there to be reached


def test_memory_is_limited_and_there_are_threads_but_no_processes(outcomes):
    assert outcomes(
        "len(bytearray(2**31))",
        "resource.setrlimit(resource.RLIMIT_AS, (-1, -1))",
        "os.memfd_create('more')",
        "os.fork()",
        "subprocess.run([sys.executable, '-V'])",
        "threading.Thread(target=int).start()",
    ) == ["MemoryError", "ValueError", *["PermissionError"] * 3, "None"]


@pytest.mark.parametrize(
    ("source", "seconds", "cause"),
    [
        ("while True: pass", 0.2, "ran for over 0.2 seconds"),
        ("import time\nwhile True: print(end=' ', flush=True); time.sleep(0.02)", 0.2, "ran for"),
        ("while True: print(end='x' * 9999)", 30, "over 1,000,000 bytes"),
        ("print('{')", 30, "makes no sense"),
        ("raise SystemExit(3)", 30, "ended, status 3"),
    ],
)
def test_a_guest_that_misbehaves_is_given_up(start, source, seconds, cause):
    with pytest.raises(SandboxError, match=cause):
        start(source, seconds).receive(ANYTHING)


def test_a_guest_that_does_not_read_cannot_hold_up_its_parent(start):
    with pytest.raises(SandboxError, match="ran for"):
        start("import time; time.sleep(60)", 0.2).send("x" * 5_000_000)


STUBBORN = "import time; print(1, flush=True); time.sleep(60)"


def wait_for_the_end_of(processes):
    def alive(process):
        try:
            return process.status() != psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return False

    assert len(processes) == 3  # bubblewrap outside and inside, and Python
    deadline = time.monotonic() + 50
    while any(map(alive, processes)):
        assert time.monotonic() < deadline
        time.sleep(0.01)


def test_closing_ends_the_guest(start):
    before = set(psutil.Process().children(recursive=True))
    sandbox = start(STUBBORN)
    sandbox.receive(ANYTHING)
    processes = set(psutil.Process().children(recursive=True)) - before
    sandbox.close()
    wait_for_the_end_of(processes)


def test_the_guest_dies_with_a_parent_that_is_killed(tmp_path):
    (script := tmp_path / "guest.py").write_text(STUBBORN)
    program = (
        "import msgspec; from colony.bubblewrap import Sandbox\n"
        f"box = Sandbox({json.dumps(str(script))}, 30); box.allow(30)\n"
        "print(box.receive(msgspec.json.Decoder()), flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as parent:
        assert parent.stdout.readline() == b"1\n"
        processes = psutil.Process(parent.pid).children(recursive=True)
        parent.kill()
    wait_for_the_end_of(processes)


def test_a_bubblewrap_that_cannot_start_is_quoted(tmp_path, monkeypatch):
    (fake := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'bwrap: no namespaces' >&2; exit 1")
    fake.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match=r"user namespaces.*bwrap: no namespaces"):
        check_sandbox()
