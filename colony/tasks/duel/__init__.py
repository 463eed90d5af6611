"""The arena as a task: children race against baselines, the seeds and a hall of fame."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Final

import msgspec
from msgspec.structs import replace

import arena
from colony.exams import Exam
from colony.parts import Candidate, Child, Evaluation
from colony.prompts import render
from colony.seasons import Season
from colony.settings import Settings
from colony.tasks.duel.bots import SEEDS, SPARRING, best_of, bot_of
from colony.tasks.duel.exam import Examination
from colony.tasks.duel.racing import LEADERS, Entrant, Opponent

_SEASON: Final = 25
_HALL: Final = 3


class Duel:
    language = "js"
    trait_names = ("aggression", "mobility")

    def __init__(self, rules: arena.Rules, maps: int) -> None:
        """With no `maps` there is only the smoke test, which is enough to count crashes."""
        self.rules, self._maps = rules, maps
        self.brief = render("arena", rules=rules)
        self.season_length = _SEASON if maps else 0
        self._heats = sorted({1, maps, 2 * maps} - {0})
        """How many matches against each opponent a bot has played, after each heat of its race."""
        self._seasons: list[Season] = []
        self._fixed = [
            *(Opponent(arena.BASELINES[name], rating) for name, rating in SPARRING.items()),
            *(Opponent(bot_of(name, seed), SEEDS[name]) for name, seed in self.seeds().items()),
        ]

    def seeds(self) -> Mapping[str, Candidate]:
        files = sorted((Path(__file__).parent / "seeds").glob("*.js"))
        return {file.stem: Candidate(file.read_text("utf-8")) for file in files}

    def evaluate(self, candidate: Candidate, rivals: Sequence[Child], rng: Random) -> Evaluation:
        entrant = Entrant(bot_of("the child", candidate), self._opponents(self._hall), self.rules)
        leaders = best_of(rivals, LEADERS)
        for rounds in self._heats:
            # Even a strike that it survives: its children would inherit the fault.
            if fault := entrant.play(rounds, rng, strict=True):
                where = {"tick": fault.tick, "line": fault.line, "kind": fault.kind}
                return Evaluation(error=fault.message, details=where)
            if len(leaders) == LEADERS and entrant.rating < leaders[-1].score:
                break
        return entrant.entered_in(_behaviour(entrant.replays))

    def plan_season(self, first: int, elites: Sequence[Child], rng: Random) -> Season:
        """The best elite that is not in the hall of fame joins it, and all elites meet it."""
        met = {each.bot.name for each in self._opponents(self._hall)}
        newcomers = best_of((each for each in elites if each.name not in met), 1)
        hall = (*self._hall, *(self._anchored(each, rng) for each in newcomers))[-_HALL:]
        entrants = [Entrant.of(each, self._opponents(hall), self.rules) for each in elites]
        for entrant in entrants:
            entrant.play(max(entrant.rounds, 1), rng)
        self._test_leaders(entrants, rng)
        pairs = zip(elites, entrants, strict=True)
        return Season(first, hall, {each.name: e.entered_in(each.evaluation) for each, e in pairs})

    def open_season(self, season: Season) -> None:
        self._seasons.append(season)

    def check_tool(self, name: str, tools: Mapping[str, str], example: str) -> str | None:
        try:
            named = {each: arena.Tool(each, source) for each, source in tools.items()}
        except ValueError as error:
            return str(error)
        check = arena.check_tool(named[name], named.values(), self.rules, example=example)
        return check.fault.message if check.fault else None

    def examine(
        self, scored: Sequence[Child], members: Sequence[Child], folder: Path
    ) -> Exam | None:
        if not self._maps:
            return None
        examination = Examination(self.rules, self._maps, self._opponents(self._hall))
        return examination.examine(scored, members, self._seasons, folder)

    @property
    def _hall(self) -> tuple[Child, ...]:
        return self._seasons[-1].hall if self._seasons else ()

    def _opponents(self, hall: Sequence[Child]) -> list[Opponent]:
        return [*self._fixed, *map(Opponent.of, hall)] if self._maps else self._fixed[:1]

    def _anchored(self, child: Child, rng: Random) -> Child:
        """Rated against the fixed opponents alone.

        Styles beat one another in circles, so a rating against the hall would climb for ever.
        """
        entrant = Entrant.of(child, self._fixed, self.rules)
        entrant.play(max(entrant.rounds, 1), rng)
        return replace(child, evaluation=entrant.entered_in(child.evaluation))

    def _test_leaders(self, entrants: Sequence[Entrant], rng: Random) -> None:
        """Plays the leaders in more matches, since they were chosen partly for their luck."""
        ratings = {each: each.rating for each in entrants}
        tested: set[Entrant] = set()
        while untested := [
            each
            for each in sorted(ratings, key=lambda each: -ratings[each])[:LEADERS]
            if each not in tested
        ]:
            leader, full_race = untested[0], self._heats[-1]
            leader.play(min(max(leader.rounds + 1, full_race), 2 * full_race), rng)
            ratings[leader] = leader.rating
            tested.add(leader)


def rules_of(settings: Settings) -> arena.Rules:
    try:
        return msgspec.convert(settings.rules, arena.Rules)
    except msgspec.ValidationError as error:
        raise ValueError(f"Bad rule: {error}") from None


def _behaviour(replays: Sequence[arena.Replay]) -> Evaluation:
    own = [replay.result.bots[0] for replay in replays]
    return Evaluation(
        traits=(
            round(fmean(each.aggression for each in own), 4),
            round(fmean(each.mobility for each in own), 4),
        ),
        tool_calls=dict(sum((Counter(each.tool_calls) for each in own), Counter[str]())),
    )
