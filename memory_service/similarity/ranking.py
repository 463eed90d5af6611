"""Hits in order, for a caller that cannot say beforehand how many it will refuse."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

_GROWTH = 8


class Hit(NamedTuple):
    id: int
    score: float
    """At most 1."""


def widening(best: Callable[[int], list[Hit]], size: int) -> Iterator[Hit]:
    """Yield `best(size)`, then ask for more and more until there are no more."""
    seen: set[int] = set()
    while True:
        hits = best(size)
        yield from (hit for hit in hits if hit.id not in seen)
        if len(hits) < size:
            return
        seen.update(hit.id for hit in hits)
        size *= _GROWTH
