"""How much each agent has put into some evidence."""

import struct
from collections.abc import Iterator
from operator import add

import numpy as np
from msgspec import Struct
from msgspec.structs import astuple

from .sums import Sums

_COLUMNS = len(Sums.__struct_fields__)
_ROW = struct.Struct(f"<{_COLUMNS}d")
_ROUNDING = 1e-6


class AgentSums(Struct, array_like=True):
    """In one flat buffer, so that a thousand agents are quick to store and to search."""

    rows: dict[str, int] = {}
    numbers: bytearray = bytearray()

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, agent: str) -> Sums:
        return Sums(*_ROW.unpack_from(self.numbers, _ROW.size * self.rows[agent]))

    def items(self) -> Iterator[tuple[str, Sums]]:
        return ((agent, self[agent]) for agent in self.rows)

    def add(self, agent: str, sums: Sums) -> None:
        if (row := self.rows.get(agent)) is None:
            row = self.rows[agent] = len(self.rows)
            self.numbers += bytes(_ROW.size)
        totals = map(add, _ROW.unpack_from(self.numbers, row * _ROW.size), astuple(sums))
        _ROW.pack_into(self.numbers, row * _ROW.size, *totals)

    def take_out(self, other: "AgentSums") -> None:
        for agent, sums in other.items():
            self.add(agent, sums * -1)
        if emptied := {agent for agent in other.rows if self[agent].tasks < _ROUNDING}:
            kept = [(agent, sums) for agent, sums in self.items() if agent not in emptied]
            self.rows, self.numbers = {}, bytearray()
            for agent, sums in kept:
                self.add(agent, sums)

    def copy(self) -> "AgentSums":
        return AgentSums(self.rows.copy(), self.numbers.copy())

    def loudest(self) -> str:
        """The agent with the highest score; among equals, the last by name."""
        scores, agents = np.frombuffer(self.numbers, "<f8")[::_COLUMNS], list(self.rows)
        tied: list[int] = (scores == scores.max()).nonzero()[0].tolist()
        return max(agents[row] for row in tied)
