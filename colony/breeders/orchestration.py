"""An orchestrator that reads several earlier agents, and writes a new one."""

from collections.abc import Sequence
from random import Random

from colony.breeders import Kit, RecentCrashes
from colony.breeders.outer_loop import FIRST_INSTRUCTIONS, Consultable, OuterLoop
from colony.models.replies import code_in
from colony.parts import Breeder, Candidate, Child, Order
from colony.prompts import prompt


class Orchestration(Breeder):
    parent_count = 3
    litter = 1

    def __init__(self, kit: Kit) -> None:
        self._task, self._model = kit.task, kit.model
        self._outer: OuterLoop | None = None
        if kit.settings.inner and isinstance(kit.task, Consultable):
            # A project of their own, or rewrites would be handed to children as lessons.
            link = kit.link(f"{kit.settings.project}-instructions")
            self._outer = OuterLoop(kit.task, link)
        self._crashes = RecentCrashes()

    def breed(self, order: Order) -> Candidate:
        outer = self._outer
        request = prompt(
            "orchestrate",
            self._task.brief,
            language=self._task.language,
            parents=order.parents,
            crashes=self._crashes.errors,
            lessons=order.briefing.prompt,
            instructions=outer.instructions_for(order.number) if outer else FIRST_INSTRUCTIONS,
        )
        return Candidate(code_in(self._model.ask(f"orchestrate/{order.number}", request)))

    def reflect(self, child: Child, members: Sequence[Child], rng: Random) -> None:
        self._crashes.note(child)
        if self._outer:
            self._outer.reflect(child, members, self._crashes.errors)

    def finish(self) -> None:
        if self._outer:
            self._outer.finish()
