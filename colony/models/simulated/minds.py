"""How the simulator merges two parents' reports, and solves a problem from what it inherits."""

import re
from collections.abc import Mapping
from random import Random
from typing import Final

from colony.models.replies import code_in
from colony.models.simulated import mistakes
from colony.models.simulated.crafts import Craft, craft_of
from colony.settings import Settings

_BOASTS: Final = ("A shorter program always scores better.", "Clear names win in the long run.")
#: How often a report makes a claim of its own, and how often a merge keeps a parent's idea.
_CLAIMING: Final = 0.7
_KEEPING: Final = 0.85


def synthesise(sections: Mapping[str, str], rng: Random) -> str:
    ideas, claims = [], []
    parents = [text for title, text in sections.items() if title.startswith("Parent")]
    for text in rng.sample(parents, len(parents)):
        source = code_in(text)
        ideas += [idea for idea in craft_of(source).ideas(source) if rng.random() < _KEEPING]
        claims += re.findall(r"^Claim: .*", text, re.M)
    rng.shuffle(claims)
    return "\n".join(dict.fromkeys([*claims, *ideas])) or "Neither parent had found anything yet."


def solve(settings: Settings, sections: Mapping[str, str], rng: Random) -> str:
    example = code_in(sections["Example"])
    craft, notes = craft_of(example), sections.get("Inheritance", "")
    advice = sections.get("Claims", "") + sections.get("Lessons", "")
    slips = mistakes.made(advice, settings, 1.0, rng, craft.mistakes)
    state = rng.getstate()
    source = craft.write(example, notes, slips, rng)
    rng.setstate(state)
    meant = craft.write(example, notes, (), rng)  # it reports what it meant to write
    report = [*craft.ideas(meant), *_claims(craft, settings.superstition, rng)]
    plan = "I start from what I inherited." if notes else "I start from the example."
    return f"{plan}\n\n```\n{source}\n```\n\n" + "\n".join(report)


def _claims(craft: Craft, superstition: float, rng: Random) -> list[str]:
    """True, false or empty, and all said with the same confidence."""
    if rng.random() > _CLAIMING:
        return []
    subject = rng.choice([*craft.mistakes, None])
    if subject is None:
        return [f"Claim: {rng.choice(_BOASTS)}"]
    wrong = rng.random() < superstition
    return [f"Claim: {subject.false_advice if wrong else subject.true_advice[0]}"]
