"""Ending what runs leave behind. As a program, it does so for an audit that was killed.

Agents start processes in sessions of their own, so those are known by a variable that they
inherit. This file is run by its path, and so imports nothing of ours.
"""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import psutil

MARK = "LESSONLEDGER_RUN_FOLDER"
"""Holds the folder of a run's own files, which lies inside its audit's scratch folder."""

_GRACE_SECONDS = 2


def end_processes(folder: Path, among: Iterable[int], leaders: Iterable[int] = ()) -> None:
    """Ends the processes that are marked with this folder or one inside it, and their groups."""
    pids = [pid for pid in among if pid != os.getpid()]
    marked = [pid for pid in pids if _is_marked(pid, folder)]
    groups = {*leaders, *map(_group, marked)} - {None, _group(os.getpid())}
    processes = []
    for pid in {*marked, *(pid for pid in pids if _group(pid) in groups)}:
        with suppress(psutil.Error):
            processes.append(process := psutil.Process(pid))
            process.terminate()
    for _ in range(_GRACE_SECONDS * 50):
        # Not `wait_procs`, which would take a child's exit status from the thread that awaits it.
        if not (processes := list(filter(_is_alive, processes))):
            break
        time.sleep(0.02)
    for process in processes:
        with suppress(psutil.Error):
            process.kill()
    for group in groups:
        if group and hasattr(os, "killpg"):
            with suppress(OSError):
                os.killpg(group, signal.SIGKILL)  # whatever began meanwhile


def _is_marked(pid: int, folder: Path) -> bool:
    try:
        return Path(psutil.Process(pid).environ().get(MARK, "")).is_relative_to(folder)
    except psutil.Error:
        return False


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _group(pid: int) -> int | None:
    try:
        return os.getpgid(pid) if hasattr(os, "getpgid") else None
    except OSError:
        return None


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder. It and its processes go after the block, even on `kill -9`."""
    folder = Path(mkdtemp(prefix="lessonledger-audit-")).resolve()
    # It waits for the end of its input, which comes however this process ends.
    command = [sys.executable, "-P", __file__, str(folder), str(psutil.Process().create_time())]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True
    ):
        yield folder


def _clean_up(folder: Path, since: float) -> None:
    sys.stdin.buffer.read()
    known = psutil.process_iter(["create_time"])
    end_processes(
        folder, [each.pid for each in known if (each.info["create_time"] or 0) >= since - 2]
    )
    for place, folders, _ in os.walk(folder):
        for path in (Path(place, name) for name in folders):
            if not path.is_symlink():
                with suppress(OSError):
                    path.chmod(0o700)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _clean_up(Path(sys.argv[1]), float(sys.argv[2]))
