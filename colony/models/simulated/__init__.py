"""A stand-in for a language model, so that the lab runs offline.

It sees only the prompt, and answers with real code. What that code does is up to the sandbox.
Its habits are settings, so a result on it is a test of the lab and says nothing of real models.
"""

import json
import re
from collections.abc import Callable
from functools import partial
from random import Random

from colony.models.replies import code_in
from colony.models.simulated import minds, mistakes
from colony.models.simulated.agents import HALLUCINATIONS, AgentSimulator
from colony.models.simulated.bots import Bot, lift_helper, recombine
from colony.models.simulated.crafts import CRAFTS, Bots, craft_of
from colony.prompts import Prompt
from colony.settings import Settings
from lessonledger.chat import Reply

Sections = dict[str, str]


class Simulator:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._agents = AgentSimulator(settings)
        self._skills: dict[str, Callable[[Sections, Random], str]] = {
            "mutate": self._mutate,
            "lift": self._lift,
            "orchestrate": self._agents.orchestrate,
            "synthesise": minds.synthesise,
            "solve": partial(minds.solve, settings),
        }

    def complete(self, prompt: Prompt, key: str) -> Reply:
        rng = Random(f"{self._settings.seed} {key}")
        if prompt.purpose == "agent":
            return Reply(self._agents.act(prompt, rng))
        if prompt.purpose == "distil":
            return Reply(self._distil(prompt.user, rng))
        sections = dict(re.findall(r"^## (.+)\n((?:(?!## ).*\n?)*)", prompt.user, re.M))
        return Reply(self._skills[prompt.purpose](sections, rng))

    def _mutate(self, sections: Sections, rng: Random) -> str:
        source = code_in(sections["Parent"])
        job = sections["Your job"]
        edits, haste = (1, 0.5) if "timid" in job else (6, 2.0) if "bold" in job else (3, 1.0)
        if not isinstance(craft := craft_of(source), Bots):
            other = code_in(sections.get("Inspiration", ""))
            borrowed = [idea for idea in craft.ideas(other) if rng.random() < 0.3] if other else []
            notes, lessons = "\n".join(borrowed + craft.ideas(source)), sections.get("Lessons", "")
            slips = mistakes.made(lessons, self._settings, haste, rng, craft.mistakes)
            return f"```\n{craft.write(source, notes, slips, rng)}\n```"
        inspiration = Bot.parse(code_in(sections.get("Inspiration", "")))
        child = recombine(Bot.parse(source), inspiration, edits, rng)
        slips = mistakes.made(sections.get("Lessons", ""), self._settings, haste, rng)
        written = child.write(_tools(sections), slips)
        return f"Here is the child.\n\n```js\n{written}\n```"

    def _lift(self, sections: Sections, rng: Random) -> str:
        tool = lift_helper(Bot.parse(code_in(sections["Winner"])), _tools(sections), rng)
        return f"```js\n{tool}\n```" if tool else "NONE"

    def _distil(self, question: str, rng: Random) -> str:
        """The memory quotes each failure, and each lesson that it rejected, as a line of JSON."""
        failures = re.findall(r'^(?:Failure: |\{"failure": )(".*")\}?$', question, re.M)
        rejected = [json.loads(line) for line in re.findall(r'^\{.*"verdict": .*', question, re.M)]
        kinds = [*(mistake for craft in CRAFTS for mistake in craft.mistakes), *HALLUCINATIONS]
        error = json.loads(failures[0]) if failures else ""
        advice = mistakes.advice(error, self._settings.superstition, rng, kinds)
        if any(each["lesson"] == advice for each in rejected):
            return "NOTHING"
        return f"REVISE {rejected[-1]['id']}: {advice}" if rejected else advice


def _tools(sections: Sections) -> set[str]:
    return set(re.findall(r"`lib\.(\w+)\(", sections.get("Tools", "")))
