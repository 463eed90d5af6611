import csv
from dataclasses import asdict, astuple, dataclass

import numpy as np

from memory_service.evidence import meta
from memory_service.evidence.meta import contrasts, trial_totals
from memory_service.evidence.meta.terms import COUNTS, MEANS
from memory_service.evidence.meta.trials import paired_row
from tests.shared_data import DATA


class Trials(meta.Trials):
    """Built from columns, or from single numbers that hold for every trial."""

    @classmethod
    def counts(cls, treated_count, treated_total, control_count, control_total):
        return cls.of(COUNTS, treated_count, 0, treated_total, control_count, 0, control_total, 0)

    @classmethod
    def means(
        cls, treated_mean, treated_sd, treated_total, control_mean, control_sd, control_total
    ):
        treated = treated_mean, treated_sd, treated_total
        return cls.of(MEANS, *treated, control_mean, control_sd, control_total, 0)

    @classmethod
    def paired(cls, treated_only, control_only, both, neither):
        return cls.of(*paired_row(*map(np.asarray, (treated_only, control_only, both, neither))))

    @classmethod
    def of(cls, *columns):
        return cls(*np.array(np.broadcast_arrays(*columns, 1), float).reshape(9, -1))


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
    sides = first, second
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
