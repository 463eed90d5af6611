"""Embedded `remember` and `search` beside mem0 and LangGraph, run by a Python that has them.

Its arguments are the number of turns and the sizes of store. It prints each race as JSON.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from itertools import islice, tee
from pathlib import Path

from benchmarks import texts
from memory_service.similarity.encoder import Encoder

from ..timing import medians, milliseconds
from .memories import MEMORIES, RESULTS

_OURS, *_PEERS = MEMORIES


def main(turns, *sizes):
    encoder, lessons, queries = Encoder(), texts.lessons(), texts.queries()

    def our_embed(text):
        return encoder.encode([text])[0].tolist()

    for size in sizes:
        with tempfile.TemporaryDirectory() as folder:
            memories = {name: kind(Path(folder)) for name, kind in MEMORIES.items()}
            filling = list(islice(lessons, size))
            vectors = encoder.encode(filling)
            for memory in memories.values():
                memory.fill(filling, vectors)
                assert len(memory.search(next(queries))) == RESULTS
            for on_our_encoder in (False, True) if size == sizes[-1] else (False,):
                for peer in map(memories.get, _PEERS):
                    peer.embed = our_embed if on_our_encoder else peer.own_embed
                for method, source in (("remember", lessons), ("search", queries)):
                    works = {name: getattr(each, method) for name, each in memories.items()}
                    what = f"`{method}` among {size:,} lessons"
                    kind = "explanation" if on_our_encoder else "operation"
                    what += ", with the peers on our encoder" * on_our_encoder
                    _print(kind, what, _race(works, source, turns))
    encoders = {_OURS: our_embed} | {name: memories[name].own_embed for name in _PEERS}
    _print("explanation", "The encoder alone", _race(encoders, queries, turns))
    starts = {name: partial(_cold_start, name) for name in MEMORIES}
    _print("start", "First result from a cold start", medians(starts, turns=min(3, turns)))


def _race(works, source, turns):
    """Every runner gets the same new texts, one a turn, so that none has a warmer processor."""
    copies = dict(zip(works, tee(source, len(works)), strict=True))

    def job(name):
        return milliseconds(works[name], next(copies[name]))

    return medians({name: partial(job, name) for name in works}, turns=turns, calls=1)


def _cold_start(name):
    """From launching Python to the first search's answer, with the model already downloaded."""
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "benchmarks.speed.peers.memories", name, folder]
        options = {"env": os.environ | {"HF_HUB_OFFLINE": "1"}, "stderr": subprocess.DEVNULL}
        start = time.perf_counter()
        with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
            assert process.stdout.readline().strip() == b"1"
            return 1000 * (time.perf_counter() - start)


def _print(kind, what, times):
    faster = min(_PEERS, key=times.get)
    print(json.dumps([kind, what, times[_OURS], faster, times[faster]]), flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
