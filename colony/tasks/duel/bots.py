"""Candidates as bots, and who plays them where."""

import json
from collections.abc import Iterable
from typing import Final

import arena
from colony.parts import Candidate, Child

#: The baselines that breeding sees, at about their ratings in docs/lab/arena.md.
#: The first is the smoke test.
SPARRING: Final = {"wanderer": 1100.0, "hunter": 1380.0, "sentry": 1260.0, "skirmisher": 1615.0}
#: The seeds, whom it sees too, at about their ratings against those.
SEEDS: Final = {"drifter": 1150.0, "rusher": 1300.0, "turret": 1320.0}
#: The baselines that it never sees.
UNSEEN: Final = ("charger", "tactician")

BREEDING_MAPS: Final = range(1_000_000, 2_000_000)
PLAYOFF_MAPS: Final = range(2_000_000, 3_000_000)
EXAM_MAPS: Final = range(3_000_000, 4_000_000)


def bot_of(name: str, candidate: Candidate) -> arena.Bot:
    tools = tuple(arena.Tool(*tool) for tool in candidate.tools.items())
    return arena.Bot(name, candidate.source, tools)


def best_of(children: Iterable[Child], count: int) -> list[Child]:
    return sorted(children, key=lambda each: -each.score)[:count]


def tally(replays: Iterable[arena.Replay]) -> tuple[int, int, int]:
    """The first seat's wins, draws and losses."""
    winners = [replay.result.winner for replay in replays]
    return winners.count(0), winners.count(None), winners.count(1)


def standalone(candidate: Candidate) -> str:
    """The bot as one script that carries its own tools."""
    if not candidate.tools:
        return candidate.source + "\n"
    tools = "".join(
        f"tools[{json.dumps(name)}] = ((lib) => {{\n{source}\nreturn {name};\n}})(tools);\n\n"
        for name, source in candidate.tools.items()
    )
    bot = f"(() => {{\n{candidate.source}\nreturn (state) => act(state, tools);\n}})()"
    return f"const tools = {{}};\n\n{tools}const act = {bot};\n"
