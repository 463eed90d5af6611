"""Timing things by turns, so that all of them meet the same background noise."""

import re
import subprocess
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path
from statistics import median

_TURN_MILLISECONDS = 20


def milliseconds(work, *arguments, clock=time.perf_counter, **options):
    start = clock()
    work(*arguments, **options)
    return 1000 * (clock() - start)


def medians(jobs, *, seconds=0.0, turns=3, most_turns=10, calls=10, warm_up=False):
    """The median of each job, which is a function that returns the milliseconds that it took.

    Each gets `turns` turns, and up to `most_turns` while `seconds` last. A turn is one call of a
    slow job, or up to `calls` of a quick one. `warm_up` adds a first call that does not count.
    """
    for job in jobs.values() if warm_up else ():
        job()
    times, end = {name: [] for name in jobs}, time.perf_counter() + seconds
    for turn in range(max(turns, most_turns)):
        if turn >= turns and time.perf_counter() > end:
            break
        for name, job in jobs.items():
            taken = []
            while len(taken) < calls and sum(taken) < _TURN_MILLISECONDS:
                taken.append(job())
            times[name] += taken
    return {name: median(each) for name, each in times.items()}


def peak_megabytes(pid="self"):
    """From Linux's own count. `getrusage` would charge a child with its parent's memory."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) * 1024 / 1e6 if found else 0.0


class Commands:
    """Runs commands to their end, and keeps the greatest peak memory among them."""

    def __init__(self):
        self.peak = 0.0

    def time(self, *command, output=subprocess.DEVNULL):
        ended = threading.Event()
        with tempfile.TemporaryFile("w+") as errors:
            start = time.perf_counter()
            process = subprocess.Popen([*map(str, command)], stdout=output, stderr=errors)
            threading.Thread(target=self._watch, args=(process.pid, ended)).start()
            try:
                status = process.wait()
            finally:
                ended.set()
            taken = 1000 * (time.perf_counter() - start)
            errors.seek(0)
            assert status == 0, errors.read()
        return taken

    def _watch(self, pid, ended):
        while not ended.wait(0.02):
            with suppress(OSError):  # it has just ended
                self.peak = max(self.peak, peak_megabytes(pid))
