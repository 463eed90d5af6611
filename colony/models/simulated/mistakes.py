"""The simulator's mistakes, and the true and false advice that it gives about each."""

import re
from collections.abc import Sequence
from random import Random
from typing import Final, NamedTuple

from colony.settings import Settings

#: How often a false lesson that is heeded brings on its mistake.
_MISLEADING: Final = 0.35


class Mistake(NamedTuple):
    code: str
    error: str
    """Matches the error that the code causes."""
    warning: str
    """Matches advice that prevents it."""
    true_advice: tuple[str, ...]
    lure: str
    """Matches advice that invites it."""
    false_advice: str
    inside_act: bool = True


MISTAKES: Final = (
    Mistake(
        code="const wallCount = state.arena.walls.length;",
        error=r"'walls' of undefined",
        warning=r"state\.walls",
        true_advice=(
            "Read the walls from state.walls.",
            "The list of walls is state.walls, at the top level of the state.",
        ),
        lure=r"state\.arena\??\.walls",
        false_advice="Confirm that state.arena.walls holds a list before you use the walls.",
    ),
    Mistake(
        code="const toolNames = Object.keys(lib);",
        error=r"lib is not defined",
        warning=r"\blib\b.*\b(inside|outside|argument)\b",
        true_advice=(
            "Use lib only inside act, and pass it on to helpers that need it.",
            "lib is the second argument of act, and does not exist at the top level.",
        ),
        lure=r"\blib\b.*top of the script",
        false_advice="Look up what you need from lib once, at the top of the script.",
        inside_act=False,
    ),
    Mistake(
        code="const reach = 1; reach += me.hp;",
        error=r"read-only",
        warning=r"\blet\b|(assign|change).*\bconst",
        true_advice=(
            "Declare a variable with let if it will be given a new value.",
            "Never assign to a const after its declaration.",
        ),
        lure=r"every variable with const",
        false_advice="Declare every variable with const, so that nothing can overwrite it.",
    ),
    Mistake(
        code="const lane = clamp(enemy.x, 0, state.size - 1);",
        error=r"clamp is not defined",
        warning=r"\b(define|declare)\b.*\b(helper|function)",
        true_advice=(
            "Define every helper that you call: the sandbox supplies none.",
            "There is no built-in clamp, so declare such a function before using it.",
        ),
        lure=r"through clamp",
        false_advice="Put every coordinate through clamp() to keep it on the board.",
    ),
    Mistake(
        code='if (state.tick < 5) return "advance";',
        error=r'"advance"',
        warning=r"\b(return|answer)\b.*\bshoot\b",
        true_advice=(
            "Return only up, down, left, right, shoot or wait.",
            "Check that every answer is one of the four directions, shoot or wait.",
        ),
        lure=r"opening.*advance",
        false_advice='In the opening, answer "advance" before the enemy can.',
    ),
)


def made(
    lessons: str, settings: Settings, haste: float, rng: Random, kinds: Sequence[Mistake] = MISTAKES
) -> list[Mistake]:
    """Each is made by itself, at a rate at which `settings.mistakes` of children have some."""
    chance = 1 - (1 - settings.mistakes) ** (haste / max(len(kinds), 1))
    slips = []
    for mistake in kinds:
        # Always three draws, so that a lesson changes no mistake but its own.
        slipped, heeded, misled = (rng.random() < p for p in (chance, settings.heed, _MISLEADING))
        warned = heeded and re.search(mistake.warning, lessons, re.I)
        lured = heeded and misled and re.search(mistake.lure, lessons, re.I)
        if lured or (slipped and not warned):
            slips.append(mistake)
    return slips


def advice(
    error: str, superstition: float, rng: Random, kinds: Sequence[Mistake] = MISTAKES
) -> str:
    for mistake in kinds:
        if re.search(mistake.error, error):
            wrong = rng.random() < superstition
            return mistake.false_advice if wrong else rng.choice(mistake.true_advice)
    return "Keep the program short and simple."
