"""Choosing the champion, and testing it on maps and opponents that had no part in the choice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Final, Literal

from msgspec.structs import replace

import arena
from colony.exams import Exam, Record
from colony.folder import REPORT, write_text
from colony.parts import Child
from colony.seasons import Season
from colony.tasks.duel.bots import (
    EXAM_MAPS,
    PLAYOFF_MAPS,
    SPARRING,
    UNSEEN,
    best_of,
    bot_of,
    standalone,
    tally,
)
from colony.tasks.duel.racing import LEADERS, Entrant, Opponent

_CHECKPOINTS: Final = 5
_FINALISTS: Final = 3


@dataclass(frozen=True)
class Examination:
    """Each stage plays a multiple of `maps`, the number that breeding used."""

    rules: arena.Rules
    maps: int
    sparring: Sequence[Opponent]
    """Those that the last children met."""

    def examine(
        self,
        scored: Sequence[Child],
        members: Sequence[Child],
        seasons: Sequence[Season],
        folder: Path,
    ) -> Exam:
        champion = max(best_of(members, _FINALISTS), key=self._playoff_rating)
        write_text(folder / "champion.js", standalone(champion.candidate))
        roles: dict[Literal["seed", "sparring", "unseen"], list[arena.Bot]] = {
            "unseen": [arena.BASELINES[name] for name in UNSEEN],
            "sparring": [arena.BASELINES[name] for name in SPARRING],
            "seed": [bot_of(each.name, each.candidate) for each in scored if each.number == 0],
        }
        records, replays = [], {}
        for role, opponents in roles.items():
            replays[role] = self._matches(champion, opponents, 10 * self.maps)
            for opponent in opponents:
                met = [each for each in replays[role] if each.result.bots[1].name == opponent.name]
                records.append(Record(opponent.name, role, *tally(met), _page(met, folder)))
        moments = {scored[-1].number * step // _CHECKPOINTS for step in range(_CHECKPOINTS + 1)}
        leaders = {moment: _leaders_at(moment, scored, seasons) for moment in sorted(moments)}
        return Exam(
            champion.name,
            _share(replays["unseen"]),
            curve=self._curve(leaders, roles["unseen"], 3 * self.maps),
            records=records,
            familiar=_share(replays["sparring"] + replays["seed"]),
            familiar_curve=self._curve(leaders, roles["sparring"] + roles["seed"], self.maps),
        )

    def _playoff_rating(self, child: Child) -> float:
        """From its matches so far, and as many again as a whole race has."""
        entrant = Entrant.of(child, self.sparring, self.rules)
        entrant.play(entrant.rounds + 2 * self.maps, Random(child.name), maps=PLAYOFF_MAPS)
        return entrant.rating

    def _curve(
        self, leaders: dict[int, list[Child]], opponents: Sequence[arena.Bot], maps: int
    ) -> list[tuple[int, float]]:
        named = {each.name: each for group in leaders.values() for each in group}
        shares = {name: _share(self._matches(named[name], opponents, maps)) for name in named}
        return [
            (moment, round(fmean(shares[each.name] for each in group), 4))
            for moment, group in leaders.items()
        ]

    def _matches(
        self, child: Child, opponents: Iterable[arena.Bot], maps: int
    ) -> list[arena.Replay]:
        bot, seeds = bot_of(child.name, child.candidate), EXAM_MAPS[:maps]
        return [arena.play(bot, each, seed, self.rules) for each in opponents for seed in seeds]


def _leaders_at(moment: int, scored: Sequence[Child], seasons: Sequence[Season]) -> list[Child]:
    """The best by the scores of that time, which later seasons may have changed."""
    season = next((each for each in seasons[::-1] if each.first <= moment), Season(0, (), {}))
    elites = [
        replace(each, evaluation=season.standings[each.name])
        for each in scored
        if each.name in season.standings
    ]
    return best_of(elites + [c for c in scored if season.first <= c.number <= moment], LEADERS)


def _share(replays: Sequence[arena.Replay]) -> float:
    return round(fmean(replay.result.score(0) for replay in replays), 4)


def _page(replays: Sequence[arena.Replay], folder: Path) -> str:
    """Save a game with the champion's best result, and give the path of its page."""
    best = max(each.result.score(0) for each in replays)
    alike = [each for each in replays if each.result.score(0) == best]
    replay = min(alike, key=lambda each: each.result.ticks)  # the least waiting to watch
    path = f"replays/champion-v-{replay.result.bots[1].name}"
    (folder / "replays").mkdir(exist_ok=True)
    replay.save(folder / f"{path}.json")
    write_text(folder / f"{path}.html", arena.replay_page(replay, report=f"../{REPORT}"))
    return f"{path}.html"
