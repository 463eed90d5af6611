"""Real effects, measured in trials of 20 an arm: alone, in families, and after they turn."""

from statistics import mean, median

import numpy as np

from memory_service.evidence import gate, pieces
from memory_service.evidence.pool import Pool

from .ledgers import AGENT, action_of, cases_of

ARM = 20
FAMILY_SIZE, AGENTS = 174, 14


def trial(rng, effect, rate=0.5):
    return pieces.from_counts(rng.binomial(ARM, rate + effect), ARM, rng.binomial(ARM, rate), ARM)


def tasks_an_arm_until_proven(rng, effect):
    pool = Pool()
    while not pool.helps:
        pool.add_trial(trial(rng, effect), AGENT, (pool.trials, pool.trials))
    return pool.trials * ARM


def family_run(rng, effects, rates=0.5):
    """One trial for each lesson. Returns whether the family is proven, and who is acted on."""
    pools = [Pool() for _ in effects]
    for n, (effect, rate) in enumerate(np.broadcast(effects, rates)):
        pools[n].add_trial(trial(rng, effect, rate), f"agent-{n % AGENTS}", (n, n))
    cases = cases_of(pools, "family")
    gate.weigh_beliefs(cases)
    acted_on = np.array([gate.judge(case).action == "act" for case in cases])
    return gate.judge_family(cases[0].kin).action == "act", acted_on


def uniform_family(effect, runs):
    """The share of runs that prove the family, and the share of its lessons acted on."""
    results = [family_run(rng, [effect] * FAMILY_SIZE) for rng in _generators(runs)]
    proven, acted_on = zip(*results, strict=True)
    return np.mean(proven), np.mean(acted_on)


def family_with_superstitions(runs, rates=0.5):
    """The share of its good lessons acted on, and the harmful share of all that are."""
    harmful = np.arange(FAMILY_SIZE) % 10 == 9
    effects = np.where(harmful, -0.24, 0.09)
    acted_on = np.array([family_run(rng, effects, rates)[1] for rng in _generators(runs)])
    return acted_on[:, ~harmful].mean(), acted_on[:, harmful].sum() / acted_on.sum()


def trials_until_dropped(rng):
    """A lesson at +6 points for 200 trials turns to −15. None if it was not `act` at the turn."""
    pool = _after_trials(rng, [0.06] * 200)
    since = 0
    while action_of(pool) == "act":
        pool.add_trial(trial(rng, -0.15), AGENT, (200 + since, 200 + since))
        since += 1
    return since or None


def turning_law(runs):
    """The median trials until it is dropped, and the share of runs that had it `act` to drop."""
    waits = [wait for wait in map(trials_until_dropped, _generators(runs)) if wait is not None]
    return median(waits), len(waits) / runs


def wrongly_retired(runs, effect_sd):
    pools = (_after_trials(rng, rng.normal(0.06, effect_sd, 500)) for rng in _generators(runs))
    return mean(pool.retired_at is not None for pool in pools)


def _after_trials(rng, effects):
    pool = Pool()
    for n, effect in enumerate(np.clip(effects, -0.5, 0.5).tolist()):
        pool.add_trial(trial(rng, effect), AGENT, (n, n))
    return pool


def _generators(runs):
    return map(np.random.default_rng, range(runs))


def table(runs):
    yield "Case", "Result"
    for effect in (0.059, 0.15, 0.3):
        tasks = median(tasks_an_arm_until_proven(rng, effect) for rng in _generators(runs))
        yield f"One lesson at {100 * effect:+g} points", f"`act` after a median {tasks:g} an arm"
    for effect in (0.059, -0.003):
        proven, acted_on = uniform_family(effect, runs)
        yield (
            f"A family at {100 * effect:+g} points",
            f"proven in {proven:.1%} of runs; {acted_on:.1%} of lessons acted on",
        )
    uneven_rates = np.linspace(0.25, 0.9, FAMILY_SIZE)
    for name, rates in (("", 0.5), (", base rates from 25% to 90%", uneven_rates)):
        good, harmful = family_with_superstitions(runs, rates)
        yield (
            f"A family at +9 points with 10% superstitions at −24{name}",
            f"{good:.1%} of the good acted on; {harmful:.1%} of what is acted on is harmful",
        )
    wait, share = turning_law(runs)
    yield (
        "A lesson at +6 points for 200 trials turns to −15",
        f"dropped after a median {wait:g} trials (it was `act` at the turn in {share:.1%} of runs)",
    )
    for name, effect_sd in (("steady", 0), ("varying between trials with sd 15", 0.15)):
        share = wrongly_retired(runs, effect_sd)
        yield f"A lesson at +6 points, {name}", f"wrongly retired within 500 trials in {share:.1%}"
