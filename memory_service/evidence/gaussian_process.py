"""An effect that varies smoothly between topics, so that each learns from those that resemble it.

One kind of task is usually split over several topics, each with too little evidence of its own.
"""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from .alternatives import Vector

_VARIANCE = 0.65**2
"""Of the effect in one topic, in log-odds."""
_UNSHARED = 0.1
_WORTH_BORROWING = 0.1


class Kernel(NamedTuple):
    """How alike the topics in use are, and which of them the task is in."""

    places: dict[str, int]
    correlations: Vector
    here: int

    def neighbours(self) -> dict[str, float]:
        """The topics like the task's own, which is among them, each with its correlation."""
        row = self.correlations[self.here].tolist()
        return {label: row[at] for label, at in self.places.items() if row[at] > _WORTH_BORROWING}


class Fit(NamedTuple):
    """One number for each lesson."""

    log_evidence: Vector
    """The log marginal likelihood, against no effect anywhere."""
    mean: Vector
    sd: Vector
    """These two are of the effect in the task's topic."""


def fit(kernel: Kernel, lessons: Sequence[tuple[Iterable[str], Vector]]) -> Fit:
    """Each lesson comes as its topics' labels, and a row of score and variance for each.

    A row with no label, or for a topic that is out of use, is independent of all the others.
    """
    count, size = len(lessons), len(kernel.places)
    sums, log_evidence = np.zeros((count, size, 2)), np.zeros(count)
    for number, (labels, rows) in enumerate(lessons):
        places = np.array([*(kernel.places.get(label, -1) for label in labels), -1])
        sums[number, places[places >= 0]] = rows[places >= 0]
        score, variance = rows[places < 0].T
        spread = _VARIANCE * variance
        log_evidence[number] = (_VARIANCE * score**2 / (1 + spread) - np.log1p(spread)).sum() / 2

    prior = _VARIANCE * ((1 - _UNSHARED) * kernel.correlations + _UNSHARED * np.eye(size))
    roots = np.sqrt(sums[:, :, 1] + 1e-9)
    sides = np.stack([sums[:, :, 0] / roots, prior[kernel.here] * roots], axis=1)
    # With the right-hand sides as a border, one Cholesky call also does the triangular solves.
    bordered = np.zeros((count, size + 2, size + 2))
    bordered[:, :size, :size] = roots[:, :, None] * prior * roots[:, None]
    bordered[:, size:, :size] = sides
    bordered[:, size:, size:] = 2 * (sides**2).sum(axis=(1, 2))[:, None, None] * np.eye(2)
    factor = np.linalg.cholesky(bordered + np.eye(size + 2))
    data, here = factor[:, size, :size], factor[:, size + 1, :size]

    log_evidence += (np.vecdot(sides[:, 0], sides[:, 0]) - np.vecdot(data, data)) / 2
    log_evidence -= np.log(factor.diagonal(axis1=1, axis2=2)[:, :size]).sum(axis=1)
    variance = (_VARIANCE - np.vecdot(here, here)).clip(1e-9)
    return Fit(log_evidence, np.vecdot(here, data), np.sqrt(variance))
