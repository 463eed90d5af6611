"""A stand-in for a language model, so that the lab runs offline.

It sees only the prompt, and answers with real code. What that code does is up to the sandbox.
Its habits are settings, so a result on it is a test of the lab and says nothing of real models.
"""

import re
from collections.abc import Callable
from random import Random

from colony.models import Reply
from colony.models.replies import code_in
from colony.models.simulated import mistakes
from colony.models.simulated.bots import Bot, lift_helper, nudge_number, recombine
from colony.prompts import Prompt
from colony.settings import Settings

Sections = dict[str, str]


class Simulator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._skills: dict[str, Callable[[Sections, Random], str]] = {
            "mutate": self._mutate,
            "lift": self._lift,
            "distil": self._distil,
        }

    def complete(self, prompt: Prompt, key: str) -> Reply:
        sections = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n?)*)", prompt.user, re.M))
        return Reply(self._skills[prompt.purpose](sections, Random(f"{self._settings.seed} {key}")))

    def _mutate(self, sections: Sections, rng: Random) -> str:
        source = code_in(sections["Parent"])
        if "function act(" not in source:
            return f"```\n{nudge_number(source, rng)}\n```"
        job = sections["Your job"]
        edits, haste = (1, 0.5) if "timid" in job else (6, 2.0) if "bold" in job else (3, 1.0)
        inspiration = Bot.parse(code_in(sections.get("Inspiration", "")))
        child = recombine(Bot.parse(source), inspiration, edits, rng)
        slips = mistakes.made(sections.get("Lessons", ""), self._settings, haste, rng)
        written = child.write(_tools(sections), slips)
        return f"Here is the child.\n\n```js\n{written}\n```"

    def _lift(self, sections: Sections, rng: Random) -> str:
        tool = lift_helper(Bot.parse(code_in(sections["Winner"])), _tools(sections), rng)
        return f"```js\n{tool}\n```" if tool else "NONE"

    def _distil(self, sections: Sections, rng: Random) -> str:
        error = sections["Failure"].partition("The latest was:")[0]
        return mistakes.advice(error, self._settings.superstition, rng)


def _tools(sections: Sections) -> set[str]:
    return set(re.findall(r"`lib\.(\w+)\(", sections.get("Tools", "")))
