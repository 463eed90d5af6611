"""A search of 100,000 lessons against the bare encoder plus bare faiss, and the server's memory.

The lessons are simulated, with random vectors: an exact search costs the same whatever they hold.
"""

import tempfile
import time
from itertools import islice, starmap
from pathlib import Path
from statistics import median

import faiss
import httpx
import numpy as np
import psutil

from lessonledger import Memory
from lessonledger.wire.lessons import NewLesson
from memory_service.similarity.encoder import Encoder
from tests.servers import Server

from . import texts
from .filling import fill

LESSONS, ROUNDS = 100_000, 60
SEARCHES = {
    "Plain words": ("{}", {}),
    "With an identifier": ("ERR_77: {}", {}),
    "With Chinese": ("数据库连接 {}", {}),
    "With a tag and conditions": ("{}", {"tag": "even", "where": {"map": 1}}),
}


def lesson(number, text):
    ending = f"Watch for ERR_{number % 5000}." if number % 5 else "先检查数据库连接。"
    scope = {"map": number % 3} if number % 10 == 1 else {}
    tags = ["odd" if number % 2 else "even"]
    return NewLesson(text=f"{text} {ending}", agent="a", tags=tags, scope=scope)


def milliseconds(work, *arguments, **options):
    start = time.thread_time()
    work(*arguments, **options)
    return 1000 * (time.thread_time() - start)


def compare(memory, runtime, bare):
    def floor(query):
        bare.search(runtime.embed(query)[None], 10)

    queries = texts.queries()
    first = milliseconds(memory.search, next(queries))
    print("| CPU milliseconds | `memory.search` | Bare | Ratio |\n| --- | --- | --- | --- |")
    for name, (template, options) in SEARCHES.items():
        some = map(template.format, islice(queries, ROUNDS))
        times = [(milliseconds(memory.search, q, **options), milliseconds(floor, q)) for q in some]
        ours, least = map(median, zip(*times, strict=True))
        print(f"| {name} | {ours:.1f} | {least:.1f} | {ours / least:.2f} |")
    print(f"\nA process's first search, which fills its index: {first / 1000:.1f} s.")


def server_megabytes(database):
    with Server(database) as server, Memory(server.url) as memory:
        memory.remember_all(["Always close the file.", "Close the file."])
        for query in islice(texts.queries(), ROUNDS):
            memory.search(query)
        health = httpx.get(f"{server.url}/health").json()
        assert health["encoder"]["state"] == health["entailment"]["state"] == "loaded"
        return psutil.Process(server.process.pid).memory_info().rss / 1e6


def main():
    faiss.omp_set_num_threads(1)
    encoder, bare = Encoder(), faiss.IndexFlatIP(384)
    rows = np.random.default_rng(0).standard_normal((LESSONS, 384), dtype=np.float32)
    faiss.normalize_L2(rows)
    bare.add(rows)
    with tempfile.TemporaryDirectory() as folder:
        database = Path(folder, "memory.db")
        fill(database, starmap(lesson, enumerate(texts.lessons())), rows)
        with Memory.open(database, model="m") as memory:
            compare(memory, encoder.model.get(), bare)
        print(f"The server, with both models loaded: {server_megabytes(database):,.0f} MB.")


if __name__ == "__main__":
    main()
