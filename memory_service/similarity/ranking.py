"""Hits in order, for a caller that cannot say beforehand how many it will refuse."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

_GROWTH = 8


class Hit(NamedTuple):
    id: int
    score: float
    """At most 1."""


def best_first(hit: Hit) -> tuple[float, int]:
    return -hit.score, hit.id


def widening(
    best: Callable[[int], list[Hit]], size: int, first: list[Hit] | None = None
) -> Iterator[Hit]:
    """Yield `best(size)`, or `first` in its place, then ask for more until there are no more."""
    seen: set[int] = set()
    hits = best(size) if first is None else first
    while True:
        yield from (hit for hit in hits if hit.id not in seen)
        if len(hits) < size:
            return
        seen.update(hit.id for hit in hits)
        size *= _GROWTH
        hits = best(size)
