"""An orchestrator that reads several earlier agents, and writes a new one."""

from collections import deque
from collections.abc import Sequence
from random import Random
from textwrap import shorten

from colony.breeders import Bench
from colony.breeders.outer_loop import FIRST_INSTRUCTIONS, Consultancy, OuterLoop
from colony.models.replies import code_in
from colony.parts import Candidate, Child, Order
from colony.prompts import prompt


class Orchestration:
    parent_count = 3
    litter = 1

    def __init__(self, bench: Bench) -> None:
        self._task, self._model = bench.task, bench.model
        self._outer: OuterLoop | None = None
        if bench.settings.inner and isinstance(bench.task, Consultancy):
            # A project of their own, or rewrites would be handed to children as lessons.
            self._outer = OuterLoop(
                bench.task, bench.link(f"{bench.settings.project}-instructions")
            )
        self._crashes: deque[str] = deque(maxlen=5)

    def breed(self, order: Order) -> Candidate:
        outer = self._outer
        request = prompt(
            "orchestrate",
            self._task.brief,
            language=self._task.language,
            parents=order.parents,
            crashes=list(dict.fromkeys(self._crashes)),
            lessons=order.briefing.prompt,
            instructions=outer.instructions_for(order.number) if outer else FIRST_INSTRUCTIONS,
        )
        return Candidate(code_in(self._model.ask(f"orchestrate/{order.number}", request)))

    def reflect(self, child: Child, members: Sequence[Child], rng: Random) -> None:
        if child.evaluation.error is not None:
            self._crashes.append(shorten(child.evaluation.error, 300))
        if self._outer:
            self._outer.reflect(child, members, list(dict.fromkeys(self._crashes)))

    def finish(self) -> None:
        if self._outer:
            self._outer.finish()
