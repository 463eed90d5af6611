"""A child from one parent, with a distant relative for inspiration."""

from collections import deque
from collections.abc import Sequence
from random import Random
from textwrap import shorten

from colony.breeders.library import Library
from colony.models.metered import MeteredModel
from colony.models.replies import code_in
from colony.parts import Candidate, Child, Order, Task
from colony.prompts import prompt


class Mutation:
    parent_count = 2
    litter = 1

    def __init__(
        self, task: Task, model: MeteredModel, library: Library | None, boldness: str
    ) -> None:
        self._task, self._model, self._library, self._boldness = task, model, library, boldness
        self._crashes: deque[str] = deque(maxlen=5)

    def breed(self, order: Order) -> Candidate:
        request = prompt(
            "mutate",
            self._task.brief,
            language=self._task.language,
            parent=order.parents[0],
            inspirations=order.parents[1:],
            tools=self._library.tools if self._library else [],
            crashes=list(dict.fromkeys(self._crashes)),
            lessons=order.briefing.prompt,
            boldness=self._boldness,
        )
        source = code_in(self._model.ask(f"mutate/{order.number}", request))
        return Candidate(source, self._library.used_by(source) if self._library else {})

    def reflect(self, child: Child, members: Sequence[Child], rng: Random) -> None:
        if child.evaluation.error is not None:
            self._crashes.append(shorten(child.evaluation.error, 300))
        if self._library:
            self._library.grow(child.number, members, rng)
