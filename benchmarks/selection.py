"""python -m benchmarks.selection FOLDER...: does a child's rating predict its play on new maps?

Each folder is a finished run in the standard game. The last row is a check on the two measures.
"""

import sys
from pathlib import Path
from random import Random
from statistics import correlation, fmean

import arena
from colony import Candidate
from colony.models.simulated.bots import Bot, _repertoire
from colony.report.history import History
from colony.tasks.duel import Duel
from colony.tasks.duel.bots import SPARRING, UNSEEN, bot_of

from .speed.results import Table

SAMPLED = 8  # children from each half of each run
SEEDS = Duel(arena.Rules(), maps=0).seeds()
NEVER_MET = [arena.BASELINES[name] for name in UNSEEN]
FAMILIAR = [*map(arena.BASELINES.get, SPARRING), *map(bot_of, SEEDS, SEEDS.values())]


def shares(candidate, rng, scale=1):
    """Its share of the points against the familiar opponents, and against those never met."""
    bot = bot_of("tested", candidate)
    return [
        fmean(
            arena.play(bot, opponent, rng.randrange(4_000_000, 5_000_000)).result.score(0)
            for opponent in opponents * maps * scale
        )
        for opponents, maps in ((FAMILIAR, 3), (NEVER_MET, 6))
    ]


def rows(folders):
    rng, halves = Random(0), {"First half": [], "Second half": []}
    for history in map(History, folders):
        bred = [child for child in history.scored if child.number]
        middle = len(bred) // 2
        for found, children in zip(halves.values(), (bred[:middle], bred[middle:]), strict=True):
            found += [(c.score, *shares(c.candidate, rng)) for c in rng.sample(children, SAMPLED)]
    for half, found in halves.items():
        ratings, *measures = zip(*found, strict=True)
        cells = [f"{fmean(each):.1%}, r = {correlation(ratings, each):.2f}" for each in measures]
        yield half, str(len(found)), f"{fmean(ratings):.0f}", *cells
    drifter = Bot.parse(SEEDS["drifter"].source)
    hider = Bot(drifter.rules, ["return stalk(state);"], _repertoire().helpers).write((), ())
    cells = [f"{each:.1%}" for each in shares(Candidate(hider), rng, scale=8)]
    yield "A bot that hides and fires at random", "1", "", *cells


if __name__ == "__main__":
    header = ("Children", "Tested", "Mean rating", "Familiar", "Never met")
    print(Table("selection", header, list(rows(map(Path, sys.argv[1:])))))
