"""Jobs that any release can do, run as a script with that release's checkout on the path.

Each line of input names a job and its arguments. The answer is the CPU milliseconds that it took.
"""

import json
import random
import resource
import subprocess
import sys
import time
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import texts
from benchmarks.speed import stores
from benchmarks.speed.shapes import MODEL, SMALL
from lessonledger import Memory
from tests.servers import COMMAND

_FOLDER = Path(sys.argv[1])
_tasks, _luck, _trials = texts.queries(), random.Random(0), np.random.default_rng(0)


@cache
def _memory(vectors, name):
    rows, path = np.load(vectors), _FOLDER / f"{Path(vectors).stem}-{name}.db"
    stores.add_lessons(path, "default", list(islice(texts.lessons(), len(rows))), rows)
    return Memory.open(path, model=MODEL)


def episode(vectors, with_task):
    memory, task = _memory(vectors, with_task), next(_tasks) if with_task else None
    return lambda: memory.episode(task).report(_luck.random() < 0.5)


def batch(vectors, count):
    memory, trials = _memory(vectors, "trials"), SMALL.trial_bodies(_trials, count)
    return lambda: memory.record_trials(trials)


def command(*words):
    line = [*COMMAND, *words, "--db", _FOLDER / "commands.db"]
    return lambda: subprocess.run(line, check=True, capture_output=True)


def _cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


if __name__ == "__main__":
    jobs = {each.__name__: each for each in (episode, batch, command)}
    for name, *arguments in map(json.loads, sys.stdin):
        work = jobs[name](*arguments)
        start = _cpu_seconds()
        work()
        print(1000 * (_cpu_seconds() - start), flush=True)
