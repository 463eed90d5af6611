"""The lessons of one project in memory, searched by meaning and by spelling."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_service.similarity.exact import ExactMatcher
from memory_service.similarity.filters import EVERYTHING, Catalogue, Entry, Filter
from memory_service.similarity.ranking import Hit, best_first, widening
from memory_service.similarity.runtimes import Vectors

_AT_ONCE = 256
_FIRST_LOOK = 16
_TOO_COMMON = 1000
"""A spelling that more lessons than this share does not tell them apart."""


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

    @property
    def has_scopes(self) -> bool:
        return self._catalogue.has_scopes

    def add(self, entries: Sequence[Entry], vectors: Vectors) -> None:
        """Add lessons, with one row of `vectors` each. An id that is here already is replaced."""
        if len(entries) != len(vectors):
            raise ValueError(f"{len(entries)} lessons came with {len(vectors)} vectors")
        if not entries:
            return
        with self._lock:
            if self._vectors is None:
                import faiss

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

    def nearest(self, vector: Vectors, limit: int, where: Filter = EVERYTHING) -> list[Hit]:
        """Rank by the cosine alone, as the comparison of two lessons needs."""
        return self._nearest(vector.reshape(1, -1), limit, where)[0]

    def nearest_each(
        self, vectors: Vectors, least: float, where: Filter = EVERYTHING
    ) -> Iterator[Iterator[Hit]]:
        """Yield for each vector its lessons down to a cosine of `least`, found as they are read."""
        for start in range(0, len(vectors), _AT_ONCE):
            some = vectors[start : start + _AT_ONCE]
            for vector, first in zip(some, self._nearest(some, _FIRST_LOOK, where), strict=True):
                hits = widening(partial(self.nearest, vector, where=where), _FIRST_LOOK, first)
                yield takewhile(lambda hit: hit.score >= least, hits)

    def _nearest(self, vectors: Vectors, limit: int, where: Filter) -> list[list[Hit]]:
        with self._lock:
            if self._vectors is None or limit < 1:
                return [[] for _ in vectors]
            self._check_width(vectors)
            cosines, rows = self._scan(vectors, limit, self._catalogue.passing(where))
            pairs = map(zip, rows.tolist(), cosines.tolist())
            return [self._hits(each) for each in pairs]

    def search(
        self, text: str, vectors: Vectors, limit: int, where: Filter = EVERYTHING
    ) -> list[Hit]:
        """Return the best of the lessons that pass the filter, best first.

        `vectors` is `Encoder.encode_query(text)`. A score is the cosine with its closest row,
        raised by any exact match.
        """
        with self._lock:
            if self._vectors is None or limit < 1:
                return []
            self._check_width(vectors)
            passing = self._catalogue.passing(where)
            scores = self._by_meaning(vectors, limit, passing)
            scores.update(self._by_spelling(text, vectors, limit, passing))
            return self._hits(scores.items())[:limit]

    def _hits(self, scores: Iterable[tuple[int, float]]) -> list[Hit]:
        ids = self._catalogue.ids
        hits = (Hit(ids[row], min(score, 1.0)) for row, score in scores if row >= 0)
        return sorted(hits, key=best_first)

    def _scan(self, vectors: Vectors, limit: int, passing: NDArray[np.bool_]) -> Any:
        """Return the best cosines for each vector, and their rows: -1 where too few pass."""
        import faiss

        options = None
        if not passing.all():
            bits = np.packbits(passing, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options = faiss.SearchParameters()
            options.sel = selector
        return self._vectors.search(vectors, min(limit, len(passing)), params=options)

    def _by_meaning(
        self, vectors: Vectors, limit: int, passing: NDArray[np.bool_]
    ) -> dict[int, float]:
        cosines, rows = self._scan(vectors, limit, passing)
        found = sorted(zip(cosines.ravel().tolist(), rows.ravel().tolist(), strict=True))
        return {row: cosine for cosine, row in found}  # each row keeps its highest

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
        import faiss

        count, width = self._vectors.ntotal, self._vectors.d
        flat: Vectors = faiss.rev_swig_ptr(self._vectors.get_xb(), count * width)
        return flat.reshape(count, width)

    def _check_width(self, vectors: Vectors) -> None:
        if vectors.shape[1] != self._vectors.d:
            raise ValueError(
                f"the index holds vectors of {self._vectors.d} numbers, not {vectors.shape[1]}: "
                "each encoder needs an index of its own"
            )
