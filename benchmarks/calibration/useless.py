"""How often a lesson with no benefit is ever proven, when the gate is asked after every piece."""

from functools import partial

import numpy as np

from memory_service.evidence import pieces
from memory_service.evidence.baseline import Baseline
from memory_service.evidence.pool import Pool

from .ledgers import AGENT, Ledger


def normal(rng, shape):
    return rng.normal(size=shape)


def long_tail(rng, shape):
    """Like revenue: the largest 1% of values make up over a third of the total."""
    return rng.lognormal(0, 2, shape)


def costs(rng, shape):
    return -long_tail(rng, shape)


def jackpots(rng, shape):
    return 100 * (rng.random(shape) < 0.01) + rng.random(shape)


def uneven_scales(rng, shape):
    """Each trial has a scale of its own, and the scales span several powers of ten."""
    return rng.normal(size=shape) * rng.lognormal(0, 3, (shape[0], 1))


def more_spread(rng, outcomes):
    return outcomes * 5


def disasters(rng, outcomes, *, rate, loss):
    """A little better as a rule and now and then far worse, for no gain on average."""
    return outcomes + loss * (rate - (rng.random(outcomes.shape) < rate))


def counts(rng, looks, *, arms, rate, effect_sd=0.0):
    treated, control = arms
    with_it = rng.binomial(treated, np.clip(rng.normal(rate, effect_sd, looks), 0, 1)).tolist()
    without = rng.binomial(control, rate, looks).tolist()
    for a, c in zip(with_it, without, strict=True):
        yield pieces.from_counts(a, treated, c, control)


def pairs(rng, looks, *, tasks, differing):
    shares = [differing / 2, differing / 2, 1 - differing]
    for only_with, only_without, _ in rng.multinomial(tasks, shares, looks).tolist():
        yield pieces.from_pairs(only_with, only_without, tasks)


def means(rng, looks, *, arms, draw, lesson=lambda rng, outcomes: outcomes):
    treated, control = np.hsplit(draw(rng, (looks, sum(arms))), [arms[0]])
    return map(pieces.from_means, _summaries(lesson(rng, treated)), _summaries(control))


def _summaries(arm):
    centres, spreads = arm.mean(axis=1).tolist(), arm.std(axis=1, ddof=1).tolist()
    return [(mean, sd, arm.shape[1]) for mean, sd in zip(centres, spreads, strict=True)]


def episodes(rng, looks, *, chance, draw, numeric=True):
    """Five episodes for each look that a trial gets, since each says so much less."""
    baseline, coins = Baseline(), (rng.random(5 * looks) < chance).tolist()
    for given, outcome in zip(coins, draw(rng, len(coins)).tolist(), strict=True):
        residual = outcome - baseline.observe(outcome)
        yield pieces.from_episode(given, chance, residual, numeric=numeric)


def rare_successes(rng, shape):
    return rng.random(shape) < 0.02


YES_NO = {
    "1 v 1, rate 50%": partial(counts, arms=(1, 1), rate=0.5),
    "4 v 4, rate 80%": partial(counts, arms=(4, 4), rate=0.8),
    "20 v 20, rate 50%": partial(counts, arms=(20, 20), rate=0.5),
    "20 v 20, rate 2%": partial(counts, arms=(20, 20), rate=0.02),
    "19 v 1, rate 2%": partial(counts, arms=(19, 1), rate=0.02),
    "19 v 1, rate 99.5%": partial(counts, arms=(19, 1), rate=0.995),
    "1 v 19, rate 2%": partial(counts, arms=(1, 19), rate=0.02),
    "10 paired tasks": partial(pairs, tasks=10, differing=0.2),
    "episodes at chance 0.05, rate 2%": partial(
        episodes, chance=0.05, draw=rare_successes, numeric=False
    ),
}
NUMERIC = {
    "10 v 10, normal": partial(means, arms=(10, 10), draw=normal),
    "5 v 5, lognormal costs": partial(means, arms=(5, 5), draw=costs),
    "19 v 2, lognormal gains": partial(means, arms=(19, 2), draw=long_tail),
    "2 v 19, lognormal costs": partial(means, arms=(2, 19), draw=costs),
    "19 v 2, 1% jackpots": partial(means, arms=(19, 2), draw=jackpots),
    "2 v 2, each trial on its own scale": partial(means, arms=(2, 2), draw=uneven_scales),
    "2 v 19, the lesson widens the spread": partial(
        means, arms=(2, 19), draw=normal, lesson=more_spread
    ),
    "20 v 20, the lesson trades 0.2 sd for 2% disasters": partial(
        means, arms=(20, 20), draw=normal, lesson=partial(disasters, rate=0.02, loss=10)
    ),
    "episodes at chance 0.8, 1% jackpots": partial(episodes, chance=0.8, draw=jackpots),
    "episodes at chance 0.95, 1% jackpots": partial(episodes, chance=0.95, draw=jackpots),
    "episodes at chance 0.05, lognormal costs": partial(episodes, chance=0.05, draw=costs),
}
BEYOND_THE_PROMISE = {
    "20 v 20, effects of sd 15 points around zero": partial(
        counts, arms=(20, 20), rate=0.5, effect_sd=0.15
    ),
    "20 v 20, the lesson trades 0.5 sd for 0.5% disasters": partial(
        means, arms=(20, 20), draw=normal, lesson=partial(disasters, rate=0.005, loss=100)
    ),
}


def share_ever_proven(case, runs, looks):
    return np.mean([_is_ever_proven(case(np.random.default_rng(s), looks)) for s in range(runs)])


def _is_ever_proven(evidence):
    pool = Pool()
    for look, piece in enumerate(evidence):
        pool.add_trial(piece, AGENT, (look, look))
        if pool.helps:
            return True
    return False


def share_proven_as_chances_adapt(draw, runs, length, lessons=10):
    """Luck raises a lesson's chance here, and a higher chance can feed the luck."""
    proven = []
    for rng in map(np.random.default_rng, range(runs)):
        ledger = Ledger(lessons, rng, numeric=True)
        for outcome in draw(rng, length).tolist():
            ledger.report(ledger.open()[0], outcome)
        proven.append(ledger.ever_proven)
    return np.mean(proven)


def table(runs, looks=500):
    yield "Metric", "No benefit on average", "Ever proven"
    kinds = {"yes/no": YES_NO, "numeric": NUMERIC}
    for kind, cases in kinds.items():
        for name, case in cases.items():
            yield kind, name, f"{share_ever_proven(case, runs, looks):.1%}"
    share = share_proven_as_chances_adapt(jackpots, runs // 10, 5 * looks)
    yield "numeric", "episodes at the gate's own chances, 1% jackpots", f"{share:.1%}"
    for name, case in BEYOND_THE_PROMISE.items():
        yield "beyond the promise", name, f"{share_ever_proven(case, runs, looks):.1%}"
