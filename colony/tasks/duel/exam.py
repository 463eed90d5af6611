"""Choosing the champion, and testing it on maps and opponents that had no part in the choice."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Final, Literal

import arena
from colony.folder import write_text
from colony.parts import Child, Exam, Record
from colony.tasks.duel.bots import (
    EXAM_MAPS,
    PLAYOFF_MAPS,
    SPARRING,
    UNSEEN,
    bot_of,
    standalone,
    tally,
)

_FINALISTS: Final = 8
_CHECKPOINTS: Final = 5
_CURVE_MAPS: Final = EXAM_MAPS[:8]


def examine(
    scored: Sequence[Child], members: Sequence[Child], rules: arena.Rules, folder: Path
) -> Exam:
    seeds = [bot_of(each.name, each.candidate) for each in scored if each.number == 0]
    champion = _playoff(members, seeds, rules)
    write_text(folder / "champion.js", standalone(champion.candidate))
    roles: dict[Literal["seed", "unseen"], list[arena.Bot]] = {
        "seed": seeds,
        "unseen": [arena.BASELINES[name] for name in UNSEEN],
    }
    records, unseen = [], []
    for role, opponents in roles.items():
        for opponent in opponents:
            replays = _matches(champion, [opponent], EXAM_MAPS, rules)
            records.append(Record(opponent.name, role, *tally(replays), _page(replays, folder)))
            unseen += replays if role == "unseen" else []
    curve = _curve(scored, roles["unseen"], rules)
    return Exam(champion.name, _share(unseen), curve, records)


def _playoff(members: Sequence[Child], seeds: Sequence[arena.Bot], rules: arena.Rules) -> Child:
    """Ratings are partly luck, so the best few play again.

    A bot that only lies in wait rates well, and yet never beats a seed that stands still. So
    what counts first is how many of the field it beats, and only then its points.
    """
    field = [*seeds, *(arena.BASELINES[name] for name in SPARRING)]

    def standing(child: Child) -> tuple[int, float]:
        shares = [_share(_matches(child, [each], PLAYOFF_MAPS, rules)) for each in field]
        return sum(share > 0.5 for share in shares), sum(shares)

    return max(sorted(members, key=lambda each: -each.score)[:_FINALISTS], key=standing)


def _curve(
    scored: Sequence[Child], opponents: Sequence[arena.Bot], rules: arena.Rules
) -> list[tuple[int, float]]:
    strengths: dict[str, float] = {}
    curve = []
    last = scored[-1].number
    for moment in sorted({last * step // _CHECKPOINTS for step in range(_CHECKPOINTS + 1)}):
        best = max((each for each in scored if each.number <= moment), key=lambda each: each.score)
        if best.name not in strengths:
            strengths[best.name] = _share(_matches(best, opponents, _CURVE_MAPS, rules))
        curve.append((moment, strengths[best.name]))
    return curve


def _matches(
    child: Child, opponents: Iterable[arena.Bot], maps: range, rules: arena.Rules
) -> list[arena.Replay]:
    bot = bot_of(child.name, child.candidate)
    return [arena.play(bot, opponent, seed, rules) for opponent in opponents for seed in maps]


def _share(replays: Sequence[arena.Replay]) -> float:
    return round(sum(replay.result.score(0) for replay in replays) / len(replays), 4)


def _page(replays: Sequence[arena.Replay], folder: Path) -> str:
    """Save a game whose result is the typical one, and give the path of its page."""
    replay = sorted(replays, key=lambda each: each.result.score(0))[len(replays) // 2]
    path = f"replays/champion-v-{replay.result.bots[1].name}"
    (folder / "replays").mkdir(exist_ok=True)
    replay.save(folder / f"{path}.json")
    write_text(folder / f"{path}.html", arena.replay_page(replay))
    return f"{path}.html"
