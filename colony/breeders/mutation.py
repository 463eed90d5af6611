"""A child from one parent, with a distant relative for inspiration."""

from collections.abc import Sequence
from random import Random

from colony.ancestor import inherited_tools
from colony.breeders import Kit, RecentCrashes
from colony.breeders.library import Library
from colony.models.replies import code_in
from colony.parts import Breeder, Candidate, Child, Order, Workshop
from colony.prompts import prompt


class Mutation(Breeder):
    parent_count = 2
    litter = 1

    def __init__(self, kit: Kit) -> None:
        settings, task, model = kit.settings, kit.task, kit.model
        self._task, self._model, self._boldness = task, model, settings.boldness
        self._library: Library | None = None
        if settings.library and isinstance(task, Workshop):
            tools = inherited_tools(kit.folder) if settings.inherit else []
            self._library = Library(task, model, kit.journal, tools)
        self._crashes = RecentCrashes()

    def breed(self, order: Order) -> Candidate:
        request = prompt(
            "mutate",
            self._task.brief,
            language=self._task.language,
            parent=order.parents[0],
            inspirations=order.parents[1:],
            tools=self._library.tools if self._library else [],
            crashes=self._crashes.errors,
            lessons=order.briefing.prompt,
            boldness=self._boldness,
        )
        source = code_in(self._model.ask(f"mutate/{order.number}", request))
        return Candidate(source, self._library.used_by(source) if self._library else {})

    def reflect(self, child: Child, members: Sequence[Child], rng: Random) -> None:
        self._crashes.note(child)
        if self._library:
            self._library.grow(child.number, members, rng)
