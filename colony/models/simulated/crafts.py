"""The kinds of program that the simulator can put into words, and write again from words."""

import json
import re
from collections.abc import Sequence
from random import Random
from typing import Final, Protocol

from colony.models.simulated.bots import NUMBER, Bot, nudge_number, recombine
from colony.models.simulated.mistakes import MISTAKES, Mistake
from colony.models.simulated.schemes import Schemes


class Craft(Protocol):
    mistakes: Sequence[Mistake]

    def recognises(self, source: str) -> bool: ...

    def ideas(self, source: str) -> list[str]:
        """What a program does, in sentences."""

    def write(self, example: str, notes: str, slips: Sequence[Mistake], rng: Random) -> str:
        """A variation on the ideas in `notes`, or on the example if there are none."""


class Bots:
    mistakes: Sequence[Mistake] = MISTAKES

    def recognises(self, source: str) -> bool:
        return "function act(" in source

    def ideas(self, source: str) -> list[str]:
        bot = Bot.parse(source)
        return [f"My approach: `{line}`" for line in [*bot.rules, *bot.fallbacks]]

    def write(self, example: str, notes: str, slips: Sequence[Mistake], rng: Random) -> str:
        start = Bot.parse(example)
        rules = list(dict.fromkeys(re.findall(r"`(if \(.*;)`", notes)))
        fallbacks = re.findall(r"`(return .*;)`", notes)
        recalled = Bot(rules or start.rules, fallbacks or start.fallbacks, start.helpers)
        return recombine(recalled, Bot([], [], {}), 3, rng).write((), slips)


class Games:
    mistakes: Sequence[Mistake] = (
        Mistake(
            code='"range": 8,',
            error=r"unknown field `range`",
            warning=r"only the rules",
            true_advice=("Set only the rules that the brief lists.",),
            lure=r"shots a range",
            false_advice="Give shots a range in every game.",
        ),
        Mistake(
            code="// A tighter game.",
            error=r"JSON is malformed",
            warning=r"no comments",
            true_advice=("Write plain JSON, with no comments.",),
            lure=r"in a comment",
            false_advice="Explain each change in a comment.",
        ),
    )

    def recognises(self, source: str) -> bool:
        return '"wall_density"' in source

    def ideas(self, source: str) -> list[str]:
        return [
            f"My solution sets {name} to {value}." for name, value in json.loads(source).items()
        ]

    def write(self, example: str, notes: str, slips: Sequence[Mistake], rng: Random) -> str:
        rules = json.loads(example)
        recalled = re.findall(r"sets (\w+) to (\d+(?:\.\d+)?)", notes)
        rules |= {name: json.loads(value) for name, value in reversed(recalled)}
        for name in rng.sample(sorted(rules), 2):
            old, step = rules[name], rng.choice((-1, 1)) * rng.uniform(0.1, 0.4)
            whole = max(1, round(abs(old * step))) * (1 if step > 0 else -1)
            rules[name] = old + whole if isinstance(old, int) else round(old + step / 4, 2)
        lines = "".join(f"\n  {slip.code}" for slip in slips)
        return "{" + lines + json.dumps(rules, indent=2).removeprefix("{")


class Numbers:
    """Of any other program, it understands only the numbers."""

    mistakes: Sequence[Mistake] = ()

    def recognises(self, source: str) -> bool:
        return True

    def ideas(self, source: str) -> list[str]:
        numbers = enumerate(NUMBER.findall(source), 1)
        return [f"In my solution, number {place} is {number}." for place, number in numbers]

    def write(self, example: str, notes: str, slips: Sequence[Mistake], rng: Random) -> str:
        recalled = dict(reversed(re.findall(r"number (\d+) is (\d+(?:\.\d+)?)", notes)))
        places = map(str, range(1, len(example) + 1))
        return nudge_number(
            NUMBER.sub(lambda old: recalled.get(next(places), old[0]), example), rng
        )


CRAFTS: Final[tuple[Craft, ...]] = (Bots(), Schemes(), Games(), Numbers())


def craft_of(source: str) -> Craft:
    return next(craft for craft in CRAFTS if craft.recognises(source))
