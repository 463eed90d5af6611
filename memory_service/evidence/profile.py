"""A lesson's score and variance in every segment of the tasks, in a form that is quick to read.

A partition is one way to cut the tasks into segments: by topic, by a condition's values, or by how
near each is to the lesson. Beliefs are worked out from these sums alone.
"""

import math
import struct
from collections.abc import Iterable

from msgspec import Struct

from .sums import Sums

Segment = tuple[str, str]
"""A partition, and a label in it."""

ROW = struct.Struct("<3d")
"""Score, variance, and variance times nearness, whose ratio is the segment's mean nearness."""


class Partition(Struct, array_like=True, gc=False):
    rows: dict[str, int] = {}
    numbers: bytearray = bytearray()

    def only(self, labels: Iterable[str]) -> "Partition":
        kept = {label: self.rows[label] * ROW.size for label in labels if label in self.rows}
        numbers = bytearray().join(self.numbers[at : at + ROW.size] for at in kept.values())
        return Partition({label: row for row, label in enumerate(kept)}, numbers)


class Profile(Struct, array_like=True, gc=False):
    partitions: dict[str, Partition] = {}

    def add(self, segments: Iterable[Segment], sums: Sums, nearness: float = 0.0) -> None:
        for name, label in segments:
            if (part := self.partitions.get(name)) is None:
                part = self.partitions[name] = Partition()
            if (row := part.rows.get(label)) is None:
                row = part.rows[label] = len(part.rows)
                part.numbers += bytes(ROW.size)
            score, variance, near = ROW.unpack_from(part.numbers, at := row * ROW.size)
            near += nearness * sums.variance
            ROW.pack_into(part.numbers, at, score + sums.score, variance + sums.variance, near)

    def z(self, segment: Segment) -> float:
        part = self.partitions.get(segment[0])
        if part is None or (row := part.rows.get(segment[1])) is None:
            return 0.0
        score, variance, _ = ROW.unpack_from(part.numbers, row * ROW.size)
        return score / math.sqrt(variance) if variance > 0 else 0.0
