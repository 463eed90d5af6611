import numpy as np
import pytest
from scipy.linalg import block_diag
from scipy.stats import multivariate_normal

from benchmarks.choosing.false_proofs import ever_proven
from memory_service.evidence import gaussian_process, pieces, posterior
from memory_service.evidence.gaussian_process import Kernel
from memory_service.evidence.pool import Pool
from memory_service.evidence.posterior import Query
from memory_service.evidence.segments import NEARNESS, NEARNESS_SHARES, TOPIC, placement


def played(effects, tasks=600, scale=None, seed=0):
    """Each topic's effect, in points. With a `scale`, the outcomes are taken for numbers."""
    pool, rng = Pool(), np.random.default_rng(seed)
    for number in range(tasks):
        topic, given = int(rng.integers(len(effects))), bool(rng.random() < 0.5)
        residual = (rng.random() < 0.5 + effects[topic] * (given - 0.5)) - 0.5
        piece = pieces.from_episode(given, 0.5, residual * (scale or 1), numeric=bool(scale))
        place = placement([("noise", str(rng.integers(4)))], topic + 1)
        pool.add_episode(piece, "a", (number, number), place)
    return pool


def helps(pool, *segments, numeric=False):
    return posterior.believe([Query(pool, segments)], numeric=numeric).helps[0]


def test_the_segments_of_a_useless_lesson_are_seldom_proven():
    runs = [ever_proven(np.random.default_rng(n), 300, 4, (2, 3)) for n in range(60)]
    assert np.mean(runs, axis=0)[1] <= 0.05


def test_topics_and_nearness_each_spend_a_third_of_the_error():
    pool = played([0] * 200, tasks=1500)
    topics = sum(1 / pool.bar((TOPIC, label)) for label in pool.labels(TOPIC))
    assert 0.9 * 0.05 / 3 < topics <= 0.05 / 3
    bands = sum(1 / pool.bar((NEARNESS, label)) for label in NEARNESS_SHARES)
    assert bands == pytest.approx(0.05 / 3)


def test_the_screen_for_proofs_loses_none():
    for seed in range(3):
        pool = played([0.45, -0.45, 0.3, 0], tasks=800, seed=seed)
        proven = [s for s, e in pool.segments.items() if max(e.own.e_values()) >= pool.bar(s)]
        assert proven
        assert set(proven) <= set(pool.may_be_proven(pool.all_segments()))


@pytest.mark.parametrize("scale", [None, 1e-6, 1e6])
def test_belief_follows_the_topic_on_any_scale_and_noise_has_no_say(scale):
    pool = played([0.4, -0.4, 0], scale=scale)
    for noise in "0123":
        good, bad = (
            helps(pool, (TOPIC, topic), ("noise", noise), numeric=bool(scale)) for topic in "12"
        )
        assert good > 0.95 > 0.05 > bad


def test_a_lesson_is_believed_more_among_relatives_that_help():
    def among(effect):
        pools = [Pool(), *(played([effect], tasks=150, seed=seed) for seed in range(6))]
        return posterior.believe([Query(pool) for pool in pools], numeric=False).helps[0]

    assert among(0.4) > helps(Pool()) + 0.1 > among(-0.4) + 0.2


def kernel(correlations, here):
    return Kernel({str(n + 1): n for n in range(len(correlations))}, np.array(correlations), here)


def test_a_topic_with_no_evidence_learns_from_the_topics_that_resemble_it():
    pool = played([0.4, -0.4])
    alike = np.eye(5)
    alike[0, 2] = alike[2, 0] = alike[1, 3] = alike[3, 1] = 0.8
    like_good, like_bad, unlike = (
        posterior.believe(
            [Query(pool, [(TOPIC, str(n + 1))])], numeric=False, kernel=kernel(alike, n)
        ).helps[0]
        for n in (2, 3, 4)
    )
    assert like_good > 0.65
    assert like_bad < 0.25
    assert 0.3 < unlike < 0.55


@pytest.mark.parametrize("seed", range(5))
def test_the_gaussian_process_agrees_with_the_textbook_formulas(seed):
    """Topics 7 and 8 are out of use, and the last row is of tasks that had no topic."""
    rng = np.random.default_rng(seed)
    alike, variances = np.corrcoef(rng.normal(size=(6, 9))), rng.uniform(0.1, 30, 9)
    scores = rng.normal(0, 2, 9) * variances**0.5
    labels = [str(n + 1) for n in range(8)]
    fit = gaussian_process.fit(kernel(alike, 2), [(labels, np.column_stack([scores, variances]))])

    prior = 0.65**2 * block_diag(0.9 * alike + 0.1 * np.eye(6), np.eye(3))
    estimates, noise = scores / variances, np.diag(1 / variances)
    with_effect, without = (multivariate_normal(cov=cov) for cov in (prior + noise, noise))
    gain = prior[2] @ np.linalg.inv(prior + noise)
    assert fit.log_evidence[0] == pytest.approx(
        with_effect.logpdf(estimates) - without.logpdf(estimates), abs=1e-5
    )
    assert fit.mean[0] == pytest.approx(gain @ estimates, abs=1e-6)
    assert fit.sd[0] ** 2 == pytest.approx(prior[2, 2] - gain @ prior[2], abs=1e-6)


def test_the_topics_in_use_keep_their_beliefs_among_hundreds_that_are_not():
    pool = played([0.4, -0.4])
    for number in range(600):
        piece = pieces.from_episode(number % 2 == 0, 0.5, 0.5, numeric=False)
        pool.add_episode(piece, "a", (number, number), placement([], 3 + number // 2))
    good, bad = (
        posterior.believe(
            [Query(pool, [(TOPIC, str(n + 1))])], numeric=False, kernel=kernel(np.eye(2), n)
        ).helps[0]
        for n in (0, 1)
    )
    assert good > 0.95 > 0.05 > bad
