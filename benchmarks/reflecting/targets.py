"""One lesson against ten equal kinds of failure, through the gate and the policy themselves."""

import statistics
from typing import NamedTuple

import numpy as np

from memory_service.evidence import gate, pieces, policy
from memory_service.evidence.family import Family
from memory_service.evidence.pool import Pool

TASKS = 3_000
_RATE, _KINDS, _TARGET = 0.06, 10, 1
_TASKS_A_CHANCE = 25
"""The chance is worked out again this often, which saves most of the time."""


class Lesson(NamedTuple):
    left: float
    """The share of its target's failures that remain."""
    causes: tuple[int, ...] = ()
    """Kind 2 is an old one, and kind 11 a new one."""
    rate: float = 0.0


LESSONS = {
    "Cures its failure": Lesson(0),
    "Halves it": Lesson(0.5),
    "Does nothing": Lesson(1),
    "Cures it, and causes a new one as common": Lesson(0, (11,), _RATE),
    "Cures it, and adds as much to an old one": Lesson(0, (2,), _RATE),
    "Cures it, and adds twice as much to an old one": Lesson(0, (2,), 2 * _RATE),
    "Cures it, and adds as much over three old ones": Lesson(0, (2, 3, 4), _RATE),
}


def _rates(lesson, given):
    """Of success, and then of each kind. A task that is cured fails otherwise at the usual rate."""
    rates = np.array([1 - _KINDS * _RATE, *[_RATE] * _KINDS, 0])
    if given:
        rates[_TARGET] *= lesson.left
        rates[0] -= lesson.rate * (1 - _RATE)
        rates[list(lesson.causes)] += lesson.rate * (1 - _RATE) / max(len(lesson.causes), 1)
    return rates / rates.sum()


class Result(NamedTuple):
    first_act: float
    first_basis: str | None
    ends_on_act: bool
    names_cause: bool


def run(lesson, seed, tasks=TASKS):
    rng, pool = np.random.default_rng([seed, 19]), Pool()
    kinds = [rng.choice(_KINDS + 2, tasks, p=_rates(lesson, given)).tolist() for given in (0, 1)]
    kin, first_act, judgement = gate.Kin(None, Family, Pool), np.inf, gate.Judgement("trial")
    first_basis = None
    for number, luck in enumerate(rng.random(tasks).tolist()):
        if number % _TASKS_A_CHANCE == 0:
            prospect = policy.Prospect(gate.Case(pool, kin), judgement)
            chance = policy.believe([prospect], numeric=False)[0]
        if not chance:
            break
        kind = kinds[given := luck < chance][number]
        if kind:
            pool.failures.add(kind, given, chance, _TARGET, "agent")
        residual = (kind == 0) - (1 - _KINDS * _RATE)
        piece = pieces.from_episode(given, chance, residual, numeric=False)
        pool.add_episode(piece, "agent", (number, number))
        if first_act == np.inf or number % _TASKS_A_CHANCE == _TASKS_A_CHANCE - 1:
            judgement = gate.judge(gate.Case(pool, kin))
        if judgement.action == "act" and first_basis is None:
            first_act, first_basis = number + 1, judgement.basis
    named = [rise.kind for rise in pool.failures.named_rises(pool.own.sums, numeric=False)]
    is_act = gate.judge(gate.Case(pool, kin)).action == "act"
    return Result(first_act, first_basis, is_act, bool(set(named[:2]) & set(lesson.causes)))


def table(seeds):
    yield "The lesson", "Median tasks to `act`", "Ever `act`", "`act` at the end", "Cause named"
    for name, lesson in LESSONS.items():
        first, _, at_end, named = zip(*(run(lesson, seed) for seed in seeds), strict=True)
        median = statistics.median(first)
        shares = [f"{np.mean(each):.0%}" for each in (np.isfinite(first), at_end, named)]
        yield name, f"{median:,.0f}" if median < np.inf else "never", *shares
