import numpy as np
import pytest

from memory_service.evidence import pieces
from memory_service.evidence.alternatives import PROOF, e_values
from memory_service.evidence.repeats import as_means, as_pairs

TASKS, EPOCHS, LESSONS = 30, 10, 400

# Each kind of task: how common it is, and its chance of passing with the lesson and without.
NO_AVERAGE_EFFECT = {
    "even": [(0.5, 0.8, 0.2), (0.5, 0.2, 0.8)],
    "all or nothing": [(0.5, 1, 0), (0.5, 0, 1)],
    "rare large losses": [(0.9, 0.55, 0.45), (0.1, 0.05, 0.95)],
    "very rare total losses": [(30 / 31, 1, 29 / 30), (1 / 31, 0, 1)],
    "rare large gains": [(0.8, 0.4, 0.6), (0.2, 0.9, 0.1)],
}


def proven(piece):
    return max(e_values(piece.sums, piece.log_ratios)) >= PROOF


def simulated(kinds, epochs):
    """For each lesson, the passes of its two arms, by task and epoch."""
    chance, (shares, *rates) = np.random.default_rng(1), np.array(kinds).T
    for _ in range(LESSONS):
        kind = chance.choice(len(shares), TASKS, p=shares)
        yield [(chance.random((TASKS, epochs)) < rate[kind, None]).tolist() for rate in rates]


def share_proven(kinds, epochs=EPOCHS):
    found = [as_pairs(*arms) for arms in simulated(kinds, epochs)]
    return np.mean([proven(pieces.from_pairs(*pairs[:2], TASKS)) for pairs in found])


@pytest.mark.parametrize("world", NO_AVERAGE_EFFECT)
def test_lessons_with_no_average_effect_are_seldom_proven_either_way(world):
    kinds = NO_AVERAGE_EFFECT[world]
    assert sum(share * (t - c) for share, t, c in kinds) == pytest.approx(0)
    assert share_proven(kinds) <= 0.05


def test_repeats_still_help_to_prove_a_lesson_that_works():
    kinds = [(0.8, 0.85, 0.35), (0.2, 0.5, 0.5)]
    assert share_proven(kinds) > max(0.8, share_proven(kinds, epochs=1) + 0.2)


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
