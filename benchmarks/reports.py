"""python -m benchmarks.reports

A whole report on simulated trials, read from SQLite through `memory.report`, beside one REML fit
by metafor on the same trials, already in R's memory. Needs Rscript on PATH, with metafor.
Both sides are timed in CPU seconds, taking turns.
"""

import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from lessonledger import Memory

METAFOR = """
suppressMessages(library(metafor))
input <- file("stdin", "r")
while (length(line <- readLines(input, 1))) {
  x <- scan(text = line, quiet = TRUE); repeats <- x[1]; x <- matrix(x[-1], ncol = 3)
  data <- escalc("RD", ai = x[, 1], ci = x[, 2], n1i = x[, 3], n2i = x[, 3])
  cpu <- system.time(for (i in 1:repeats) fit <- rma(yi, vi, data = data, test = "adhoc"))
  cat(sum(cpu[1:2]) / repeats, format(fit$beta[1], digits = 12), "\\n"); flush(stdout())
}
"""
# Trials, lessons, rounds, repeats in a round, and whether metafor can do it in reasonable time.
CASES = [
    (174, 1, 9, 10, True),
    (174, 174, 9, 10, True),
    (2_000, 1, 1, 1, True),
    (2_000, 100, 1, 1, True),
    (10_000, 1, 5, 1, False),
    (100_000, 1, 3, 1, False),
]


def record(memory, trials, lessons):
    """Returns the treated counts, the control counts and the arms' sizes."""
    random = np.random.default_rng(trials)
    sizes = random.integers(15, 60, trials)
    treated = random.binomial(sizes, random.normal(0.46, 0.06, trials))
    columns = np.array([treated, random.binomial(sizes, 0.4), sizes])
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
        for place, (passed, control, size) in enumerate(columns.T.tolist())
    ]
    for start in range(0, trials, 10_000):
        memory.record_trials(bodies[start : start + 10_000])
    return columns


def time_report(memory, repeats):
    start = time.process_time()
    for _ in range(repeats):
        (group,) = memory.report(by="agent").groups
    return (time.process_time() - start) / repeats, group.random_effects.estimate


def time_metafor(r, columns, repeats):
    print(repeats, *columns.ravel(), file=r.stdin, flush=True)
    return tuple(map(float, r.stdout.readline().split()))


def row(store, r, trials, lessons, rounds, repeats, with_metafor):
    memory = store.using(project=f"p{trials}-{lessons}")
    columns, ours, theirs = record(memory, trials, lessons), [], []
    for _ in range(rounds):
        seconds, estimate = time_report(memory, repeats)
        ours.append(1000 * seconds)
        if with_metafor:
            seconds, expected = time_metafor(r, columns, repeats)
            theirs.append(1000 * seconds)
            assert abs(estimate / expected - 1) < 1e-3, (estimate, expected)
    ms = statistics.median(ours)
    peer = statistics.median(theirs) if theirs else None
    compared = f"{peer:,.1f} | {peer / ms:,.1f}x" if peer else " | "
    print(
        f"| {trials:,} | {lessons} | {ms:,.1f} | {1000 * ms / trials:.1f} | {compared} |",
        flush=True,
    )


def main():
    if not shutil.which("Rscript"):
        sys.exit("Put Rscript on PATH, with metafor (conda-forge's r-metafor).")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        tempfile.TemporaryDirectory() as folder,
        Memory.open(Path(folder) / "memory.db", model="m", encoder="none") as store,
        subprocess.Popen(["Rscript", "-e", METAFOR], **pipes) as r,
    ):
        print("| Trials | Lessons | Report, ms | µs a trial | metafor's fit, ms | Faster by |")
        print("|--:|--:|--:|--:|--:|--:|")
        for case in CASES:
            row(store, r, *case)


if __name__ == "__main__":
    main()
