import itertools
import math
import random

import pytest

from arena import Outcome, rate

STRENGTHS = {"a": 1750, "b": 1550, "c": 1450, "d": 1250}


def simulate(dice, maps):
    for (a, b), seed in itertools.product(itertools.combinations(STRENGTHS, 2), range(maps)):
        chance = 1 / (1 + 10 ** ((STRENGTHS[b] - STRENGTHS[a]) / 400))
        yield Outcome(a, b, seed, float(dice.random() < chance))


def test_three_wins_in_four_is_191_points():
    a, b = rate(Outcome("a", "b", seed, float(seed % 4 > 0)) for seed in range(4000))
    assert a.rating - b.rating == pytest.approx(400 * math.log10(3), abs=0.2)
    assert a.rating + b.rating == pytest.approx(3000)
    # Half the binomial standard error of the difference, since each is half of it from 1500.
    error = 400 / math.log(10) / math.sqrt(4000 * 0.75 * 0.25) / 2
    assert a.high - a.rating == pytest.approx(1.96 * error, abs=0.1)
    assert (a.wins, a.draws, a.losses, b.wins) == (3000, 0, 1000, 1000)


def test_order_and_seats_do_not_matter():
    dice = random.Random(0)
    games = list(simulate(dice, 10))
    turned = [Outcome(game.second, game.first, game.seed, 1 - game.score) for game in games]
    dice.shuffle(turned)
    assert rate(turned) == rate(games)


def test_intervals_cover_the_truth():
    dice = random.Random(1)
    ratings = [rating for _ in range(300) for rating in rate(simulate(dice, 20))]
    covered = sum(each.low <= STRENGTHS[each.name] <= each.high for each in ratings)
    assert 0.93 <= covered / len(ratings) <= 0.98


def test_playing_a_map_again_is_no_new_evidence():
    games = list(simulate(random.Random(2), 10))
    assert [(r.low, r.high) for r in rate(games * 3)] == [(r.low, r.high) for r in rate(games)]


def test_an_unbeaten_bot_has_a_finite_rating_and_draws_are_even():
    best, _ = rate(Outcome("a", "b", seed, 1) for seed in range(500))
    assert 1500 < best.low < best.high < 3000
    assert [(r.rating, r.draws) for r in rate([Outcome("a", "b", 0, 0.5)])] == [(1500, 1)] * 2


@pytest.mark.parametrize("anchors", [{"a": 1000}, {"a": 1000, "z": 4000}])
def test_anchors_hold_the_scale(anchors):
    games = [Outcome("new", "a", seed, float(seed % 4 > 0)) for seed in range(2000)]
    ratings = {r.name: r for r in rate([*games, Outcome("z", "a", 0, 1)], anchors)}
    assert (ratings["a"].low, ratings["a"].high) == (1000, 1000)
    assert ratings["new"].rating == pytest.approx(1191, abs=1)


def test_edge_cases():
    assert rate([]) == rate([Outcome("a", "a", 0, 1)]) == []
    assert [r.rating for r in rate([Outcome("a", "b", 0, 1)], {"a": 1, "b": 2})] == [2, 1]
    with pytest.raises(ValueError, match="score"):
        Outcome("a", "b", 0, math.nan)
