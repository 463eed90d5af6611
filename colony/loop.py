"""Choose parents, get lessons, ask the model, evaluate, report the outcome, admit the child.

Whatever costs money or time goes through the journal, once. To resume is thus to run the loop
again from the start: finished steps are read back, and every part regains its state.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from colony.chance import stream
from colony.errors import NoReplyError
from colony.journal import Journal
from colony.lessons import Arm
from colony.parallel import in_parallel
from colony.parts import Breeder, Candidate, Child, Order, Population, Status, Task
from colony.seasons import Seasons
from colony.tasks import evaluated


@dataclass(frozen=True)
class Colony:
    task: Task
    population: Population
    breeder: Breeder
    arm: Arm
    journal: Journal
    seed: int
    concurrency: int
    founders: Mapping[str, Candidate]
    """The task's seeds, and any programs that an earlier run handed down."""
    seasons: Seasons | None

    def evolve(self, generations: int) -> Iterator[Child]:
        self._sow()
        numbers = range(1, generations * self.breeder.litter + 1)
        batch = self.breeder.litter if self.breeder.litter > 1 else self.concurrency
        for start in range(0, len(numbers), batch):
            if self.seasons:
                self.seasons.before(numbers[start])
            orders = [self._order(number) for number in numbers[start : start + batch]]
            self.breeder.prepare(orders)
            for child in in_parallel(self._child, orders, self.concurrency):
                self.arm.settle(child)
                self._admit(child)
                rng = stream(self.seed, "reflection", child.name)
                self.breeder.reflect(child, self.population.members, rng)
                yield child

    def close(self) -> None:
        self.arm.finish()
        self.breeder.finish()

    def _sow(self) -> None:
        # If no seed ran last time, nothing was bred, and the task may have been mended since.
        begun = any(each.status == "scored" for each in self.journal.under("child/seed", Child))
        cause = "it has none"
        for name, candidate in self.founders.items():
            seed = self.journal.get(f"child/seed/{name}", Child) if begun else None
            if seed is None:
                seed = self._judged(candidate, name=name, number=0)
                self.journal.add(f"child/seed/{name}", seed)
            self._admit(seed)
            cause = seed.evaluation.error or cause
        if not self.population.members:
            raise ValueError(f"None of the task's seeds runs, so nothing can be bred: {cause}")

    def _order(self, number: int) -> Order:
        rng = stream(self.seed, "parents", number)
        parents = self.population.pick(self.breeder.parent_count, rng)
        return Order(number, parents, self.arm.brief(number))

    def _child(self, order: Order) -> Child:
        return self.journal.once(f"child/{order.number}", Child, lambda: self._bred(order))

    def _bred(self, order: Order) -> Child:
        birth: dict[str, Any] = {
            "name": f"child-{order.number}",
            "number": order.number,
            "parents": tuple(parent.name for parent in order.parents),
            "lessons": order.briefing.lessons,
        }
        try:
            candidate = self.breeder.breed(order)
        except NoReplyError as error:
            return Child(**birth, status="unborn", note=str(error))
        if any(candidate.words == parent.candidate.words for parent in order.parents):
            return Child(**birth, status="clone", candidate=candidate)
        return self._judged(candidate, **birth)

    def _judged(self, candidate: Candidate, **birth: Any) -> Child:
        rng = stream(self.seed, "evaluation", birth["name"])
        evaluation = evaluated(self.task, candidate, self.population.members, rng)
        status: Status = "scored" if evaluation.error is None else "crashed"
        return Child(**birth, status=status, candidate=candidate, evaluation=evaluation)

    def _admit(self, child: Child) -> None:
        if child.status == "scored":
            self.population.admit(child)
