"""The best child ever seen in each cell of a grid of behaviours."""

import math
from collections.abc import Sequence
from random import Random
from typing import Final

from colony.parts import Child

SIDE: Final = 6
Cell = tuple[int, int]


def cell_of(child: Child) -> Cell:
    across, up = (max(0, min(SIDE - 1, int(trait * SIDE))) for trait in child.evaluation.traits)
    return across, up


class Archive:
    def __init__(self) -> None:
        self.elites: dict[Cell, Child] = {}

    @property
    def members(self) -> Sequence[Child]:
        return list(self.elites.values())

    @property
    def coverage(self) -> float:
        return len(self.elites) / SIDE**2

    def pick(self, count: int, rng: Random) -> Sequence[Child]:
        """Any elite, good or bad, and then some from the half of the rest that is least like it."""
        home = rng.choice(list(self.elites))
        others = sorted(self.elites, key=lambda cell: math.dist(cell, home))[1:]
        distant = others[len(others) // 2 :]
        cells = [home, *rng.sample(distant, min(count - 1, len(distant)))]
        return [self.elites[cell] for cell in cells]

    def admit(self, child: Child) -> bool:
        holder = self.elites.get(cell := cell_of(child))
        if holder is not None and not child.score > holder.score:
            return False
        self.elites[cell] = child
        return True
