"""Simulated trials, and a fair way to time things against each other."""

import statistics
import time

import numpy as np

from lessonledger.steps import new_key

AGENTS = 14
_random = np.random.default_rng(0)


def stock(memory, lessons):
    """Remember some lessons, and return their ids."""
    return [each.id for each in memory.remember_all(f"Simulated rule {n}." for n in range(lessons))]


def trials(ids, count):
    """Keyed as a client keys them, on random lessons, with arms of 10 to 40."""
    key = new_key()
    totals = _random.integers(10, 41, count)
    columns = zip(
        _random.integers(len(ids), size=count).tolist(),
        _random.integers(AGENTS, size=count).tolist(),
        totals.tolist(),
        _random.binomial(totals, 0.46).tolist(),
        _random.binomial(totals, 0.40).tolist(),
        strict=True,
    )
    return [
        {
            "lesson": ids[lesson],
            "agent": f"colony-{agent}",
            "model": "m",
            "treated": {"count": treated, "total": total},
            "control": {"count": control, "total": total},
            "conditions": {"map": "maze"},
            "key": f"{key}-{index}",
        }
        for index, (lesson, agent, total, treated, control) in enumerate(columns)
    ]


def fill(memory, ids, count):
    for start in range(0, count, 10_000):
        memory.record_trials(trials(ids, min(10_000, count - start)))


def medians(jobs, rounds, burst):
    """Median milliseconds of each job. They take turns, so all meet the same background noise.

    A job is a function, or a pair of an untimed one and a timed one that takes its result.
    """
    times = {name: [] for name in jobs}
    for _ in range(rounds):
        for name, job in jobs.items():
            for _ in range(burst):
                arguments = (job[0](),) if isinstance(job, tuple) else ()
                run = job[1] if isinstance(job, tuple) else job
                start = time.perf_counter()
                run(*arguments)
                times[name].append(1000 * (time.perf_counter() - start))
    return {name: statistics.median(each) for name, each in times.items()}
