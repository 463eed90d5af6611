"""The best fifth of a population: survivors and their children compete for the same places."""

from collections import Counter
from collections.abc import Sequence
from random import Random

from colony.parts import Child


def survivors_of(population: int) -> int:
    return max(2, population // 5)


class TopFifth:
    def __init__(self, population: int) -> None:
        self._places = survivors_of(population)
        self.members: Sequence[Child] = []

    def pick(self, count: int, rng: Random) -> Sequence[Child]:
        return rng.sample(self.members, min(count, len(self.members)))

    def admit(self, child: Child) -> bool:
        """A tie goes to the younger, so that minds go on changing while scores stand still."""
        by_score = sorted([child, *self.members], key=lambda each: -each.score)
        different: dict[tuple[str, ...], Child] = {}
        for each in by_score:
            different.setdefault(each.candidate.words, each)
        # Scores on different boards cannot be compared, so the boards take places in turn.
        ranks, taken = {}, Counter[str]()
        for each in different.values():
            taken[each.evaluation.board] += 1
            ranks[each.name] = taken[each.evaluation.board]
        self.members = sorted(different.values(), key=lambda each: ranks[each.name])[: self._places]
        return any(each is child for each in self.members)
