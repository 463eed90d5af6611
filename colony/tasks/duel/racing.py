"""Rating a bot with few matches: it plays on only while it may be among the best."""

from collections.abc import Mapping, Sequence
from random import Random
from statistics import fmean
from typing import Final, NamedTuple

from msgspec.structs import replace

import arena
from colony.parts import Child, Evaluation
from colony.tasks.duel.bots import BREEDING_MAPS, bot_of

#: A bot plays on while it rates as well as the last of so many leaders.
LEADERS: Final = 2


class Opponent(NamedTuple):
    bot: arena.Bot
    rating: float

    @classmethod
    def of(cls, child: Child) -> "Opponent":
        return cls(bot_of(child.name, child.candidate), child.score)


class Entrant:
    """A bot, and its lead in hit points at the end of each match against each opponent."""

    def __init__(
        self,
        bot: arena.Bot,
        opponents: Sequence[Opponent],
        rules: arena.Rules,
        leads: Mapping[str, Sequence[int]] | None = None,
    ) -> None:
        self._bot, self._opponents, self._rules = bot, opponents, rules
        names = [each.bot.name for each in opponents]
        self._leads = {name: list((leads or {}).get(name, ())) for name in names}
        self.replays: list[arena.Replay] = []

    @classmethod
    def of(cls, child: Child, opponents: Sequence[Opponent], rules: arena.Rules) -> "Entrant":
        """With the matches that it has played against any of these opponents."""
        leads = child.evaluation.details.get("leads")
        return cls(bot_of(child.name, child.candidate), opponents, rules, leads)

    @property
    def rounds(self) -> int:
        return max(map(len, self._leads.values()))

    @property
    def rating(self) -> float:
        """A linear performance rating: an opponent's own, plus 400 for a win without a scratch.

        A margin says more than who won, and so takes fewer matches to measure.
        """
        margins = (fmean(leads) / self._rules.hp for leads in self._leads.values())
        return round(fmean(each.rating for each in self._opponents) + 400 * fmean(margins), 1)

    def play(
        self, rounds: int, rng: Random, *, maps: range = BREEDING_MAPS, strict: bool = False
    ) -> arena.Fault | None:
        """Until it has met each opponent `rounds` times or, if `strict`, until its first fault."""
        for opponent, _ in self._opponents:
            leads = self._leads[opponent.name]
            while len(leads) < rounds:
                replay = arena.play(self._bot, opponent, rng.choice(maps), self._rules)
                if strict and replay.faults[0]:
                    return replay.faults[0][0]
                self.replays.append(replay)
                leads.append(_lead(replay.result, self._rules))
        return None

    def entered_in(self, evaluation: Evaluation) -> Evaluation:
        leads = [lead for each in self._leads.values() for lead in each]
        return replace(
            evaluation,
            score=self.rating,
            wins=sum(lead > 0 for lead in leads),
            draws=leads.count(0),
            losses=sum(lead < 0 for lead in leads),
            details={"leads": self._leads},
        )


def _lead(result: arena.Result, rules: arena.Rules) -> int:
    if result.reason == "forfeit":
        return round((2 * result.score(0) - 1) * rules.hp)
    return result.bots[0].hp - result.bots[1].hp
