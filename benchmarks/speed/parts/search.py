"""`remember` and `search` beside other memories, and search beside the bare encoder and index."""

import json
import subprocess
import time
from functools import partial

import faiss
import numpy as np

from memory_service.similarity.encoder import Encoder

from ..bench import MissingError
from ..interfaces import Embedded, Http, Site
from ..peers import HOW_TO_INSTALL
from ..results import ahead, under, within
from ..shapes import many_lessons
from ..stores import random_vectors
from ..timing import milliseconds

_GOALS = {"operation": (3, 5), "start": (3,), "explanation": ()}
_SEARCHES = {
    "plain words": ("{}", {}),
    "an identifier": ("ERR_77: {}", {}),
    "Chinese": ("数据库连接 {}", {}),
    "a tag and conditions": ("{}", {"tag": "even", "where": {"map": 1}}),
}
_cpu_milliseconds = partial(milliseconds, clock=time.process_time)


def beside_other_memories(bench):
    if not bench.memories_python:
        raise MissingError(HOW_TO_INSTALL)
    numbers = bench.repeats(50), bench.sized(1_000, least=20), bench.sized(10_000, least=200)
    command = [bench.memories_python, "-m", "benchmarks.speed.peers.race", *map(str, numbers)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as race:
        for kind, *sides in map(json.loads, race.stdout):
            yield ahead(*sides, *_GOALS[kind])
    assert race.returncode == 0


def among_many_lessons(bench):
    shape = many_lessons(bench)
    encoder, index = Encoder().model.get(), faiss.IndexFlatIP(384)
    index.add(random_vectors(shape.lessons, np.random.default_rng(0)))

    def bare_search(query):
        index.search(encoder.embed(query)[None], 10)

    with Site(bench, shape) as site:
        memory, query = Embedded(site).memory, site.workload.query
        memory.search(query())

        def race(template, options):
            jobs = {
                "ours": lambda: _cpu_milliseconds(
                    memory.search, template.format(query()), **options
                ),
                "bare": lambda: _cpu_milliseconds(bare_search, template.format(query())),
            }
            return bench.medians(jobs, turns=60, calls=1)

        races = {kind: race(*search) for kind, search in _SEARCHES.items()}
        kind, ms = max(races.items(), key=lambda each: each[1]["ours"] / each[1]["bare"])
        what = f"Search among {shape.title}, the slowest of {len(races)} kinds ({kind})"
        yield within(what, ms["ours"], "bare encoder + faiss", ms["bare"], 1.5, "CPU ms")
        yield under("Its server, with the encoder loaded", _loaded_server(site), 500, "MB")


def _loaded_server(site):
    http = Http(site)
    http.memory.remember_all(["Always close the file.", "Close the file."])
    for _ in range(site.bench.repeats(60)):
        http.memory.search(site.workload.query())
    health = http.client.get(f"{site.server.url}/health").json()
    assert health["encoder"]["state"] == "loaded"
    return http.peak()
