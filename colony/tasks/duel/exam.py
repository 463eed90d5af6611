"""Choosing the champion, and testing it on maps and opponents that had no part in the choice."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Final, Literal

import arena
from colony.exams import Exam, Record
from colony.folder import write_text
from colony.parts import Child
from colony.tasks.duel.bots import (
    EXAM_MAPS,
    PLAYOFF_MAPS,
    SPARRING,
    UNSEEN,
    bot_of,
    standalone,
    tally,
)

_CHECKPOINTS: Final = 5
_LEADERS: Final = 3


@dataclass(frozen=True)
class Examination:
    """Each stage plays a multiple of `maps`, the number that breeding used."""

    rules: arena.Rules
    maps: int

    def examine(self, scored: Sequence[Child], members: Sequence[Child], folder: Path) -> Exam:
        seeds = [bot_of(each.name, each.candidate) for each in scored if each.number == 0]
        unseen = [arena.BASELINES[name] for name in UNSEEN]
        champion = self._playoff(members, seeds)
        write_text(folder / "champion.js", standalone(champion.candidate))
        roles: dict[Literal["seed", "unseen"], list[arena.Bot]] = {"seed": seeds, "unseen": unseen}
        records, against_unseen = [], []
        for role, opponents in roles.items():
            for opponent in opponents:
                replays = self._matches(champion, [opponent], EXAM_MAPS[: 10 * self.maps])
                records.append(Record(opponent.name, role, *tally(replays), _page(replays, folder)))
                against_unseen += replays if role == "unseen" else []
        return Exam(champion.name, _share(against_unseen), self._curve(scored, unseen), records)

    def _playoff(self, members: Sequence[Child], seeds: Sequence[arena.Bot]) -> Child:
        """Ratings are partly luck, so the best few play again.

        A bot that only lies in wait rates well, and yet never beats a seed that stands still. So
        what counts first is how many of the seeds it beats, and only then its points.
        """
        field = [*seeds, *(arena.BASELINES[name] for name in SPARRING)]
        maps = PLAYOFF_MAPS[: 3 * self.maps]

        def standing(child: Child) -> tuple[int, float]:
            shares = [_share(self._matches(child, [each], maps)) for each in field]
            return sum(share > 0.5 for share in shares[: len(seeds)]), sum(shares)

        return max(_best(members, 4 * self.maps), key=standing)

    def _curve(self, scored: Sequence[Child], unseen: list[arena.Bot]) -> list[tuple[int, float]]:
        strengths: dict[str, float] = {}
        maps, last, curve = EXAM_MAPS[: 3 * self.maps], scored[-1].number, []
        for moment in sorted({last * step // _CHECKPOINTS for step in range(_CHECKPOINTS + 1)}):
            leaders = _best((each for each in scored if each.number <= moment), _LEADERS)
            for each in leaders:
                if each.name not in strengths:
                    strengths[each.name] = _share(self._matches(each, unseen, maps))
            curve.append((moment, round(fmean(strengths[each.name] for each in leaders), 4)))
        return curve

    def _matches(
        self, child: Child, opponents: Iterable[arena.Bot], maps: range
    ) -> list[arena.Replay]:
        bot = bot_of(child.name, child.candidate)
        return [arena.play(bot, each, seed, self.rules) for each in opponents for seed in maps]


def _best(children: Iterable[Child], count: int) -> list[Child]:
    return sorted(children, key=lambda each: -each.score)[:count]


def _share(replays: Sequence[arena.Replay]) -> float:
    return round(fmean(replay.result.score(0) for replay in replays), 4)


def _page(replays: Sequence[arena.Replay], folder: Path) -> str:
    """Save a game whose result is the typical one, and give the path of its page."""
    replay = sorted(replays, key=lambda each: each.result.score(0))[len(replays) // 2]
    path = f"replays/champion-v-{replay.result.bots[1].name}"
    (folder / "replays").mkdir(exist_ok=True)
    replay.save(folder / f"{path}.json")
    write_text(folder / f"{path}.html", arena.replay_page(replay))
    return f"{path}.html"
