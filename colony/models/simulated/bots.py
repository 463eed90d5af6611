"""How the simulator writes bots: as a list of one-line rules, over the helpers that they call."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random
from typing import Final

from colony.models.simulated.mistakes import Mistake

_MOST_RULES: Final = 9
_FUNCTION: Final = re.compile(r"^(?:// .*\n)?function (\w+)\(.*\n(?:[ \n].*\n)*\}", re.M)
_CALL: Final = re.compile(r"(?<![.\w])(\w+)\(")
NUMBER: Final = re.compile(r"(?<![\w.])(?<!=== )\d+(?:\.\d+)?(?![\w.])")
_EXAMPLE_ARGUMENTS: Final = {"state": "state", "a": "state.me", "b": "state.enemy"}


@dataclass
class Bot:
    rules: list[str]
    """Lines of the form `if (…) return …;`. The first that applies decides."""
    fallbacks: list[str]
    helpers: dict[str, str]

    @classmethod
    def parse(cls, source: str) -> "Bot":
        functions = {match[1]: match[0] for match in _FUNCTION.finditer(source)}
        lines = [line.strip().replace("lib.", "") for line in functions.pop("act", "").splitlines()]
        return cls(
            [line for line in lines if line.startswith("if (")],
            [line for line in lines if line.startswith("return ")],
            functions,
        )

    def write(self, tools: Collection[str], mistakes: Sequence[Mistake]) -> str:
        lines = [
            "const { me, enemy } = state;",
            *(mistake.code for mistake in mistakes if mistake.inside_act),
            *self.rules,
            self.fallbacks[0],
        ]
        body = "".join(f"  {line}\n" for line in lines)
        body = _CALL.sub(lambda call: f"lib.{call[0]}" if call[1] in tools else call[0], body)
        preamble = [mistake.code for mistake in mistakes if not mistake.inside_act]
        helpers = [self.helpers[name] for name in self.needed_by(body)]
        return "\n\n".join([*preamble, *helpers, f"function act(state, lib) {{\n{body}}}"])

    def needed_by(self, code: str) -> list[str]:
        needed = _called(code, self.helpers)
        for name in needed:
            needed += [
                each for each in _called(self.helpers[name], self.helpers) if each not in needed
            ]
        return sorted(needed)


def recombine(parent: Bot, inspiration: Bot, edits: int, rng: Random) -> Bot:
    known = _repertoire()
    rules, fallbacks = list(parent.rules), parent.fallbacks
    for _ in range(rng.randint(1, edits)):
        place = rng.randrange(len(rules)) if rules else 0
        match rng.choice(("borrow", "invent", "invent", "nudge", "drop", "promote", "fallback")):
            case "borrow" if inspiration.rules:
                rules.insert(rng.randint(0, len(rules)), rng.choice(inspiration.rules))
            case "nudge" if rules and NUMBER.search(rules[place]):
                rules[place] = nudge_number(rules[place], rng)
            case "drop" if len(rules) > 1:
                del rules[place]
            case "promote" if place > 0:
                rules.insert(0, rules.pop(place))
            case "fallback":
                fallbacks = [rng.choice([*inspiration.fallbacks, *known.fallbacks])]
            case _:
                rules.insert(rng.randint(0, len(rules)), rng.choice(known.rules))
    helpers = known.helpers | inspiration.helpers | parent.helpers
    return Bot(list(dict.fromkeys(rules))[:_MOST_RULES], fallbacks, helpers)


def nudge_number(code: str, rng: Random) -> str:
    numbers = list(NUMBER.finditer(code))
    if not numbers:
        return code
    old = rng.choice(numbers)
    if "." in old[0]:
        new = f"{float(old[0]) * rng.uniform(0.5, 1.6) + rng.uniform(0, 0.02):.2f}"
    else:
        new = str(abs(int(old[0]) + rng.choice((-2, -1, 1, 2))))
    return code[: old.start()] + new + code[old.end() :]


def lift_helper(winner: Bot, tools: Collection[str], rng: Random) -> str | None:
    """One of the helpers that `act` itself calls, with those that it needs."""
    called = _called("".join(winner.rules + winner.fallbacks), winner.helpers)
    if not (new := [name for name in called if name not in tools]):
        return None
    name = rng.choice(new)
    comment, _, function = winner.helpers[name].partition("\n")
    parameters = re.findall(r"\w+", function.partition("(")[2].partition(")")[0])
    example = f"lib.{name}({', '.join(_EXAMPLE_ARGUMENTS[each] for each in parameters)})"
    header = f"// Purpose: {comment.removeprefix('// ')}\n// Example: {example}\n"
    others = [winner.helpers[each] for each in winner.needed_by(function) if each != name]
    return "\n\n".join([header + function, *others])


def _called(code: str, names: Iterable[str]) -> list[str]:
    return sorted(set(_CALL.findall(code)).intersection(names))


@cache
def _repertoire() -> Bot:
    return Bot.parse((Path(__file__).parent / "repertoire.js").read_text("utf-8"))
