import csv
from dataclasses import asdict

import numpy as np

from memory_service.evidence.meta import Trials
from tests.shared_data import DATA


def rows_of(name):
    with (DATA / name).open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def trials_of(rows):
    names = [name for name in rows[0] if name.startswith(("treated_", "control_"))]
    build = Trials.counts if "treated_count" in names else Trials.means
    return build(**{name: np.array([row[name] for row in rows], dtype=float) for name in names})


def flat(answer):
    """Nested results as one level, such as {"random_effects.tau2": 0.1}."""
    values = {}
    for name, value in (answer if isinstance(answer, dict) else asdict(answer)).items():
        nested = isinstance(value, dict)
        values |= {f"{name}.{k}": v for k, v in value.items()} if nested else {name: value}
    return values
