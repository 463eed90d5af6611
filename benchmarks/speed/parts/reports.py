"""Reports beside metafor, and the dashboard on a large store beside a small one."""

import shutil
import subprocess
import time
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path

import numpy as np

from lessonledger import Memory

from ..bench import MissingError
from ..floors import Wire
from ..interfaces import Site
from ..results import ahead, within
from ..shapes import MODEL, largest, mixed
from ..timing import milliseconds

_METAFOR = Path(__file__).parents[1] / "peers" / "metafor.R"
_BUSY, _TYPICAL = "les_1", "les_15"
_PAGES = {
    "overview": "",
    "lessons": "/lessons",
    "lessons to avoid": "/lessons?action=avoid",
    "lessons to keep testing": "/lessons?action=trial",
    "search by words": "/lessons?q=watch+invoice",
    "models": "/receivers",
    "report form": "/report",
    "models, sorted": f"/receivers?sort={MODEL}",
    "duplicates": "/duplicates",
    "review": "/review",
    "topics": "/topics",
    "episodes": "/episodes",
    "episodes by three filters": f"/episodes?lesson={_BUSY}&given=false&outcome=failed",
    "episodes of which there are none": "/episodes?outcome=discarded",
    "playbook": "/playbook",
    "a task tried": "/playbook?task=watch+invoice",
    "audits": "/audits",
    "changes": "/changes",
    "log": "/log",
    "busy lesson's log": f"/log?lesson={_BUSY}",
    "typical lesson": f"/lessons/{_TYPICAL}",
    "typical lesson's charts": f"/lessons/{_TYPICAL}/evidence",
    "busy lesson": f"/lessons/{_BUSY}",
}
# These show evidence of which the large store has a hundred times as much.
_GROWING_PAGES = {
    "The busy lesson's charts": f"/lessons/{_BUSY}/evidence",
    "The page that pools the whole project": "/report?run=1",
}


class Study(ExitStack):
    """Simulated trials in a store of their own."""

    def __init__(self, bench, trials, lessons=1):
        super().__init__()
        random = np.random.default_rng(trials)
        sizes = random.integers(15, 60, trials)
        treated = random.binomial(sizes, random.normal(0.46, 0.06, trials))
        self._columns = np.array([treated, random.binomial(sizes, 0.4), sizes])
        bodies = [
            {
                "text": f"Simulated rule {place % lessons}.",
                "family": "simulated",
                "agent": f"agent-{place % 14}",
                "treated": (passed, size),
                "control": (control, size),
                "planned_share": 0.5,
                "conditions": {"map": "maze"},
            }
            for place, (passed, control, size) in enumerate(self._columns.T.tolist())
        ]
        memory = Memory.open(bench.new_database(), model=MODEL, encoder="none")
        self._report = partial(self.enter_context(memory).report, by="agent")
        for start in range(0, trials, 10_000):
            memory.record_trials(bodies[start : start + 10_000])
        self._estimate = self._report().groups[0].random_effects.estimate

    def time_report(self):
        return milliseconds(self._report, clock=time.process_time)

    def time_metafor(self, r, repeats):
        print(repeats, *self._columns.ravel(), file=r.stdin, flush=True)
        taken, estimate = map(float, r.stdout.readline().split())
        assert abs(self._estimate / estimate - 1) < 1e-3, (self._estimate, estimate)
        return taken


def beside_metafor(bench):
    """A whole report, read from SQLite, against one fit on data that is already in R's memory."""
    if not shutil.which("Rscript"):
        raise MissingError("put Rscript on PATH, with metafor (conda-forge's r-metafor)")
    many = bench.sized(2_000, least=200)
    # Trials, lessons, turns, fits in a turn, and the goal.
    cases = [(174, 174, 9, 10, 1), (many, 100, 1, 1, 50)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(["Rscript", _METAFOR], **pipes) as r:
        for trials, lessons, turns, fits, goal in cases:
            with Study(bench, trials, lessons) as study:
                jobs = {"ours": study.time_report, "R": partial(study.time_metafor, r, fits)}
                ms = bench.medians(jobs, turns=turns)
            what = f"Report on {trials:,} trials of {lessons} lessons"
            yield ahead(what, ms["ours"], "metafor's fit", ms["R"], goal, unit="CPU ms")


def growth_of_a_report(bench):
    """Linear growth is taken to mean at most a quarter more time for each trial."""
    sizes = few, many = bench.sized(10_000, least=100), bench.sized(100_000, least=1_000)
    with Study(bench, few) as small, Study(bench, many) as large:
        ms = bench.medians({few: small.time_report, many: large.time_report})
    each = {trials: 1000 * ms[trials] / trials for trials in sizes}
    what = f"Each trial in a report on {many:,}"
    yield within(what, each[many], f"on {few:,}", each[few], 1.25, "CPU µs")


def dashboard(bench):
    shapes = largest(bench), mixed(bench.sized(10_000, least=2_000))
    with ExitStack() as stack:
        sites = [stack.enter_context(Site(bench, shape, encoder="none")) for shape in shapes]
        wires = [stack.enter_context(closing(Wire(site.server.port))) for site in sites]

        def visit(path, turns):
            jobs = {wire: partial(milliseconds, wire, f"/projects/default{path}") for wire in wires}
            return list(bench.medians(jobs, turns=turns, warm_up=turns > 1).values())

        pages = {name: visit(path, turns=7) for name, path in _PAGES.items()}
        name, (large, small) = max(pages.items(), key=lambda each: each[1][0] / each[1][1])
        what = f"Worst of {len(pages)} dashboard pages ({name}), among {shapes[0].title}"
        yield within(what, large, shapes[1].title, small, 2)
        for name, path in _GROWING_PAGES.items():
            large, small = visit(path, turns=1)
            yield within(name, large, shapes[1].title, small, 2)
