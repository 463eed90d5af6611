"""The same seeded runs through the pure functions and through the service, which must agree."""

from functools import partial

import numpy as np

from . import delays, useless
from .ledgers import Service, Twin, scratch_memory
from .worlds import PLAIN, play


def closed_loop(ledger, rng, length):
    play(PLAIN["mixed"], ledger, rng, length, batch=1)


def skewed_metric(ledger, rng, length):
    for usual in useless.long_tail(rng, length).tolist():
        number, (helpful, harmful, _) = ledger.open()
        ledger.report(number, usual + 8 * helpful - 8 * harmful)


SCENARIOS = {
    "the mixed world": (closed_loop, 30, False),
    "a skewed numeric metric": (skewed_metric, 3, True),
    "a slowing lesson, 350 in flight": (partial(delays.work, slowdown=4), 1, False),
}


def compare(scenario, seed, length):
    """The service's actions, the pure functions' actions, and the widest gap in log e-values."""
    run, lessons, numeric = SCENARIOS[scenario]
    with scratch_memory() as memory:
        service = Service(memory, lessons, seed)
        standings = []
        for ledger in (service, Twin(service, numeric=numeric)):
            run(ledger, np.random.default_rng(seed), length)
            standings.append(ledger.standings())
    served, pure = ([action for action, *_ in each] for each in standings)
    logs = np.log([[e_values for _, *e_values in each] for each in standings])
    return served, pure, np.abs(logs[0] - logs[1]).max()


def table(length):
    yield "Run", "Seed", "Same action", "Decided", "Widest gap in log e-values"
    for scenario in SCENARIOS:
        for seed in (0, 1):
            served, pure, gap = compare(scenario, seed, length)
            same = sum(a == b for a, b in zip(served, pure, strict=True))
            decided = len(served) - served.count("trial")
            yield scenario, seed, f"{same} of {len(served)}", decided, f"{gap:.1g}"
