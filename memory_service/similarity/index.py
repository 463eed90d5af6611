"""The lessons of one project in memory, searched by meaning and by spelling."""

import threading
from collections.abc import Sequence
from typing import Any, NamedTuple

import faiss
import numpy as np
from numpy.typing import NDArray

from memory_service.similarity.exact import ExactMatcher
from memory_service.similarity.filters import Catalogue, Entry, Filter
from memory_service.similarity.runtimes import Vectors

_EVERYTHING = Filter()
_TOO_COMMON = 1000
"""A spelling that more lessons than this share does not tell them apart."""


class Hit(NamedTuple):
    id: int
    score: float
    """At most 1: the cosine, raised by any exact match."""


class LessonIndex:
    """An exact index, filled from stored vectors. Any thread may call it."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._vectors: Any = None  # made by the first `add`, which knows the width
        self._catalogue = Catalogue()
        self._spellings = ExactMatcher()

    def __len__(self) -> int:
        return len(self._catalogue.row_of)

    def __contains__(self, lesson: int) -> bool:
        return lesson in self._catalogue.row_of

    def add(self, entries: Sequence[Entry], vectors: Vectors) -> None:
        """Add lessons, with one row of `vectors` each. An id that is here already is replaced."""
        if len(entries) != len(vectors):
            raise ValueError(f"{len(entries)} lessons came with {len(vectors)} vectors")
        if not entries:
            return
        with self._lock:
            if self._vectors is None:
                self._vectors = faiss.IndexFlatIP(vectors.shape[1])
            self._check_width(vectors)
            self._vectors.add(vectors)
            for entry in entries:
                self._catalogue.add(entry)
                self._spellings.add(entry.text)

    def remove(self, lesson: int) -> None:
        """Leave a lesson out of every later answer."""
        with self._lock:
            self._catalogue.remove(lesson)

    def vector(self, lesson: int) -> Vectors:
        with self._lock:
            return np.array(self._matrix()[self._catalogue.row_of[lesson]])

    def nearest(self, vector: Vectors, limit: int, where: Filter = _EVERYTHING) -> list[Hit]:
        """Rank by the cosine alone, as the comparison of two lessons needs."""
        return self.search("", vector.reshape(1, -1), limit, where)

    def search(
        self, text: str, vectors: Vectors, limit: int, where: Filter = _EVERYTHING
    ) -> list[Hit]:
        """Return the best of the lessons that pass the filter, best first.

        `vectors` is `Encoder.encode_query(text)`. A lesson counts by its closest row.
        """
        with self._lock:
            if self._vectors is None or limit < 1:
                return []
            self._check_width(vectors)
            passing = self._catalogue.passing(where)
            scores = self._by_meaning(vectors, limit, passing)
            scores.update(self._by_spelling(text, vectors, limit, passing))
            hits = [Hit(self._catalogue.ids[row], min(score, 1.0)) for row, score in scores.items()]
        return sorted(hits, key=lambda hit: (-hit.score, hit.id))[:limit]

    def _by_meaning(
        self, vectors: Vectors, limit: int, passing: NDArray[np.bool_]
    ) -> dict[int, float]:
        options = None
        if not passing.all():
            bits = np.packbits(passing, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options = faiss.SearchParameters()
            options.sel = selector
        cosines, rows = self._vectors.search(vectors, min(limit, len(passing)), params=options)
        found = sorted(zip(cosines.ravel().tolist(), rows.ravel().tolist(), strict=True))
        return {row: cosine for cosine, row in found if row >= 0}  # each row keeps its highest

    def _by_spelling(
        self, text: str, vectors: Vectors, limit: int, passing: NDArray[np.bool_]
    ) -> dict[int, float]:
        """Each exact match closes part of the gap to a score of 1: more of it, the rarer it is."""
        gaps: dict[int, float] = {}
        for matched, strength in self._spellings.matches(text):
            rows = matched[passing[matched]]
            if 0 < len(rows) <= _TOO_COMMON:
                left = 1 - strength / (1 + float(np.log10(len(rows))) / 2)
                for row in rows.tolist():
                    gaps[row] = gaps.get(row, 1.0) * left
        if not gaps:
            return {}
        found = list(gaps)
        cosines = np.einsum("rw,qw->rq", self._matrix()[found], vectors).max(axis=1)
        scores = 1 - (1 - cosines.clip(0, 1)) * np.array(list(gaps.values()))
        return {found[at]: float(scores[at]) for at in np.argsort(-scores, kind="stable")[:limit]}

    def _matrix(self) -> Vectors:
        """View faiss's own memory, which moves at the next `add`."""
        count, width = self._vectors.ntotal, self._vectors.d
        flat: Vectors = faiss.rev_swig_ptr(self._vectors.get_xb(), count * width)
        return flat.reshape(count, width)

    def _check_width(self, vectors: Vectors) -> None:
        if vectors.shape[1] != self._vectors.d:
            raise ValueError(
                f"the index holds vectors of {self._vectors.d} numbers, not {vectors.shape[1]}: "
                "each encoder needs an index of its own"
            )
