"""The lessons of one project in memory, searched by meaning and by spelling."""

import math
import threading
from collections.abc import Iterator, Sequence
from itertools import takewhile

import numpy as np

from memory_service.similarity.catalogue import EVERYTHING, Catalogue, Filter, IndexedLesson
from memory_service.similarity.ranking import Hit, highest, widening
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.spellings import Spellings
from memory_service.similarity.vector_table import Mask, VectorTable

_FIRST_LOOK = 8
_TOO_COMMON = 1000
"""A spelling that more lessons than this share does not tell them apart."""


class LessonIndex:
    """It holds the vectors of one encoder. Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._table = VectorTable(width=0)
        self._spellings = Spellings()
        self.catalogue = Catalogue()

    def add(self, entries: Sequence[IndexedLesson], vectors: Vectors) -> None:
        """Add lessons, with one row of `vectors` each. An id that is here already is replaced."""
        if not entries:
            return
        with self._lock:
            if not self._table.width:
                self._table = VectorTable(vectors.shape[1])
            self._table.add(vectors.reshape(len(entries), self._table.width))
            for entry in entries:
                self.catalogue.add(entry)
                self._spellings.add(entry.text)

    def count(self, where: Filter) -> int:
        with self._lock:
            return int(np.count_nonzero(self.catalogue.passing(where)))

    def vectors(self, lessons: Sequence[int]) -> Vectors:
        with self._lock:
            return self._table.take(np.array(self.catalogue.rows(lessons)))

    def nearest(self, vector: Vectors, least: float, where: Filter = EVERYTHING) -> Iterator[Hit]:
        """Yield the lessons whose cosine is at least `least`, nearest first."""
        hits = widening(lambda size: self.search("", vector[None], size, where), _FIRST_LOOK)
        return takewhile(lambda hit: hit.score >= least, hits)

    def search(
        self, text: str, vectors: Vectors, limit: int, where: Filter = EVERYTHING
    ) -> list[Hit]:
        """Return the best of the lessons that pass the filter, best first.

        `vectors` is `Encoder.encode_query(text)`. A score is the cosine with the closest of them,
        raised by any match of spelling.
        """
        with self._lock:
            if not self.catalogue:
                return []
            passing = self.catalogue.passing(where)
            gaps = self._gaps_left(text, passing) if text else {}
            found = [self._table.closest(vector, limit, passing) for vector in vectors]
            if len(found) == 1 and not gaps:
                return self.catalogue.best(*found[0], limit)
            each_best = (highest(rows, cosines, limit)[0] for rows, cosines in found)
            rows = np.unique(np.concatenate([*each_best, np.fromiter(gaps, np.int64)]))
            scores = np.max([self._table.cosines(rows, vector) for vector in vectors], axis=0)
            if gaps:
                at = np.searchsorted(rows, list(gaps))
                scores[at] = 1 - (1 - scores[at].clip(0)) * list(gaps.values())
            return self.catalogue.best(rows, scores, limit)

    def _gaps_left(self, text: str, passing: Mask) -> dict[int, float]:
        """For each row that shares a spelling with the text, the factor that shrinks 1 − cosine.

        A match moves the score towards 1, and a rarer spelling moves it further.
        """
        gaps: dict[int, float] = {}
        for matched, strength in self._spellings.matches(text):
            rows = matched[passing[matched]]
            if 0 < len(rows) <= _TOO_COMMON:
                left = 1 - strength / (1 + math.log10(len(rows)) / 2)
                for row in rows.tolist():
                    gaps[row] = gaps.get(row, 1.0) * left
        return gaps


class ExampleIndex(LessonIndex):
    """The lessons' example tasks. They are kept apart, so that a search never finds them."""
