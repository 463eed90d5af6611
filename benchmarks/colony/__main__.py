"""The loop's own speed: `python -m benchmarks.colony [--openevolve PYTHON]`.

The model is a local server that answers at once, and the task is trivial. OpenEvolve goes in an
environment of its own (`pip install openevolve`), whose Python is the option's value.
"""

import subprocess
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from random import Random
from statistics import median

import click
import psutil

from tests.colony.provider import Provider, completion

ITERATIONS, ROUNDS, LONG_RUN = 300, 3, 10_000


def ours(url, iterations, folder):
    task = ["--task", "benchmarks.colony.trivial:Trivial", "--arm", "none"]
    run = ["--out", folder, "--generations", iterations, "--llm", url, "--model", "instant"]
    return [sys.executable, "-m", "colony", "run", *task, *run]


def theirs(python):
    script = Path(__file__).with_name("openevolve_peer.py")
    return lambda url, iterations, folder: [python, script, url, iterations, folder]


def calls_of(command, iterations, every):
    """The wall and CPU seconds at every so many model calls, so that start-up is left out."""
    rng, marks = Random(0), []

    def answer(_):
        if len(provider.requests) % every == 1:
            family = [process, *process.children(recursive=True)]
            marks.append((time.perf_counter(), sum(sum(p.cpu_times()[:2]) for p in family)))
        provider.requests[-1] = None
        return completion(f"```python\nx = {rng.randrange(10**6)}\n```")

    provider = Provider(answer)
    with tempfile.TemporaryDirectory() as scratch:
        arguments = map(str, command(provider.url, iterations + 1, Path(scratch) / "run"))
        process = psutil.Popen(list(arguments), stdout=subprocess.DEVNULL)
        assert process.wait() == 0
    provider.close()
    return [(b[0] - a[0], b[1] - a[1]) for a, b in pairwise(marks)]


def against(python):
    commands = {"colony": ours, "OpenEvolve": theirs(python)}
    spans = {name: [] for name in commands}
    for _ in range(ROUNDS):
        for name, command in commands.items():
            spans[name].append(calls_of(command, ITERATIONS, ITERATIONS)[0])
    click.echo("| Iterations | colony | OpenEvolve | Ratio |\n| --- | --- | --- | --- |")
    for clock, unit in enumerate(("a second", "a CPU-second")):
        a, b = (ITERATIONS / median(span[clock] for span in each) for each in spans.values())
        click.echo(f"| {unit} | {a:.0f} | {b:.0f} | {a / b:.1f}x |")


def long_run():
    spans = calls_of(ours, LONG_RUN, 2_000)
    click.echo("\n| Generations | A second | A CPU-second |\n| --- | --- | --- |")
    for i, (wall, cpu) in enumerate(spans):
        click.echo(f"| to {(i + 1) * 2_000:,} | {2_000 / wall:.0f} | {2_000 / cpu:.0f} |")


@click.command()
@click.option("--openevolve", "python", help="The Python of an environment with OpenEvolve.")
def main(python):
    if python:
        against(python)
    long_run()


if __name__ == "__main__":
    main()
