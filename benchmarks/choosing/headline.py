"""How near the overview's gain comes to the truth, on the typical help desk."""

import numpy as np

from memory_service.service.decisions.decider import Decider
from memory_service.service.reports.progress import progress

from .help_desk import help_desk
from .parts import scratch_ledger
from .runs import play


def table(seeds):
    yield "Holdout", "Shown", "True gain", "Median error", "Median size of error", "In its interval"
    for holdout in (0, 0.1):
        runs = [_errors(help_desk(seed, "typical"), holdout) for seed in range(seeds)]
        truth, error, is_covered = np.array([each for each in runs if each]).T
        yield (
            f"{holdout:.0%}",
            f"{len(truth)} of {seeds}",
            f"{np.median(truth):+.1f}",
            f"{np.median(error):+.1f}",
            f"{np.median(abs(error)):.1f}",
            f"{is_covered.sum():.0f} of {len(truth)}",
        )


def _errors(run, holdout):
    """In points. The truth is over the tasks that got lessons. None if it is too early to tell."""
    with scratch_ledger(run) as ledger:
        memory = ledger.memory
        memory.set_holdout(holdout)
        given = play(run, ledger)
        served = [not episode.held_out for episode in memory.episodes()]
        with memory._transport.service.project(memory.project).reading() as views:
            gain = progress(Decider(views, memory.model, None)).gain
    truth = (run.rates(given) - run.rates(False))[served].mean()
    if gain is None:
        return None
    estimate, low, high = gain.effect
    return 100 * truth, 100 * (estimate - truth), low <= truth <= high
