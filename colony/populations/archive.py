"""The best child in each cell of a grid of behaviours."""

import math
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import Final

from colony.parts import Child

SIDE: Final = 6
#: Each elite is this much as likely to be picked as the one ranked above it, down to a floor.
_FALLOFF: Final = 0.6
_FLOOR: Final = 0.01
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
        """A parent, and then some from the half of the rest that is least like it.

        The better elites are picked more often. If all were picked alike, parents would be no
        better than the average child, and nothing would build up.
        """
        cells = [home := self._favourite(list(self.elites), rng)]
        others = sorted(self.elites, key=lambda cell: math.dist(cell, home))[1:]
        distant = others[len(others) // 2 :]
        while distant and len(cells) < count:
            cells.append(self._favourite(distant, rng))
            distant.remove(cells[-1])
        return [self.elites[cell] for cell in cells]

    def admit(self, child: Child) -> bool:
        """An elite that is offered again takes its new score, even a lower one."""
        holder = self.elites.get(cell := cell_of(child))
        if holder is not None and holder.name != child.name and not child.score > holder.score:
            return False
        self.elites[cell] = child
        return True

    def _favourite(self, cells: Sequence[Cell], rng: Random) -> Cell:
        """Scores on different boards are never compared."""
        ranked = sorted(cells, key=lambda cell: -self.elites[cell].score)
        above, weights = Counter[str](), []
        for board in (self.elites[cell].evaluation.board for cell in ranked):
            weights.append(_FALLOFF ** above[board] + _FLOOR)
            above[board] += 1
        return rng.choices(ranked, weights)[0]
