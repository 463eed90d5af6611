"""Whether a task is on a project's subject, and how near each lesson is to it.

A cosine's scale differs from one subject and one lesson to the next. So a lesson is near a task
when it is much closer to that task than to the project's other tasks, which the topics stand for.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.topics import Topics, directions

RELEVANT = 0.08
"""The lowest score at which a lesson is considered, once the task is on the project's subject."""

_BAR_FOR_FEW, _RISE, _HIGHEST_BAR = 0.15, 0.036, 0.28
_LIKE_EARLIER_TASKS = 0.2
_SOFTNESS = 0.15
_USUAL_SPREAD, _TASKS_TO_KNOW_SPREAD, _LEAST_SPREAD = 0.2, 5, 0.07
# Log-odds that a lesson is meant for the task: a constant, then per z and per log rank.
_BY_Z_AND_RANK = (-3.55, 3.1, -1.3)
_BY_RANK_ALONE = (0.6, -2.0)


def is_on_subject(
    task: Vectors, scores: Vectors, nearest: Vectors, lessons: int, topics: Topics
) -> bool:
    """`scores` and `nearest` are of the best hits, best first, in a search of so many `lessons`.

    Useful advice often shares nothing with its task, so a task that matches no lesson still counts
    if it is like earlier tasks that do, taken together.
    """
    if _clears_bar(scores, lessons):
        return True
    return any(
        np.vecdot(company, task) >= _LIKE_EARLIER_TASKS
        and _clears_bar(-np.sort(-np.vecdot(nearest, company)) - _BAR_FOR_FEW / 3, lessons)
        for company in topics.company(task)
    )


def _clears_bar(scores: Vectors, lessons: int) -> bool:
    """One good match will do, or three fair ones. The best of many scores higher by chance."""
    alone = scores[0] - min(0.035 * math.log(lessons), 0.1)
    bar = min(_BAR_FOR_FEW + _RISE * math.log(max(lessons / 5, 1)), _HIGHEST_BAR)
    return bool(max(alone, scores[:3].mean()) >= bar)


def closeness(task: Vectors, scores: Vectors, lessons: Vectors, topics: Topics) -> Vectors:
    """For each lesson, how many sds closer it is to this task than to the usual one."""
    centre, means, weights = topics.geometry()
    here, aims = directions(task - centre), directions(lessons - centre)
    # A task is one noisy sample of its kind, so it is blended with the topics around it.
    around = np.einsum("t,td->d", weights * np.exp(np.vecdot(means, here) / _SOFTNESS), means)
    cosines = np.vecdot(aims, directions(here + directions(around)))
    # A search also scores a shared identifier, or one passage of a long task.
    extra = scores - np.vecdot(lessons, task)
    cosines += (extra - np.median(extra)).clip(0) if len(extra) > 2 else 0
    squares = np.vecdot(np.vecdot(aims[:, None], means) ** 2, weights)
    known = _TASKS_TO_KNOW_SPREAD
    variances = (squares + known * _USUAL_SPREAD**2) / (weights.sum() + known) + _LEAST_SPREAD**2
    z: Vectors = cosines / np.sqrt(variances)
    return z


def nearness(closenesses: Sequence[float]) -> list[int]:
    """The chance, in hundredths, that each lesson is meant for a task like this. Closest first.

    The first few have a fair chance whatever their z, which says nothing if all tasks are alike.
    """
    z, ranks = np.array(closenesses), np.log1p(np.arange(len(closenesses)))
    (a, b, c), (d, e) = _BY_Z_AND_RANK, _BY_RANK_ALONE
    chances: NDArray[np.float64] = expit(np.maximum(a + b * z + c * ranks, d + e * ranks))
    percents: list[int] = np.rint(100 * chances).astype(int).tolist()
    return percents
