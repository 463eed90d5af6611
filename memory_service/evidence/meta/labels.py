"""A column whose values repeat, such as the agent of each trial."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

Codes = NDArray[np.intp]

T = TypeVar("T", bound=Hashable)
U = TypeVar("U", bound=Hashable)


def numbering() -> defaultdict[Any, int]:
    """Gives each key the next number when it is first looked up."""
    return defaultdict(count().__next__)


@dataclass(frozen=True, eq=False)
class Labels(Generic[T]):
    """The distinct values in order of first appearance, and the place of each row's among them."""

    names: list[T]
    codes: Codes

    @staticmethod
    def of(values: Iterable[U]) -> "Labels[U]":
        numbers = numbering()
        codes = np.fromiter(map(numbers.__getitem__, values), np.intp)
        return Labels(list(numbers), codes)

    @staticmethod
    def of_numbers(values: Codes) -> "Labels[int]":
        """For whole numbers from 0 up, without a step in Python for each row."""
        if values.max(initial=0) < 4 * len(values):
            names, codes = np.arange(values.max() + 1), values
        else:
            names, codes = np.unique(values, return_inverse=True)
        used, codes = _in_order_of_appearance(codes, len(names))
        return Labels(names[used].tolist(), codes)

    @staticmethod
    def joined(parts: Sequence["Labels[U]"]) -> "Labels[U]":
        numbers = numbering()
        renumbered = (np.fromiter(map(numbers.__getitem__, part.names), np.intp) for part in parts)
        codes = [new[part.codes] for new, part in zip(renumbered, parts, strict=True)]
        return Labels(list(numbers), np.concatenate(codes))

    def paired_with(self, other: "Labels[U]") -> "Labels[tuple[T, U]]":
        size = len(other.names)
        pairs = Labels.of_numbers(self.codes * size + other.codes)
        return pairs.map(lambda code: (self.names[code // size], other.names[code % size]))

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, row: int) -> T:
        return self.names[self.codes.item(row)]

    def __add__(self, other: "Labels[T]") -> "Labels[T]":
        return Labels.joined([self, other])

    def take(self, rows: NDArray[Any]) -> "Labels[T]":
        """Some of the rows, with only the names that they use."""
        used, codes = _in_order_of_appearance(self.codes[rows], len(self.names))
        return Labels([self.names[code] for code in used.tolist()], codes)

    def map(self, rename: Callable[[T], U]) -> "Labels[U]":
        """Calls `rename` once for each name. Names that come out the same are merged."""
        renamed = Labels.of(map(rename, self.names))
        return Labels(renamed.names, renamed.codes[self.codes])

    def where(self, test: Callable[[T], object]) -> NDArray[np.bool_]:
        return np.fromiter(map(bool, map(test, self.names)), bool)[self.codes]

    def values(self, rows: NDArray[Any]) -> list[T]:
        return list(map(self.names.__getitem__, self.codes[rows].tolist()))


def _in_order_of_appearance(codes: Codes, size: int) -> tuple[Codes, Codes]:
    """The codes that are used, and each row's place among them."""
    if size == 1:
        return codes[:1], codes
    first = np.full(size, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    used = codes[np.sort(first[first < len(codes)])]
    first[used] = np.arange(len(used))
    return used, first[codes]
