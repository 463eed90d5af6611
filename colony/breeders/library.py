"""Helpers lifted from winners, which every later child may call."""

import re
from collections.abc import Sequence
from functools import partial
from random import Random
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from colony.errors import NoReplyError
from colony.journal import Journal
from colony.models.metered import MeteredModel
from colony.models.replies import code_in
from colony.parts import Child, Task, Workshop
from colony.prompts import prompt

LIFT_CHANCE: Final = 0.25
MOST_TOOLS: Final = 32
_LONGEST_TOOL: Final = 5_000


class Lift(Struct, frozen=True, omit_defaults=True):
    """One try at making a tool. Unless it was `refused`, the tool is in the library."""

    number: int
    donor: str
    name: str = ""
    purpose: str = ""
    example: str = ""
    source: str = ""
    refused: str | None = None


class Library:
    def __init__(
        self, task: Task, model: MeteredModel, journal: Journal, tools: Sequence[Lift] = ()
    ) -> None:
        assert isinstance(task, Workshop)
        self._task, self._model, self._journal = task, model, journal
        self.tools = list(tools)

    def used_by(self, source: str) -> dict[str, str]:
        """The tools that a program names, and those that they name."""
        used, words = {}, _words(source)
        # A tool was checked beside older ones only, so one pass from the newest finds them all.
        for tool in reversed(self.tools):
            if tool.name in words:
                used[tool.name] = tool.source
                words |= _words(tool.source)
        return used

    def grow(self, number: int, members: Sequence[Child], rng: Random) -> None:
        key = f"lift/{number}"
        winners = [each for each in members if each.evaluation.wins > each.evaluation.losses]
        if not (winners and rng.random() < LIFT_CHANCE and len(self.tools) < MOST_TOOLS):
            return
        lift = self._journal.once(key, Lift, partial(self._lift, number, rng.choice(winners)))
        if lift.refused is None:
            self.tools.append(lift)

    def _lift(self, number: int, donor: Child) -> Lift:
        request = prompt(
            "lift",
            self._task.brief,
            language=self._task.language,
            source=donor.candidate.source,
            tools=self.tools,
        )
        try:
            source = code_in(self._model.ask(f"lift/{number}", request))
        except NoReplyError as error:
            return Lift(number, donor.name, refused=str(error))
        example = re.search(r"Example:\s*(lib\.([\w$]+)\(.*\))", source)
        if example is None:
            return Lift(number, donor.name, refused="no tool with an example was offered")
        purpose = re.search(r"Purpose:\s*(.{1,200})", source)
        lift = Lift(
            number, donor.name, example[2], purpose[1] if purpose else "", example[1], source
        )
        return replace(lift, refused=self._objection(lift))

    def _objection(self, lift: Lift) -> str | None:
        if any(tool.name == lift.name for tool in self.tools):
            return "the library already has a tool of that name"
        if len(lift.source) > _LONGEST_TOOL:
            return f"it has more than {_LONGEST_TOOL:,} characters"
        tools = self.used_by(lift.source) | {lift.name: lift.source}
        return self._task.check_tool(lift.name, tools, lift.example)


def _words(source: str) -> set[str]:
    return set(re.findall(r"[\w$]+", source))
