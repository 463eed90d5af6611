"""python -m benchmarks.dashboard [--events N] [--keep FOLDER]

Page times on two stores of simulated trials. Each has a lesson for every 100 events, on three
models, and one busy lesson that holds a tenth of all the trials.
"""

import tempfile
from contextlib import ExitStack
from pathlib import Path

import click
import httpx
import numpy as np
import psutil
from tqdm import tqdm

from lessonledger import Memory
from tests.servers import Server

SMALL = 10_000
BUSY, TYPICAL = "les_1", "les_50"
PAGES = {
    "Overview": "",
    "Lessons": "/lessons",
    "Lessons to avoid": "/lessons?action=avoid",
    "Lessons to keep testing": "/lessons?action=trial",
    "Search, by words": "/lessons?q=rule+77",
    "Models (heat map)": "/receivers",
    "Report, before Show is pressed": "/report",
    "Duplicates": "/duplicates",
    "Log": "/log",
    "Log of the busy lesson": f"/log?lesson={BUSY}",
    "A typical lesson": f"/lessons/{TYPICAL}",
    "A typical lesson's charts": f"/lessons/{TYPICAL}/evidence",
    "The busy lesson": f"/lessons/{BUSY}",
}
GROWING = {
    "The busy lesson's charts": f"/lessons/{BUSY}/evidence",
    "Pooling the whole project": "/report?run=1",
}


def fill(path, events):
    random, lessons = np.random.default_rng(0), events // 100
    effects = random.choice([-0.15, 0, 0, 0.05, 0.15], (lessons, 3))
    with Memory.open(path, encoder="none") as memory:
        ids = [x.id for x in memory.remember_all(f"Simulated rule {n}." for n in range(lessons))]
        for start in tqdm(range(lessons, events, 10_000), desc=path.name, disable=None):
            count = min(10_000, events - start)
            chosen = random.integers(lessons, size=count) * (random.random(count) > 0.1)
            models, sizes = random.integers(3, size=count), random.integers(10, 41, count)
            treated = random.binomial(sizes, 0.4 + effects[chosen, models])
            columns = (chosen, models, sizes, treated, random.binomial(sizes, 0.4))
            memory.record_trials(
                {
                    "lesson": ids[lesson],
                    "agent": f"agent-{place % 14}",
                    "model": f"model-{model}",
                    "treated": (passed, size),
                    "control": (control, size),
                }
                for place, (lesson, model, size, passed, control) in enumerate(
                    zip(*(column.tolist() for column in columns), strict=True)
                )
            )


def compare(servers, name, path, rounds):
    """In the server's own CPU time, which other work on the machine does not swell."""

    def spent():
        return np.array([sum(process.cpu_times()[:2]) for _, process in servers])

    def visit():
        for client, _ in servers:
            client.get(f"/projects/default{path}").raise_for_status()

    if rounds > 1:
        visit()
    before = spent()
    for _ in range(rounds):
        visit()
    small, large = 1000 * (spent() - before) / rounds
    print(f"| {name} | {small:,.1f} | {large:,.1f} | {large / small:.1f}x |", flush=True)


@click.command()
@click.option("--events", default=1_000_000, show_default=True)
@click.option("--keep", type=Path, help="Keep the stores here, and use those already there.")
def main(events, keep):
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = []
        for size in (SMALL, events):
            if not (path := folder / f"{size}.db").exists():
                fill(path, size)
            server = stack.enter_context(Server(path, encoder="none"))
            client = stack.enter_context(httpx.Client(base_url=server.url, timeout=600))
            servers.append((client, psutil.Process(server.process.pid)))
        print(f"| Page | ms at {SMALL:,} events | ms at {events:,} | Ratio |\n|---|--:|--:|--:|")
        for pages, rounds in ((PAGES, 40), (GROWING, 1)):
            for name, path in pages.items():
                compare(servers, name, path, rounds)


if __name__ == "__main__":
    main()
