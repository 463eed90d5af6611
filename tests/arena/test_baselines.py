from collections import Counter
from pathlib import Path
from statistics import fmean

import pytest

from arena import (
    BASELINES,
    RULE_BOUNDS,
    Bot,
    Outcome,
    Rules,
    check_bot,
    play,
    play_all,
    rate,
    round_robin,
)

BOTS = list(BASELINES.values())


@pytest.fixture(scope="module")
def replays():
    return list(play_all(round_robin(BOTS, range(5)), workers=1))


def test_skill_decides(replays):
    names = [rating.name for rating in rate(map(Outcome.of, replays))]
    assert names[:2] == ["tactician", "skirmisher"]
    assert names[-1] == "wanderer"
    assert not any(faults for replay in replays for faults in replay.faults)
    best = [r.result.score(s) for r in replays for s in (0, 1) if r.result.bots[s].name == names[0]]
    assert fmean(best) > 0.9


def test_most_games_are_decided_and_the_seats_are_even(replays):
    wins = Counter(replay.result.winner for replay in replays)
    assert wins[None] < 0.25 * len(replays)
    assert abs(wins[0] - wins[1]) < 2 * (wins[0] + wins[1]) ** 0.5


def test_the_styles_differ(replays):
    bots = [bot for replay in replays for bot in replay.result.bots]
    cells = {
        tuple(
            int(6 * fmean(getattr(bot, trait) for bot in bots if bot.name == name))
            for trait in ("aggression", "mobility")
        )
        for name in BASELINES
    }
    assert len(cells) >= 5


@pytest.mark.parametrize("end", [0, 1], ids=["least", "greatest"])
def test_baselines_play_other_games(end):
    bred = ("size", "wall_density", "wall_length", "hp", "cooldown")
    rules = Rules(ticks=20, **{name: RULE_BOUNDS[name][end] for name in bred})
    for first, second in zip(BOTS[::2], BOTS[1::2], strict=True):
        assert play(first, second, 0, rules).faults == ((), ())


def test_workers_give_the_same_replays_in_the_same_order(replays):
    assert list(play_all(round_robin(BOTS, [0]), workers=2)) == replays[:30]


def test_bots_of_one_name_cannot_be_rated_apart():
    with pytest.raises(ValueError, match="two bots are named hunter"):
        round_robin([*BOTS, Bot("hunter", "")], [0])


def test_the_bot_in_the_manual_beats_the_four_weakest():
    manual = (Path(__file__).parents[2] / "docs/lab/arena.md").read_text("utf-8")
    bot = Bot("manual", manual.split("```js\n")[1].split("```")[0])
    for opponent in BOTS[:4]:
        check = check_bot(bot, opponents=[opponent], seeds=range(8))
        assert check.ok
        assert fmean(replay.result.score(0) for replay in check.replays) > 0.5
