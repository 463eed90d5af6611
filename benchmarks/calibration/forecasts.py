"""How near the rough count of further tasks comes to what a decision then takes."""

import numpy as np

from memory_service.evidence import pieces
from memory_service.evidence.effect import tasks_to_decide
from memory_service.evidence.pool import Pool

from .ledgers import AGENT, action_of
from .trials import ARM, trial

ASKED_AFTER = (0, 40, 200, 1000, 4000)
GIVE_UP_AT = 40_000


def _numeric_trial(rng, effect):
    """The same effect in sds as a yes/no trial has at a rate of 50%."""
    treated, control = rng.normal([effect, 0], 0.5 / ARM**0.5).tolist()
    sd1, sd0 = (0.5 * np.sqrt(rng.chisquare(ARM - 1, 2) / (ARM - 1))).tolist()
    return pieces.from_means((treated, sd1, ARM), (control, sd0, ARM))


def histories(rng, lessons, numeric):
    """For each lesson: its sums whenever it was asked about while undecided, and its total tasks.

    A third of the lessons do nothing, and the effects of the others have an sd of 10 points.
    """
    for effect in rng.normal(0, 0.1, lessons) * (rng.random(lessons) > 1 / 3):
        pool, asked, tasks = Pool(), {}, 0
        while tasks < GIVE_UP_AT and action_of(pool) == "trial":
            if tasks in ASKED_AFTER:
                asked[tasks] = pool.own.sums
            piece = (_numeric_trial if numeric else trial)(rng, np.clip(effect, -0.5, 0.5))
            pool.add_trial(piece, AGENT, (tasks, tasks))
            tasks += 2 * ARM
        yield asked, tasks


def ratios(seed, lessons, numeric):
    """The further tasks that it took over those forecast, by the tasks seen at the time."""
    found = {seen: [] for seen in ASKED_AFTER}
    for asked, total in histories(np.random.default_rng(seed), lessons, numeric):
        for seen, sums in asked.items():
            found[seen].append((total - seen) / tasks_to_decide(sums, numeric=numeric))
    return found


def table(lessons):
    yield "Metric", "Tasks so far", "Needed ÷ forecast, median", "Middle half", "Within 3×"
    for kind in ("yes/no", "numeric"):
        for seen, found in ratios(0, lessons, kind == "numeric").items():
            low, middle, high = np.quantile(found, [0.25, 0.5, 0.75])
            near = np.mean(np.abs(np.log(found)) <= np.log(3))
            yield kind, f"{seen:,}", f"{middle:.2f}", f"{low:.2f} to {high:.2f}", f"{near:.0%}"
