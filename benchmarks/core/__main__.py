"""python -m benchmarks.core [--trials N] [PART...]"""

import json
import random
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import click
import httpx
import psutil

from lessonledger import Memory
from lessonledger.steps import new_key
from tests.servers import COMMAND, Server

from .floors import BareTable, Wire, bare_route
from .workload import fill, medians, stock, trials

LESSONS = 100
HERE = "/v1/projects/default"


def row(what, ours, floor_name, floor, target=""):
    print(f"| {what} | {ours:.2f} | {floor_name} | {floor:.2f} | {ours / floor:.2f}x | {target} |")


class Store:
    """A file with simulated trials in it, open in this process and served by another."""

    def __init__(self, stack, path, lessons, count):
        self.path = path
        self.memory = stack.enter_context(Memory.open(path, model="m", encoder="none"))
        self.ids = stock(self.memory, lessons)
        fill(self.memory, self.ids, count)
        self.server = stack.enter_context(Server(path))
        self.wire = Wire(self.server.port)
        self.remote = stack.enter_context(Memory(self.server.url, model="m", outbox=False))

    def decide(self):
        self.wire(f"{HERE}/decision?lesson={random.choice(self.ids)}&model=m")

    def post_trials(self, count):
        def body():
            batch = trials(self.ids, count)
            return json.dumps(batch if count > 1 else batch[0]).encode()

        return body, lambda prepared: self.wire(f"{HERE}/trials", prepared)

    def embedded_trial(self):
        lesson = random.choice(self.ids)
        self.memory.record_trial(lesson, treated=(random.randint(5, 12), 20), control=(8, 20))

    def http_episode(self):
        opening = json.dumps({"agent": "a", "model": "m", "key": new_key()}).encode()
        episode = json.loads(self.wire(f"{HERE}/episodes", opening))["id"]
        outcome = json.dumps({"value": random.random() < 0.5, "key": new_key()}).encode()
        self.wire(f"{HERE}/episodes/{episode}/outcome", outcome)

    def embedded_episode(self):
        self.memory.episode().report(random.random() < 0.5)


class Bench:
    def __init__(self, stack, many):
        self.stack, self.many = stack, many
        self.folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        self.bare_port = stack.enter_context(bare_route())
        self.bare_wire = Wire(self.bare_port)
        self.table = BareTable(self.folder / "bare.db")

    def store(self, lessons, count):
        return Store(self.stack, self.folder / f"{new_key()}.db", lessons, count)

    def route(self):
        self.bare_wire("/bare")

    def inserts(self, count):
        return lambda: self.table.rows(trials(["les_1"], count)), self.table.insert

    def decisions(self):
        small, large = self.store(LESSONS, 1_000), self.store(LESSONS, self.many)
        client = self.stack.enter_context(httpx.Client())
        jobs = {
            "route": self.route,
            "small": small.decide,
            "large": large.decide,
            "httpx": lambda: client.get(f"http://127.0.0.1:{self.bare_port}/bare"),
            "Memory": lambda: small.remote.should_act(random.choice(small.ids)),
            "embedded": lambda: small.memory.should_act(random.choice(small.ids)),
            "write small": small.post_trials(1),
            "write large": large.post_trials(1),
        }
        ms = medians(jobs, 30, 30)
        row("Decision over HTTP", ms["small"], "bare route", ms["route"], "2x")
        row(
            "Decision through `Memory`", ms["Memory"], "bare route through httpx", ms["httpx"], "2x"
        )
        row("Decision, embedded", ms["embedded"], "bare route", ms["route"])
        row(f"Decision at {self.many:,} trials", ms["large"], "at 1,000", ms["small"], "1.25x")
        row(f"Trial at {self.many:,} trials", ms["write large"], "at 1,000", ms["write small"])
        self._start_up(large)
        megabytes = psutil.Process(large.server.process.pid).memory_info().rss / 1e6
        row("Server's memory, in MB", megabytes, "limit", 200, "1x")

    def _start_up(self, store):
        def run(*command):
            return lambda: subprocess.run(command, check=True, capture_output=True)

        ask = run(*COMMAND, "ask", "Simulated rule 1.", "--model", "m", "--db", store.path)
        imports = run(sys.executable, "-c", "import sqlalchemy, numpy, scipy.special")
        ms = medians({"ask": ask, "imports": imports}, 11, 1)
        floor = "importing SQLAlchemy, numpy, scipy.special"
        row("`ask` from a cold start", ms["ask"], floor, ms["imports"], "1.5x")

    def writes(self):
        store = self.store(LESSONS, 1_000)
        jobs = {"route": self.route, "insert": self.inserts(1), "http": store.post_trials(1)}
        ms = medians(jobs | {"embedded": store.embedded_trial}, 30, 20)
        row("Trial over HTTP", ms["http"], "bare route + insert", ms["route"] + ms["insert"], "2x")
        row("Trial, embedded", ms["embedded"], "bare insert", ms["insert"])
        wide = self.store(10_000, 10_000)
        jobs = {"bare": self.inserts(1_000), "few": store.post_trials(1_000)}
        ms = medians(jobs | {"many": wide.post_trials(1_000)}, 15, 1)
        for lessons, time_taken in (("100", ms["few"]), ("10,000", ms["many"])):
            what = f"1,000 trials over HTTP, among {lessons} lessons"
            row(what, time_taken, "bare batch insert", ms["bare"], "25x")

    def episodes(self):
        for lessons in (30, 10_000):
            store = self.store(lessons, 300)
            jobs = {
                "trial over HTTP": store.post_trials(1),
                "over HTTP": store.http_episode,
                "trial embedded": store.embedded_trial,
                "embedded": store.embedded_episode,
            }
            ms = medians(jobs, 20, 15)
            for way in ("over HTTP", "embedded"):
                what = f"Episode of 12 among {lessons:,} lessons, {way}"
                row(what, ms[way], f"two trials {way}", 2 * ms[f"trial {way}"], "2x")

    def crowd(self):
        store, clients, each = self.store(LESSONS, 1_000), 32, 100

        def milliseconds_a_request(port, path, bodies):
            def client(mine):
                wire = Wire(port)
                for body in mine:
                    wire(path, body)

            start = time.perf_counter()
            with ThreadPoolExecutor(clients) as pool:
                list(pool.map(client, (bodies[n::clients] for n in range(clients))))
            return 1000 * (time.perf_counter() - start) / len(bodies)

        bodies = [json.dumps(trial).encode() for trial in trials(store.ids, clients * each)]
        bare = milliseconds_a_request(self.bare_port, "/bare", [None] * len(bodies))
        ours = milliseconds_a_request(store.server.port, f"{HERE}/trials", bodies)
        row("Trials from 32 clients, time for each", ours, "bare route", bare)


PARTS = ("decisions", "writes", "episodes", "crowd")


@click.command()
@click.option("--trials", "many", default=1_000_000, help="The size of the large store.")
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
def main(many, parts):
    print("| What | ms | Beside | ms | Ratio | Target |\n| --- | --- | --- | --- | --- | --- |")
    for part in parts or PARTS:
        with ExitStack() as stack:
            getattr(Bench(stack, many), part)()


if __name__ == "__main__":
    main()
