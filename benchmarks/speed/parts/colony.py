"""The colony's own loop, with a trivial task and a local model that answers at once."""

import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from random import Random

from tests.provider import Provider, completion

from ..bench import MissingError
from ..results import ahead, within

_OPENEVOLVE = Path(__file__).parents[1] / "peers" / "evolution.py"


def beside_openevolve(bench):
    if not bench.openevolve_python:
        raise MissingError(
            "`pip install openevolve` in an environment of its own, "
            "and give its Python as --openevolve"
        )
    iterations = bench.repeats(300)

    def theirs(*arguments):
        return [bench.openevolve_python, _OPENEVOLVE, *arguments]

    def job(command):
        calls = _times_of_calls(command, iterations)
        return calls[iterations] - calls[0]

    ms = bench.medians({"ours": partial(job, _ours), "theirs": partial(job, theirs)})
    yield ahead(f"{iterations} iterations", ms["ours"], "OpenEvolve", ms["theirs"], 2)


def long_run(bench):
    """Not slowing is taken to mean that the last fifth takes at most a tenth longer."""
    fifth = bench.sized(2_000, least=4)
    calls = _times_of_calls(_ours, 5 * fifth + 1)[1:]  # the first generation loads code
    first, last = calls[fifth] - calls[0], calls[5 * fifth] - calls[4 * fifth]
    yield within(f"The last {fifth:,} of {5 * fifth:,} generations", last, "the first", first, 1.1)


def _ours(url, iterations, folder):
    task = ["--task", "benchmarks.speed.trivial_task:Trivial", "--arm", "none"]
    run = ["--out", folder, "--generations", iterations, "--llm", url, "--model", "instant"]
    return [sys.executable, "-m", "colony", "run", *task, *run]


def _times_of_calls(command, iterations):
    """When the model was called, in milliseconds. Timing between calls leaves start-up out."""
    random, times = Random(0), []

    def answer(_):
        times.append(1000 * time.perf_counter())
        provider.requests.clear()
        return completion(f"```python\nx = {random.randrange(10**6)}\n```")

    provider = Provider(answer)
    try:
        with tempfile.TemporaryDirectory() as scratch:
            words = command(provider.url, iterations + 1, Path(scratch, "run"))
            subprocess.run([*map(str, words)], stdout=subprocess.DEVNULL, check=True)
    finally:
        provider.close()
    return times
