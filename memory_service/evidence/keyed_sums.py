"""Sums for each of many names: how much each agent has put into some evidence."""

import struct
from collections.abc import Iterator

import numpy as np
from msgspec import Struct

from .sums import Sums

_COLUMNS = len(Sums.__struct_fields__)
_ROW = struct.Struct(f"<{_COLUMNS}d")


class KeyedSums(Struct, array_like=True, gc=False):
    """In one flat buffer, so that a thousand are quick to store and to search."""

    rows: dict[str, int] = {}
    """In the order in which the names first came."""
    numbers: bytearray = bytearray()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, name: str) -> Sums:
        return Sums(*_ROW.unpack_from(self.numbers, _ROW.size * self.rows[name]))

    def items(self) -> Iterator[tuple[str, Sums]]:
        return ((name, self[name]) for name in self.rows)

    def add(self, name: str, sums: Sums) -> None:
        if (row := self.rows.get(name)) is None:
            row = self.rows[name] = len(self.rows)
            self.numbers += bytes(_ROW.size)
        numbers, at = self.numbers, row * _ROW.size
        score, variance, weight, treated, control = _ROW.unpack_from(numbers, at)
        _ROW.pack_into(
            numbers,
            at,
            score + sums.score,
            variance + sums.variance,
            weight + sums.weight,
            treated + sums.treated,
            control + sums.control,
        )

    def drop_empty(self) -> None:
        kept = [(name, sums) for name, sums in self.items() if not sums.is_empty]
        self.rows, self.numbers = {}, bytearray()
        for name, sums in kept:
            self.add(name, sums)

    def copy(self) -> "KeyedSums":
        return KeyedSums(self.rows.copy(), self.numbers.copy())

    def highest(self) -> str:
        """The name with the highest score; among equals, the last in the alphabet."""
        scores, names = np.frombuffer(self.numbers, "<f8")[::_COLUMNS], list(self.rows)
        first, last = scores.argmax(), len(names) - 1 - scores[::-1].argmax()
        if first == last:
            return names[first]
        return max(names[row] for row in np.flatnonzero(scores == scores[first]).tolist())
