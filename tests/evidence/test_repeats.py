import numpy as np
import pytest

from benchmarks.coding_agents import MOSTLY_HELPFUL, NO_AVERAGE_EFFECT, TASKS, proven, share_proven
from memory_service.evidence import pieces
from memory_service.evidence.repeats import as_means, as_pairs

LESSONS = 400


@pytest.mark.parametrize("world", NO_AVERAGE_EFFECT)
def test_lessons_with_no_average_effect_are_seldom_proven_either_way(world):
    kinds = NO_AVERAGE_EFFECT[world]
    assert sum(share * (t - c) for share, t, c in kinds) == pytest.approx(0)
    assert share_proven(kinds, LESSONS) <= 0.05


def test_repeats_still_help_to_prove_a_lesson_that_works():
    repeated, once = (share_proven(MOSTLY_HELPFUL, LESSONS, runs) for runs in (10, 1))
    assert repeated > max(0.8, once + 0.2)


def test_a_task_is_shared_out_so_that_each_arm_keeps_its_rate():
    assert as_pairs([[1] * 7 + [0] * 3, [0]], [[1, 0], [1, 1, 1]]) == (0.2, 1, 0.5, 0.3)


def is_proven_on_numbers(treated, control):
    given, withheld, sd, tasks = as_means(treated[:, None], control[:, None])
    return proven(pieces.from_means((given, sd, tasks), (withheld, sd, tasks)))


@pytest.mark.parametrize("rare", [0.5, 0.1, 0.03])
def test_numbers_with_no_average_effect_are_seldom_proven(rare):
    chance = np.random.default_rng(2)
    control = chance.normal(60, 10, (LESSONS, TASKS))
    gains = np.where(chance.random(control.shape) < rare, -40, 40 * rare / (1 - rare))
    assert np.mean(list(map(is_proven_on_numbers, control + gains, control))) <= 0.05


def test_pairing_numbers_proves_what_two_means_cannot():
    chance = np.random.default_rng(3)
    control = chance.normal(60, 15, 80)
    treated = control + chance.normal(5, 3, 80)
    assert is_proven_on_numbers(treated, control)
    assert not proven(pieces.from_means(*((a.mean(), a.std(), 80) for a in (treated, control))))
