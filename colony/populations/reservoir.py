"""A pool of past agents, in which a better score means more children."""

from collections.abc import Sequence
from random import Random
from typing import Final

from colony.parts import Child
from colony.populations.pareto import front, rank

CAPACITY: Final = 30
#: The worst member's weight. The best has 1 more.
_FLOOR: Final = 0.2
_FRONT_BONUS: Final = 2.0


class Reservoir:
    """The Pareto front is picked more and leaves last, so brute force cannot crowd out thrift."""

    def __init__(self) -> None:
        self._members: list[Child] = []

    @property
    def members(self) -> Sequence[Child]:
        return list(self._members)

    def pick(self, count: int, rng: Random) -> Sequence[Child]:
        scores, unbeaten = [each.score for each in self._members], self._unbeaten()
        lowest, spread = min(scores), max(scores) - min(scores) or 1.0

        def waiting_time(child: Child) -> float:
            weight = _FLOOR + (child.score - lowest) / spread
            return rng.expovariate(weight * (_FRONT_BONUS if child.name in unbeaten else 1))

        # The first to finish an exponential race are a weighted sample without replacement.
        return sorted(self._members, key=waiting_time)[:count]

    def admit(self, child: Child) -> bool:
        """Keeps one copy of a program, or writing it often would multiply its weight."""
        words = child.candidate.words
        if any(each.candidate.words == words for each in self._members):
            return False
        self._members.append(child)
        if len(self._members) <= CAPACITY:
            return True
        unbeaten = self._unbeaten()
        worst = max(self._members, key=lambda each: (each.name not in unbeaten, rank(each)))
        self._members.remove(worst)
        return worst is not child

    def _unbeaten(self) -> set[str]:
        return {each.name for each in front(self._members, timed=False)}
