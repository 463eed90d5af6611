"""The closed loop: what is learnt decides what is given, and the score is the gain on the way."""

from functools import cache, partial
from typing import NamedTuple

import numpy as np

from . import rivals
from .ledgers import Ledger
from .worlds import EPISODES, PLAIN, STRAINING, play

WORLDS = PLAIN | STRAINING
GATE, BOLD_GATE = "Lesson Ledger", "Lesson Ledger, `proven_chance=0.99`"
RIVALS = {
    "Linear Thompson": rivals.LinearThompson,
    "Linear Thompson, draws at half spread": partial(rivals.LinearThompson, spread=0.5),
    "Beta Thompson": rivals.BetaThompson,
    "Sequential A/B tests": rivals.SequentialTests,
    "One Fisher test, then delete": rivals.OneFisherTest,
    "Counters with pruning": rivals.Counters,
    "Obey everything": rivals.ObeyEverything,
}
POLICIES = {GATE: Ledger, BOLD_GATE: partial(Ledger, proven_chance=0.99), **RIVALS}


class Runs(NamedTuple):
    """One row for each seed. Only the gate has the last two, with a column for each lesson."""

    gains: np.ndarray
    possible: np.ndarray
    ever_proven: np.ndarray
    actions: np.ndarray

    @property
    def shares(self):
        return self.gains.sum(axis=1) / self.possible.sum(axis=1)


@cache
def runs(world_name, policy_name, seeds, length=EPISODES):
    world, curves, ever_proven, actions = WORLDS[world_name], [], [], []
    for seed in range(seeds):
        luck, coins = np.random.default_rng(seed).spawn(2)
        policy = POLICIES[policy_name](len(world.effects), coins)
        curves.append(play(world, policy, luck, length))
        if isinstance(policy, Ledger):
            ever_proven.append(policy.ever_proven)
            actions.append([action for action, *_ in policy.standings()])
    return Runs(*np.swapaxes(curves, 0, 1), np.array(ever_proven), np.array(actions))


def gain_table(worlds, policies, seeds):
    yield "Share of the best possible gain", *worlds
    for policy in policies:
        shares = [runs(world, policy, seeds).shares for world in worlds]
        yield policy, *(f"{s.mean():.3f} ± {s.std(ddof=1) / len(s) ** 0.5:.3f}" for s in shares)


def verdict_table(worlds, gate, seeds):
    yield "World", "Useless, ever proven", "Helpful, `act`", "Harmful, `avoid`", "Harmful, `inert`"
    for name, world in worlds.items():
        *_, ever_proven, actions = runs(name, gate, seeds)
        helpful = world.best(np.array([EPISODES - 1])).ravel()
        harmful = ~helpful & (world.effects != 0)
        marks = (
            ever_proven[:, world.useless],
            actions[:, helpful] == "act",
            actions[:, harmful] == "avoid",
            actions[:, harmful] == "inert",
        )
        yield name, *(f"{m.mean():.1%}" if m.size else "none" for m in marks)


def tables(worlds, gate, opponents, seeds):
    return gain_table(worlds, [gate, *opponents], seeds), verdict_table(worlds, gate, seeds)
