"""Which lesson is in each row of an index, and which rows a search may return."""

from array import array
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from memory_service.similarity.ranking import Hit, Rows, Scores, highest


class IndexedLesson(NamedTuple):
    """A lesson as the index knows it."""

    id: int
    text: str
    labels: Collection[Hashable] = ()
    """What a search may ask for, such as `("tag", "sql")` or `("family", "bots")`."""
    scope: Collection[tuple[str, str]] = ()
    """What a search's conditions must all include, such as `("map", "maze")`."""


@dataclass(frozen=True, slots=True)
class Filter:
    """A lesson passes if it meets every field that is set."""

    labels: Collection[Hashable] = ()
    """It has all of these."""
    conditions: Collection[tuple[str, str]] | None = None
    """Its scope lies within these. With `()` only unscoped lessons pass; with None, any."""
    scope: Collection[tuple[str, str]] | None = None
    """Its scope is exactly this."""
    overlapping: Collection[tuple[str, str]] | None = None
    """It can apply together with this scope: no key has another value in it."""
    among: Collection[int] | None = None
    """Its id is one of these."""


EVERYTHING = Filter()

Ranker = Callable[[int, Filter], list[Hit]]
"""Takes a limit and a filter, and gives the best lessons that pass it."""


class Catalogue:
    """The id, labels and scope of each row. The index holds the lock."""

    def __init__(self) -> None:
        self._ids = array("q")
        self._row_of: dict[int, int] = {}
        self._live = bytearray()
        self._scope_sizes = array("h")
        self._labelled: defaultdict[Hashable, array[int]] = defaultdict(partial(array, "i"))
        self._scoped: defaultdict[Hashable, array[int]] = defaultdict(partial(array, "i"))
        self._keyed: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))

    def __len__(self) -> int:
        return len(self._row_of)

    def __contains__(self, lesson: int) -> bool:
        return lesson in self._row_of

    @property
    def has_scopes(self) -> bool:
        return bool(self._scoped)

    def add(self, entry: IndexedLesson) -> None:
        """Give a lesson the next row. No search passes any row that it had before."""
        if entry.id in self._row_of:
            self._live[self._row_of[entry.id]] = False
        row = self._row_of[entry.id] = len(self._ids)
        scope = set(entry.scope)
        self._ids.append(entry.id)
        self._live.append(True)
        self._scope_sizes.append(len(scope))
        for label in entry.labels:
            self._labelled[label].append(row)
        for item in scope:
            self._scoped[item].append(row)
            self._keyed[item[0]].append(row)

    def passing(self, wanted: Filter) -> NDArray[np.bool_]:
        passes = np.frombuffer(self._live, dtype=np.bool_).copy()
        for label in wanted.labels:
            passes &= self._only(self._labelled.get(label, []))
        if wanted.conditions is not None and self.has_scopes:
            passes &= self._met(wanted.conditions) == np.array(self._scope_sizes)
        if wanted.scope is not None and (wanted.scope or self.has_scopes):
            size = len(set(wanted.scope))
            passes &= (self._met(wanted.scope) == size) & (np.array(self._scope_sizes) == size)
        for key, value in wanted.overlapping or ():
            agrees = self._only(self._scoped.get((key, value), []))
            passes &= agrees | ~self._only(self._keyed.get(key, []))
        if wanted.among is not None:
            passes &= self._only(self.rows(wanted.among))
        return passes

    def best(self, rows: Rows, scores: Scores, limit: int) -> list[Hit]:
        """Turn the highest scores into hits. Of equal scores, the older lesson's comes first."""
        rows, scores = highest(rows, scores, limit)
        ids = np.frombuffer(self._ids, dtype=np.int64)[rows]
        order = np.lexsort((ids, -scores))[:limit]
        return list(map(Hit, ids[order].tolist(), np.minimum(scores[order], 1).tolist()))

    def rows(self, lessons: Collection[int]) -> list[int]:
        return [row for row in map(self._row_of.get, lessons) if row is not None]

    def _only(self, rows: Collection[int]) -> NDArray[np.bool_]:
        chosen = np.zeros(len(self._ids), dtype=np.bool_)
        chosen[np.array(rows, dtype=np.intc)] = True
        return chosen

    def _met(self, conditions: Collection[Hashable]) -> NDArray[np.int16]:
        """Count, for each row, the items of its scope that are among the conditions."""
        met = np.zeros(len(self._ids), dtype=np.int16)
        for item in set(conditions) & self._scoped.keys():
            met += self._only(self._scoped[item])
        return met
