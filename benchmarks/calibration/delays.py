"""A useless lesson that changes only how soon outcomes arrive."""

import heapq

import numpy as np

from memory_service.evidence import overdue
from memory_service.evidence.pieces import from_episode

from .ledgers import AGENT, REFRESH_EVERY, Ledger, action_of

WORKERS = 350
FAILURE_TAKES = 3


class ArrivalOrder(Ledger):
    """The gate as it would be if each outcome counted as soon as it came."""

    def report(self, number, outcome):
        self._forecast.observe(outcome)
        self._count(number, outcome, False)


class Overdue(Ledger):
    """A window far too short: every episode expires as a failure, and its outcome comes late.

    Here a proof counts only if the guard on overdue outcomes lets it through.
    """

    def open(self):
        number, (given,) = super().open()
        (pool,), (chance,) = self.pools, self.chances
        if chance > 0:
            imputed = from_episode(given, chance, 0, numeric=False)
            pool.overdue.setdefault(False, overdue.Overdue()).wait(given - chance)
            pool.add_episode(imputed, AGENT, (number, number))
        if number % REFRESH_EVERY == 0:
            self._refresh()
        return number, [given]

    def report(self, number, outcome):
        (pool,), ((chance,), (given,), _) = self.pools, self._opened[number]
        if chance > 0 and pool.still_holds((number, number)):
            real, imputed = (from_episode(given, chance, r, numeric=False) for r in (outcome, 0))
            pool.overdue[False].arrive(given - chance, (real - imputed).sums.score)
            pool.revise(real - imputed, AGENT)
            self.ever_proven |= pool.helps and action_of(pool) == "act"


def work(ledger, rng, length, slowdown):
    """Keep every worker busy. Half of all tasks fail, with the lesson or without."""
    in_flight, now = [], 0.0
    for _ in range(length):
        if len(in_flight) == WORKERS:
            now, number, succeeded = heapq.heappop(in_flight)
            ledger.report(number, succeeded)
        number, (given,) = ledger.open()
        succeeded = rng.random() < 0.5
        duration = rng.uniform(0.5, 1.5) * (1 if succeeded else FAILURE_TAKES)
        heapq.heappush(in_flight, (now + duration * (slowdown if given else 1), number, succeeded))


def share_ever_proven(kind, slowdown, runs, length):
    proven = 0
    for seed in range(runs):
        luck, coins = np.random.default_rng(seed).spawn(2)
        ledger = kind(1, coins)
        work(ledger, luck, length, slowdown)
        proven += ledger.ever_proven[0]
    return proven / runs


def table(runs, length=2000):
    columns = {
        "Ever proven": (Ledger, runs),
        "If outcomes counted on arrival": (ArrivalOrder, runs // 10),
        "If every task outlasts the window": (Overdue, runs // 2),
    }
    yield "With the lesson, a task takes", *columns
    for slowdown in (0.5, 2, 4):
        shares = (share_ever_proven(kind, slowdown, n, length) for kind, n in columns.values())
        yield f"{slowdown}× as long", *(f"{share:.1%}" for share in shares)
