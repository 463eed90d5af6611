"""The arena as a task: a smoke test, then matches against baselines and elites."""

from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Final

import msgspec

import arena
from colony.exams import Exam
from colony.parts import Candidate, Child, Evaluation
from colony.prompts import render
from colony.settings import Settings
from colony.tasks.duel.bots import BREEDING_MAPS, SPARRING, bot_of, tally
from colony.tasks.duel.exam import Examination

_ELITES: Final = 2
_CHILD: Final = "the child"


class Duel:
    language = "js"
    trait_names = ("aggression", "mobility")

    def __init__(self, rules: arena.Rules, maps: int) -> None:
        """With no `maps` there is only the smoke test, which is enough to count crashes."""
        self.rules, self._maps = rules, maps
        self.brief = render("arena", rules=rules)

    def seeds(self) -> Mapping[str, Candidate]:
        files = sorted((Path(__file__).parent / "seeds").glob("*.js"))
        return {file.stem: Candidate(file.read_text("utf-8")) for file in files}

    def evaluate(self, candidate: Candidate, rivals: Sequence[Child], rng: Random) -> Evaluation:
        bot = bot_of(_CHILD, candidate)
        elites = rng.sample(rivals, min(_ELITES, len(rivals)))
        opponents = [
            *(arena.BASELINES[name] for name in SPARRING),
            *(bot_of(elite.name, elite.candidate) for elite in elites),
        ]
        smoke_test = arena.BASELINES["wanderer"]
        replays = []
        for opponent in [smoke_test, *opponents * self._maps]:
            replays.append(arena.play(bot, opponent, rng.choice(BREEDING_MAPS), self.rules))
            # Even a strike that it survives: its children would inherit the fault.
            if faults := replays[-1].faults[0]:
                where = {"tick": faults[0].tick, "line": faults[0].line, "kind": faults[0].kind}
                return Evaluation(error=faults[0].message, details=where)
        anchors = {"wanderer": 1100.0, **SPARRING, **{e.name: e.score for e in elites}}
        return _scored(replays, anchors)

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
        examination = Examination(self.rules, self._maps)
        return examination.examine(scored, members, folder) if self._maps else None


def rules_of(settings: Settings) -> arena.Rules:
    try:
        return msgspec.convert(settings.rules, arena.Rules)
    except msgspec.ValidationError as error:
        raise ValueError(f"Bad rule: {error}") from None


def _scored(replays: Sequence[arena.Replay], anchors: Mapping[str, float]) -> Evaluation:
    """Opponents keep their ratings, so that ratings from any time in a run share a scale."""
    ratings = arena.rate(map(arena.Outcome.of, replays), anchors)
    own = [replay.result.bots[0] for replay in replays]
    wins, draws, losses = tally(replays)
    return Evaluation(
        score=next(each.rating for each in ratings if each.name == _CHILD),
        traits=(
            round(fmean(each.aggression for each in own), 4),
            round(fmean(each.mobility for each in own), 4),
        ),
        wins=wins,
        draws=draws,
        losses=losses,
        tool_calls=dict(sum((Counter(each.tool_calls) for each in own), Counter[str]())),
    )
