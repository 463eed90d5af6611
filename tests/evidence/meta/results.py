import csv
from dataclasses import asdict

import numpy as np

from memory_service.evidence.meta import Trials, contrast, trial_totals
from memory_service.evidence.meta.trials import counts_row, means_row, paired_row
from tests.shared_data import DATA


def rows_of(name):
    with (DATA / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def trials_of(rows):
    names = [name for name in rows[0] if name.startswith(("treated_", "control_"))]
    build = Trials.counts if "treated_count" in names else Trials.means
    return build(**{name: np.array([row[name] for row in rows], dtype=float) for name in names})


def from_bodies(bodies):
    """From mappings with `treated` and `control`, or `paired`."""

    def row(body):
        if "paired" in body:
            return paired_row(**body["paired"])
        t, c = body["treated"], body["control"]
        if "count" in t:
            return counts_row(t["count"], t["total"], c["count"], c["total"])
        return means_row(*((arm["mean"], arm["sd"], arm["total"]) for arm in (t, c)))

    return Trials.from_rows([row(body) for body in bodies])


def difference(first, second):
    sides = (trials[trials.has_both_arms] for trials in (first, second))
    return contrast(*(trial_totals(t, np.zeros(len(t), np.intp), 1).each()[0] for t in sides))


def flat(answer):
    """Nested results as one level, such as {"random_effects.tau2": 0.1}."""
    values = {}
    for name, value in (answer if isinstance(answer, dict) else asdict(answer)).items():
        nested = isinstance(value, dict)
        values |= {f"{name}.{k}": v for k, v in value.items()} if nested else {name: value}
    return values
