"""A mixed load at a fixed rate on loopback, on both databases at once: is it flat?

    python -m benchmarks.soak [--minutes 10] [--rate 25]

Requests leave on a timetable, whether or not earlier ones have been answered, and each is timed
from its place in it. Other work on the machine stretches every latency, so a route that does
nothing is timed alongside, and flatness is judged by memory and by CPU time a request.
"""

import tempfile
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from typing import NamedTuple

import click
import httpx
import numpy as np
import psutil

from benchmarks.core.floors import bare_route
from tests.servers import Postgres, Server, new_token

from .traffic import PROJECT, Traffic

WINDOWS = 5
WARM_UP = 400
MOST_MEMORY_GROWTH = 1.05
MOST_CPU_GROWTH = 1.25


class Window(NamedTuple):
    milliseconds: dict[str, list[float]]
    cpu: float
    """Milliseconds a request, PostgreSQL's included."""
    megabytes: float


def cpu_seconds(pids):
    total = 0.0
    for root in map(psutil.Process, pids):
        for process in (root, *root.children()):
            with suppress(psutil.NoSuchProcess):
                total += sum(process.cpu_times()[:4])
    return total


def timed(request, due):
    request()
    return 1000 * (time.perf_counter() - due)


def run_window(traffic, kinds, bare, pids, rate, seconds):
    count, began, cpu = round(rate * seconds), time.perf_counter(), cpu_seconds(pids)
    sent = defaultdict(list)
    with ThreadPoolExecutor(32) as threads, ThreadPoolExecutor(4) as probes:
        for index in range(count):
            due = began + index / rate
            time.sleep(max(0, due - time.perf_counter()))
            kind = next(kinds)
            sent[kind].append(threads.submit(timed, getattr(traffic, kind), due))
            if index % 5 == 0:
                due += 0.5 / rate
                time.sleep(max(0, due - time.perf_counter()))
                sent["bare"].append(probes.submit(timed, bare, due))
    milliseconds = {kind: [each.result() for each in futures] for kind, futures in sent.items()}
    megabytes = psutil.Process(pids[0]).memory_info().rss / 1e6
    return Window(milliseconds, 1000 * (cpu_seconds(pids) - cpu) / count, megabytes)


def soak(database, other_pids, bare, rate, minutes, encoder):
    token = new_token(database, PROJECT)
    settings = {"rate_limit": 0} | ({"encoder": encoder} if encoder else {})
    with Server(database, **settings) as server, closing(Traffic(server.url, token)) as traffic:
        kinds, pids = traffic.kinds(), [server.process.pid, *other_pids]
        for _ in range(WARM_UP):
            getattr(traffic, next(kinds))()
        seconds = 60 * minutes / WINDOWS
        return [run_window(traffic, kinds, bare, pids, rate, seconds) for _ in range(WINDOWS)]


def print_row(name, span, windows):
    def spread(wanted):
        times = [t for w in windows for k, ts in w.milliseconds.items() if wanted(k) for t in ts]
        return "{:.1f} / {:.0f}".format(*np.percentile(times, [50, 99]))

    ours, decisions, bare = map(spread, ("bare".__ne__, "decision".__eq__, "bare".__eq__))
    cpu, megabytes = np.mean([each.cpu for each in windows]), windows[-1].megabytes
    print(f"| {name} | {span} | {ours} | {decisions} | {bare} | {cpu:.1f} | {megabytes:.0f} |")


def judge(name, windows):
    memory = windows[-1].megabytes / windows[0].megabytes
    cpu = windows[-1].cpu / windows[0].cpu
    flat = memory <= MOST_MEMORY_GROWTH and cpu <= MOST_CPU_GROWTH
    verdict = "flat" if flat else "NOT FLAT"
    print(f"\n{name}: {verdict}. Last window over first: memory {memory:.2f}, CPU {cpu:.2f}.")
    return flat


@click.command(help=__doc__)
@click.option("--minutes", default=10.0, type=click.FloatRange(0.1, 600))
@click.option("--rate", default=25.0, type=click.FloatRange(1, 1000), help="For each database.")
@click.option("--encoder", help="By default the real one; `none` leaves the models out.")
def main(minutes, rate, encoder):
    with ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory())
        postgres = stack.enter_context(closing(Postgres(durable=True)))
        port = stack.enter_context(bare_route())
        probe = stack.enter_context(httpx.Client(base_url=f"http://127.0.0.1:{port}", timeout=60))
        stores = {
            "SQLite": (f"{folder}/memory.db", []),
            "PostgreSQL": (postgres.new_database(), [postgres.pid]),
        }
        shared = (lambda: probe.get("/bare"), rate, minutes, encoder)
        with ThreadPoolExecutor() as threads:
            running = {name: threads.submit(soak, *each, *shared) for name, each in stores.items()}
    results = {name: future.result() for name, future in running.items()}
    print(f"{rate:g} requests a second to each; none failed. Milliseconds, median / 99th.\n")
    print("| Database | Minutes | All | Decisions | Bare route | CPU ms a request | Server MB |")
    print("| --- | --- | --- | --- | --- | --- | --- |")
    step = minutes / WINDOWS
    for name, windows in results.items():
        for index, window in enumerate(windows):
            print_row(name, f"{index * step:g}-{(index + 1) * step:g}", [window])
        print_row(name, "all", windows)
    verdicts = [judge(name, windows) for name, windows in results.items()]
    raise SystemExit(not all(verdicts))


if __name__ == "__main__":
    main()
