"""Embedded `remember` and `search` beside mem0 and LangGraph, in turns, by median time.

Needs `pip install mem0ai langgraph langgraph-checkpoint-sqlite`, best in an environment of its own,
and for LangGraph a Python whose sqlite3 can load extensions.
"""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from itertools import islice
from pathlib import Path
from statistics import median

import psutil

from memory_service.similarity.encoder import Encoder

from . import texts
from .stores import RESULTS, STORES

SIZES = (1_000, 10_000)
ROUNDS, COLD_ROUNDS = 50, 3
OURS, *PEERS = STORES


def timed(work, *arguments):
    """Wall time, which includes waiting for the disk, and CPU time, which a busy machine spares."""
    wall, cpu = time.perf_counter(), time.process_time()
    work(*arguments)
    return time.perf_counter() - wall, time.process_time() - cpu


def cold_start(name):
    """From launching Python to the first search's answer, with the model already downloaded."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.search.stores", name, folder]
        options = {"env": os.environ | {"HF_HUB_OFFLINE": "1"}, "stderr": subprocess.DEVNULL}
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
            assert process.stdout.readline().strip() == b"1"
            return time.perf_counter() - start, sum(psutil.Process(process.pid).cpu_times()[:2])


def row(label, times):
    wall, cpu = ([median(each[clock] for each in times[n]) for n in STORES] for clock in (0, 1))
    cells = [f"{1000 * seconds:,.1f}" for seconds in wall]
    cells += [f"{min(peers) / ours:.1f}x" for ours, *peers in (wall, cpu)]
    print(f"| {label} |", " | ".join(cells), "|", flush=True)


def race(stores, operation, source):
    times = defaultdict(list)
    for text in islice(source, ROUNDS):
        for name, store in stores.items():
            times[name].append(timed(getattr(store, operation), text))
    return times


def main():
    encoder, lessons, queries = Encoder(), texts.lessons(), texts.queries()

    def our_embed(text):
        return encoder.encode([text])[0].tolist()

    print("| Milliseconds |", " | ".join(STORES), "| Lead | In CPU time |\n" + "| --- " * 6 + "|")
    for size in SIZES:
        with tempfile.TemporaryDirectory() as folder:
            stores = {name: kind(Path(folder)) for name, kind in STORES.items()}
            filling = list(islice(lessons, size))
            vectors = encoder.encode(filling)
            for store in stores.values():
                store.fill(filling, vectors)
                assert len(store.search(next(queries))) == RESULTS
            for suffix in ("", ", peers on our encoder"):
                for name in PEERS:
                    stores[name].embed = our_embed if suffix else stores[name].own_embed
                for operation, source in (("remember", lessons), ("search", queries)):
                    row(f"{operation} at {size:,}{suffix}", race(stores, operation, source))
    alone = {OURS: our_embed} | {name: stores[name].own_embed for name in PEERS}
    rounds = [{n: timed(alone[n], text) for n in STORES} for text in islice(queries, ROUNDS)]
    row("The encoder alone", {name: [each[name] for each in rounds] for name in STORES})
    rounds = [{name: cold_start(name) for name in STORES} for _ in range(COLD_ROUNDS)]
    row("First result from cold", {name: [each[name] for each in rounds] for name in STORES})


if __name__ == "__main__":
    main()
