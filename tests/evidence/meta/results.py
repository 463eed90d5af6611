import csv
from dataclasses import asdict, astuple, dataclass

import numpy as np

from memory_service.evidence.meta import Trials, contrasts, trial_totals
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

    def trial(body):
        if "paired" in body:
            return Trials.paired(**body["paired"])
        arms = {f"{arm}_{k}": v for arm in ("treated", "control") for k, v in body[arm].items()}
        return (Trials.counts if "treated_count" in arms else Trials.means)(**arms)

    return Trials(*np.array([astuple(trial(body)) for body in bodies]).reshape(-1, 9).T)


@dataclass
class Difference:
    estimate: float
    se: float
    low: float
    high: float
    p: float


def difference(first, second):
    sides = [trials.usable for trials in (first, second)]
    if not all(sides):
        return None
    ((found, p),) = contrasts(*(trial_totals(t, np.zeros(len(t), np.intp), 1) for t in sides))
    return Difference(*found, p)


def flat(answer):
    """Nested results as one level, such as {"random_effects.tau2": 0.1}."""
    values = {}
    for name, value in (answer if isinstance(answer, dict) else asdict(answer)).items():
        nested = isinstance(value, dict)
        values |= {f"{name}.{k}": v for k, v in value.items()} if nested else {name: value}
    return values
