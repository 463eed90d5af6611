"""The arena's rules as the thing that is bred. The baselines play each game, and so judge it."""

import json
from collections.abc import Mapping, Sequence
from itertools import combinations
from math import sqrt
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Final

import msgspec
from msgspec.structs import asdict, replace

import arena
from colony.errors import CrashError
from colony.exams import Exam
from colony.parts import Candidate, Child, Evaluation
from colony.prompts import render
from colony.settings import Settings
from colony.tasks.duel import rules_of
from colony.tasks.duel.bots import BREEDING_MAPS, EXAM_MAPS

#: The rules that may change, within bounds that keep a match quick to play.
GENES: Final = {
    name: arena.RULE_BOUNDS[name]
    for name in ("size", "wall_density", "wall_length", "hp", "cooldown")
} | {"size": (6, 30), "ticks": (1, 600)}

_STYLES: Final = ("skirmisher", "hunter", "charger", "sentry")
_SKILLED: Final = _STYLES[:3]
_UNSKILLED: Final = "wanderer"
LEAST_SKILL: Final = 0.65
LEAST_STYLES: Final = 3
#: A style survives on this share of the points against the other styles.
SURVIVAL: Final = 0.2
#: Standard deviations by which one seat may lead before it is more than luck.
_LUCK: Final = 3


class Games:
    language = "json"
    trait_names = ("share of the time used", "share of draws")

    def __init__(self, settings: Settings) -> None:
        if settings.maps == 0:
            raise ValueError("A game is judged by playing it, so `maps` cannot be 0")
        self._rules, self._maps = rules_of(settings), settings.maps
        self.brief = render(
            "games", genes=GENES, skill=LEAST_SKILL, styles=LEAST_STYLES, survival=SURVIVAL
        )

    def seeds(self) -> Mapping[str, Candidate]:
        genes = {name: getattr(self._rules, name) for name in GENES}
        return {"origin": Candidate(json.dumps(genes, indent=2))}

    def evaluate(self, candidate: Candidate, rivals: Sequence[Child], rng: Random) -> Evaluation:
        """Every game is played on the same map seeds, so that an unchanged one cannot get lucky."""
        evaluation = _measured(self._read(candidate), BREEDING_MAPS[: self._maps])
        if objection := _objection(evaluation):
            if candidate not in self.seeds().values():
                raise CrashError(objection)
            return replace(evaluation, score=0.0)  # breeding has to start somewhere
        return evaluation

    def examine(self, scored: Sequence[Child], members: Sequence[Child], folder: Path) -> Exam:
        """Plays off the best few on new maps, then scores the winner and the origin on others."""
        maps = EXAM_MAPS[: 4 * self._maps]

        def score(game: Child, seeds: range) -> float:
            evaluation = _measured(self._read(game.candidate), seeds)
            return 0.0 if _objection(evaluation) else evaluation.score

        leaders = sorted(members, key=lambda each: -each.score)[:3]
        champion = max(leaders, key=lambda each: score(each, maps[::2]))
        before, after = (score(each, maps[1::2]) for each in (scored[0], champion))
        return Exam(champion.name, after, [(0, before), (scored[-1].number, after)])

    def _read(self, candidate: Candidate) -> arena.Rules:
        try:
            genes = msgspec.json.decode(candidate.source, type=dict[str, int | float])
            rules = msgspec.convert(asdict(self._rules) | genes, arena.Rules)
        except msgspec.DecodeError as error:
            raise CrashError(str(error)[:300]) from None
        for name, value in genes.items():
            if name not in GENES:
                raise CrashError(f"The rule {name} may not be changed")
            if value > GENES[name][1]:
                raise CrashError(f"{name} must be at most {GENES[name][1]}")
        return rules


def _measured(rules: arena.Rules, maps: range) -> Evaluation:
    pairs = [*combinations(_STYLES, 2), *((name, _UNSKILLED) for name in _SKILLED)]
    results = [
        arena.play(arena.BASELINES[first], arena.BASELINES[second], seed, rules).result
        for pair in pairs
        for first, second in (pair, pair[::-1])
        for seed in maps
    ]
    skill = 1 - _share(_UNSKILLED, _STYLES, results)
    styles = {name: round(_share(name, _STYLES, results), 4) for name in _STYLES}
    seats = [sum(result.winner == seat for result in results) for seat in (0, 1)]
    fairness = 1 - abs(seats[0] - seats[1]) / len(results)
    evenness = 1 - (max(styles.values()) - min(styles.values()))
    pace = fmean(result.ticks for result in results) / rules.ticks
    return Evaluation(
        score=round(max(0.0, 2 * skill - 1) * fairness * evenness, 4),
        traits=(round(pace, 4), round(1 - sum(seats) / len(results), 4)),
        details={
            "rules": {name: getattr(rules, name) for name in GENES},
            "skill": round(skill, 4),
            "seats": seats,
            "styles": styles,
            "forfeits": sum(bot.forfeited for result in results for bot in result.bots),
        },
    )


def _share(name: str, opponents: Sequence[str], results: Sequence[arena.Result]) -> float:
    return fmean(
        result.score(seat)
        for result in results
        for seat in (0, 1)
        if result.bots[seat].name == name and result.bots[1 - seat].name in opponents
    )


def _objection(evaluation: Evaluation) -> str | None:
    found = evaluation.details
    first, second = found["seats"]
    if found["forfeits"]:
        return "Unfit: the baselines run out of fuel in this game"
    if found["skill"] < LEAST_SKILL:
        return "Unfit: skill does not decide, as a bot that wanders does nearly as well as any"
    if abs(first - second) > _LUCK * sqrt(first + second):
        return "Unfit: the seats are not fair"
    if sum(share >= SURVIVAL for share in found["styles"].values()) < LEAST_STYLES:
        return "Unfit: too few styles of play survive"
    return None
