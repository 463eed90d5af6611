import numpy as np
import pytest

from memory_service.evidence.meta import Coins, effects, episode_totals, worst_stretch
from memory_service.evidence.meta.estimates import Estimate


def estimate(random, chance, lessons, effect, one_coin=False):
    episodes = 300
    given = random.random((episodes, 1 if one_coin else lessons)) < chance
    given = np.broadcast_to(given, (episodes, lessons))
    outcome = random.random(episodes) < 0.4 + effect * (given - chance).sum(axis=1)
    outcomes = np.repeat(outcome, lessons).astype(float)
    coins = Coins(
        episode=np.repeat(np.arange(episodes), lessons),
        chance=np.full(given.size, chance),
        given=given.ravel(),
        outcome=outcomes,
        residual=outcomes - 0.4,
    )
    return Estimate(*effects(episode_totals(coins, np.zeros(given.size, np.intp), 1).totals)[0])


@pytest.mark.parametrize(
    ("chance", "lessons", "effect"), [(0.5, 1, 0.2), (0.5, 8, 0.05), (0.95, 1, 0.1), (0.8, 4, 0)]
)
def test_the_interval_covers_the_true_effect(chance, lessons, effect):
    random = np.random.default_rng(0)
    found = [estimate(random, chance, lessons, effect) for _ in range(500)]
    assert 0.925 < np.mean([each.low < effect < each.high for each in found]) < 0.985


def test_coins_that_always_fall_together_add_no_certainty():
    one, eight = (estimate(np.random.default_rng(0), 0.5, n, 0, one_coin=True) for n in (1, 8))
    assert (eight.estimate, eight.se) == pytest.approx((one.estimate, one.se))


def test_the_worst_stretch_is_named_only_if_it_stands_out():
    assert worst_stretch([50] * 8, [0, 1, 0, 20, 15, 22, 0, 1]) == slice(3, 6)
    assert worst_stretch([50] * 8, [9, 12, 8, 11, 13, 9, 10, 8]) is None
    assert worst_stretch([50] * 8, [0] * 8) is None
