"""Ten minutes of mixed load at a fixed rate, on both databases at once: is it flat?

Requests leave on a timetable, whether or not earlier ones have been answered, and each is timed
from its place in it. A route that does nothing is timed alongside.
"""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from functools import partial
from typing import NamedTuple

import httpx
import numpy as np
import psutil

from tests.servers import Server, new_token

from ..bench import POSTGRES
from ..floors import bare_route
from ..results import Table, figure, within
from ..traffic import PROJECT, SHARES, Traffic

_RATE = 25
_WINDOWS, _WINDOW_SECONDS = 5, 120
_WARM_UP = 400
_BARE = "bare"


class Window(NamedTuple):
    milliseconds: dict[str, list[float]]
    cpu: float
    """Milliseconds a request, PostgreSQL's included."""
    megabytes: float


def mixed_load(bench):
    with bare_route() as port, httpx.Client(timeout=60) as client, ThreadPoolExecutor() as threads:
        probe = partial(client.get, f"http://127.0.0.1:{port}/bare")
        runs = threads.map(partial(_soak, bench, probe), bench.databases)
        results = dict(zip(bench.databases, runs, strict=True))
    for database, (first, *_, last) in results.items():
        what = f"on {database}, in the last fifth of the soak"
        yield within(f"Memory {what}", last.megabytes, "the first", first.megabytes, 1.05, "MB")
        yield within(f"A request {what}", last.cpu, "the first", first.cpu, 1.25, "CPU ms")
    header = ["Database", "All requests", "First fifth", "Last fifth", "Decisions", "Bare route"]
    yield Table("latencies", header, [[name, *_latencies(each)] for name, each in results.items()])


def _soak(bench, probe, database):
    location = bench.new_database(database)
    token = new_token(location, PROJECT)
    with Server(location, rate_limit=0) as server, closing(Traffic(server.url, token)) as traffic:
        pids = [server.process.pid, *([bench.postgres.pid] if database == POSTGRES else [])]
        requests = (getattr(traffic, kind) for kind in traffic.kinds())
        for _ in range(bench.repeats(_WARM_UP)):
            next(requests)()
        count = bench.sized(_RATE * _WINDOW_SECONDS, least=sum(SHARES.values()))
        return [_window(requests, probe, pids, count) for _ in range(_WINDOWS)]


def _window(requests, probe, pids, count):
    began, cpu, sent = time.perf_counter(), _cpu_seconds(pids), defaultdict(list)

    def send(threads, kind, request, place):
        due = began + place / _RATE
        time.sleep(max(0, due - time.perf_counter()))
        sent[kind].append(threads.submit(_milliseconds_from, due, request))

    with ThreadPoolExecutor(32) as senders, ThreadPoolExecutor(4) as probers:
        for place, request in zip(range(count), requests, strict=False):
            send(senders, request.__name__, request, place)
            if place % 5 == 0:
                send(probers, _BARE, probe, place + 0.5)
    milliseconds = {kind: [each.result() for each in futures] for kind, futures in sent.items()}
    megabytes = psutil.Process(pids[0]).memory_info().rss / 1e6
    return Window(milliseconds, 1000 * (_cpu_seconds(pids) - cpu) / count, megabytes)


def _milliseconds_from(due, request):
    request()
    return 1000 * (time.perf_counter() - due)


def _cpu_seconds(pids):
    total = 0.0
    for root in map(psutil.Process, pids):
        for process in (root, *root.children()):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def _latencies(windows):
    def spread(some, kinds):
        lists = (window.milliseconds.get(kind, ()) for window in some for kind in kinds)
        times = [each for found in lists for each in found]
        return " / ".join(map(figure, np.percentile(times, [50, 99])))

    return (
        *(spread(some, SHARES) for some in (windows, windows[:1], windows[-1:])),
        spread(windows, ["decision"]),
        spread(windows, [_BARE]),
    )
