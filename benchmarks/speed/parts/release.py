"""Episodes, batches and imports beside release 0.1, embedded on SQLite, in CPU time."""

import json
import os
import subprocess
import sys
from contextlib import ExitStack
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np

from benchmarks import texts
from tests.shared_data import REPOSITORY

from ..bench import MissingError
from ..operations import BATCH
from ..results import within
from ..shapes import SMALL
from ..stores import vectors_of
from .transfer import trial_table

_WORKER = Path(__file__).parents[1] / "peers" / "release.py"


def beside_release_0_1(bench):
    if not bench.earlier:
        raise MissingError("`git worktree add DIR 2d942a3`, and give DIR as --earlier")
    with ExitStack() as stack:
        ours, theirs = (_start(stack, bench, each) for each in (REPOSITORY, bench.earlier))

        def compare(what, limit, *job, **plan):
            ms = bench.medians({w: partial(_ask, w, job) for w in (ours, theirs)}, **plan)
            return within(what, ms[ours], "0.1", ms[theirs], limit, "CPU ms")

        for lessons in (40, bench.sized(10_000, least=200)):
            vectors = _vectors(bench, lessons)
            for with_task, kind in ((True, "with a task"), (False, "with no task")):
                what = f"Episode {kind}, among {lessons:,} lessons"
                yield compare(what, 2, "episode", vectors, with_task, turns=100, warm_up=True)
        what, vectors = f"A batch of {BATCH:,} trials", _vectors(bench, SMALL.lessons)
        yield compare(what, 0.5, "batch", vectors, BATCH, turns=15, warm_up=True)
        table, trials = trial_table(bench)
        yield compare(f"`import` of {trials:,}", 0.5, "command", "import", str(table), turns=1)
        yield compare("`rebuild` of those", 0.5, "command", "rebuild", turns=1)


def _start(stack, bench, checkout):
    path = os.pathsep.join(str(checkout.absolute() / each) for each in (".", "clients/python"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command, env = [sys.executable, _WORKER, bench.new_folder()], os.environ | {"PYTHONPATH": path}
    return stack.enter_context(subprocess.Popen(command, cwd=checkout, env=env, **pipes))


def _ask(worker, job):
    print(json.dumps(job), file=worker.stdin, flush=True)
    return float(worker.stdout.readline())


def _vectors(bench, lessons):
    rows = vectors_of(list(islice(texts.lessons(), lessons)), np.random.default_rng(0))
    np.save(path := bench.new_folder() / f"{lessons}.npy", rows)
    return str(path)
