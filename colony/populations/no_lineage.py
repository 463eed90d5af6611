"""The control for heredity: children are kept as usual, but only seeds ever breed."""

from collections.abc import Sequence
from random import Random

from colony.parts import Child, Population


class NoLineage:
    def __init__(self, kept: Population) -> None:
        self._kept = kept
        self._seeds: dict[str, Child] = {}

    @property
    def members(self) -> Sequence[Child]:
        return self._kept.members

    def pick(self, count: int, rng: Random) -> Sequence[Child]:
        return rng.sample(list(self._seeds.values()), min(count, len(self._seeds)))

    def admit(self, child: Child) -> bool:
        if child.number == 0:
            self._seeds[child.name] = child
        return self._kept.admit(child)
