"""Search with no model: by the words, names and substrings that a lesson shares with the query."""

import math
import re
import threading
from array import array
from collections import defaultdict
from collections.abc import Sequence
from functools import partial

import numpy as np

from memory_service.similarity import grammar
from memory_service.similarity.catalogue import EVERYTHING, Catalogue, Filter, IndexedLesson
from memory_service.similarity.ranking import Hit
from memory_service.similarity.reading import snowball
from memory_service.similarity.spellings import Spellings

_WORD = re.compile(r"[^\W_]+")


def _terms(text: str) -> set[str]:
    words = set(_WORD.findall(text.casefold()))
    return {snowball(word) for word in words - grammar.FILLERS or words}


class WordIndex:
    """A score is the share of the query that a lesson holds, where rare words count for more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self.catalogue = Catalogue()
        self._spellings = Spellings()
        self._rows_with: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
        self._sizes = array("i")

    def add(self, entries: Sequence[IndexedLesson]) -> None:
        """An id that is here already is replaced."""
        with self._lock:
            for entry in entries:
                terms = _terms(entry.text)
                for term in terms:
                    self._rows_with[term].append(len(self._sizes))
                self._sizes.append(len(terms))
                self.catalogue.add(entry)
                self._spellings.add(entry.text)

    def search(self, text: str, limit: int, where: Filter = EVERYTHING) -> list[Hit]:
        """Return the best of the lessons that pass the filter and share anything with the text."""
        terms = sorted(_terms(text))
        with self._lock:
            sizes = np.array(self._sizes)
            shared, whole = np.zeros(len(sizes)), 0.0
            for term in terms:
                rows = np.array(self._rows_with.get(term, ()), dtype=np.intc)
                weight = math.log(1 + len(sizes) / (1 + len(rows)))
                shared[rows] += weight
                whole += weight
            # Of two lessons that hold the same words, the one that says less else is closer.
            gaps = 1 - shared / (whole or 1) * (len(terms) / sizes.clip(len(terms) or 1)) ** 0.1
            for matched, strength in self._spellings.matches(text):
                gaps[matched] *= 1 - strength
            found = np.flatnonzero(self.catalogue.passing(where) & (gaps < 1))
            return self.catalogue.best(found, 1 - gaps[found], limit)
