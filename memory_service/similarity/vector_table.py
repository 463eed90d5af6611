"""Unit vectors, and the rows that lie closest to a query.

A scan is limited by the speed of memory, so faiss scans copies that are rounded to a byte for each
number. The full vectors then give the cosines, of the best rows only.
"""

from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from memory_service.similarity.ranking import Rows
from memory_service.similarity.runtimes import Vectors

Mask = NDArray[np.bool_]

_SMALL = 2000
"""Up to this many rows, the full vectors are as quick to scan, and faiss is not imported."""
_BYTE = 127
# Rounding moves a cosine with a standard deviation of at most 1 / (127 * sqrt(6)) = 0.0032.
_ROUNDING_MARGIN = 0.02
_ROWS_AT_ONCE = 4096


class VectorTable:
    """Rows are numbered in the order they were added. The caller must hold a lock."""

    def __init__(self, width: int) -> None:
        self.width = width
        self._numbers = array("f")
        self._rounded: Any = None

    def add(self, vectors: Vectors) -> None:
        self._numbers.frombytes(vectors.astype(np.float32, copy=False).tobytes())

    def take(self, rows: Rows) -> Vectors:
        return self._matrix().take(rows, axis=0)

    def cosines(self, rows: Rows, query: Vectors) -> Vectors:
        # Unlike a matrix product, this rounds a row's result the same way among any other rows.
        cosines: Vectors = np.vecdot(self.take(rows), query)
        return cosines

    def closest(self, query: Vectors, count: int, among: Mask) -> tuple[Rows, Vectors]:
        """Return some rows that include the `count` closest to the query, and their cosines."""
        size, available = 4 * count + 64, np.count_nonzero(among)
        while len(among) > _SMALL and size < available:
            rows, lowest = self._scan(query, size, among if available < len(among) else None)
            cosines = self.cosines(rows, query)
            sure = cosines > lowest + _ROUNDING_MARGIN  # these beat every row that was left out
            if np.count_nonzero(sure) >= count:
                return rows, cosines
            size *= 8
        (rows,) = among.nonzero()
        if 2 * available < len(among):
            return rows, self.cosines(rows, query)
        return rows, np.vecdot(self._matrix(), query)[rows]  # quicker than copying most rows

    def _matrix(self) -> Vectors:
        """A view of the buffer, with no copy. Rows cannot be appended while the view exists."""
        return np.frombuffer(self._numbers, np.float32).reshape(-1, self.width)

    def _scan(self, query: Vectors, size: int, among: Mask | None) -> tuple[Rows, float]:
        """Return the best rows by their rounded vectors, and the last one's estimated cosine."""
        import faiss

        options = None
        if among is not None:
            # faiss only points at `bits` and `selector`, so each needs a name to stay alive.
            bits = np.packbits(among, bitorder="little")
            selector = faiss.IDSelectorBitmap(len(bits), faiss.swig_ptr(bits))
            options = faiss.SearchParameters()
            options.sel = selector
        scale = _BYTE / max(float(np.abs(query).max()), 1 / self.width)
        with _one_thread():
            scores, rows = self._up_to_date().search(
                np.rint(query * scale)[None], size, params=options
            )
        return rows[0], float(scores[0, -1]) / (scale * _BYTE)

    def _up_to_date(self) -> Any:
        import faiss

        if self._rounded is None:
            self._rounded = faiss.IndexScalarQuantizer(
                self.width, faiss.ScalarQuantizer.QT_8bit_direct_signed, faiss.METRIC_INNER_PRODUCT
            )
        for start in range(self._rounded.ntotal, len(self._matrix()), _ROWS_AT_ONCE):
            self._rounded.add(np.rint(self._matrix()[start : start + _ROWS_AT_ONCE] * _BYTE))
        return self._rounded


@contextmanager
def _one_thread() -> Iterator[None]:
    """Keep faiss on the calling thread.

    One query gains nothing from OpenMP, which would keep a pool for every thread that searches,
    and would wait forever for that pool in a forked child.
    """
    import faiss

    threads = faiss.omp_get_max_threads()
    faiss.omp_set_num_threads(1)
    try:
        yield
    finally:
        faiss.omp_set_num_threads(threads)
