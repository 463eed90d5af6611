"""A whole learning step, which is an episode with a new task and its durable report."""

import json
import subprocess
from dataclasses import replace

from ..bench import MissingError
from ..interfaces import Embedded, Site
from ..operations import OPERATIONS
from ..peers import HOW_TO_INSTALL
from ..results import ahead, within
from ..shapes import many_episodes
from ..timing import milliseconds

_STEP = OPERATIONS["episode with a task"]
_FAILURES_OF_A_KIND = 6
_NEW_FAILURES = [
    "The summary was written in the wrong language.",
    "A password was printed to the console.",
    "The chart had no labels on its axes.",
    "Two meetings were booked in the same room.",
    "The refund went to a closed account.",
]


def beside_vowpal_wabbit(bench):
    if not bench.memories_python:
        raise MissingError(HOW_TO_INSTALL)
    shape = _young(bench)
    with bench.store(shape) as location:
        arguments = map(str, (location, shape.lessons, bench.repeats(300)))
        command = [bench.memories_python, "-m", "benchmarks.speed.peers.bandit", *arguments]
        ms = json.loads(subprocess.check_output(command))
    yield ahead(f"A step among {shape.lessons} lessons", ms["ours"], "Vowpal Wabbit", ms["peer"], 2)


def as_the_store_grows(bench):
    young, lessons = _young(bench), bench.sized(10_000, least=200)
    for shape in (
        replace(young, title=f"{lessons:,} lessons", lessons=lessons),
        many_episodes(bench),
    ):
        with Site(bench, young) as small, Site(bench, shape) as large:
            jobs = {site: Embedded(site).job(_STEP) for site in (small, large)}
            ms = bench.medians(jobs, turns=60, warm_up=True)
        yield within(f"A step among {shape.title}", ms[large], young.title, ms[small], 2)


def reflection(bench):
    """Gathering what the model is to be shown. Before each, new failures make a kind due."""
    shape = many_episodes(bench)
    with Site(bench, shape) as site:
        embedded, failures = Embedded(site), iter(_NEW_FAILURES)

        def begin():
            assert embedded.memory.begin_reflection() is not None

        def job():
            failure = next(failures)
            for _ in range(_FAILURES_OF_A_KIND):
                embedded.memory.episode(site.workload.query()).report(False, failure=failure)
            return milliseconds(begin)

        jobs = {"reflection": job, "step": embedded.job(_STEP)}
        ms = bench.medians(jobs, turns=len(_NEW_FAILURES), calls=1)
    what = f"The material for `reflect`, among {shape.title}"
    yield within(what, ms["reflection"], "a step", ms["step"])


def _young(bench):
    episodes = bench.sized(1_000, least=50)
    return replace(many_episodes(bench), title=f"{episodes:,} episodes", episodes=episodes)
