"""Scored lessons, and ways of taking the best."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.integer]
Scores = NDArray[np.floating]

_GROWTH = 8


class Hit(NamedTuple):
    id: int
    score: float
    """At most 1."""


def highest(rows: Rows, scores: Scores, count: int) -> tuple[Rows, Scores]:
    """Keep the `count` highest scores, and any that tie with the last of them."""
    if len(scores) <= count:
        return rows, scores
    kept = scores >= np.partition(scores, -count)[-count]
    return rows[kept], scores[kept]


def widening(best: Callable[[int], list[Hit]], size: int) -> Iterator[Hit]:
    """Yield `best(size)`, then ask for more and more until there are no more.

    It serves a caller that cannot say beforehand how many hits it will refuse.
    """
    seen: set[int] = set()
    while True:
        hits = best(size)
        yield from (hit for hit in hits if hit.id not in seen)
        if len(hits) < size:
            return
        seen.update(hit.id for hit in hits)
        size *= _GROWTH
