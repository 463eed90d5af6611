"""Which of a task's nearest lessons are worth trying on it.

One score says little: useful advice often shares no word with its task, and unrelated advice
sometimes does. But lessons on one subject resemble each other, and tend to suit the same tasks.
So each is judged by its own score together with the scores of the lessons like it.
"""

import math
from collections.abc import Sequence

import numpy as np

from memory_service.similarity.index import LessonIndex
from memory_service.similarity.ranking import Hit
from memory_service.similarity.runtimes import Vectors

VOTERS = 200
"""How many of the best hits have a say in the others' scores."""

_ALIKE_FROM = 0.1  # a voter weighs as much as its cosine with the lesson exceeds this
_OWN_VOTE = 0.1
_BAR_FOR_ONE, _RISE = 0.15, 0.011
_RELEVANT = 0.08
_SHARE_OF_BEST = 0.4


def relevant(hits: Sequence[Hit], index: LessonIndex, lessons: int) -> list[Hit]:
    """Keep the hits on the task's subject. They come best first, from a search of `lessons`.

    The best must clear a bar that rises with the number of lessons, since the best of many scores
    higher by chance. Then weak matches count too: a needless candidate costs less than a miss.
    """
    if not hits:
        return []
    own = np.array([hit.score for hit in hits], dtype=np.float32)
    scores = (own + _votes(own, index.vectors([hit.id for hit in hits]))) / 2
    best = float(scores.max())
    if best < _BAR_FOR_ONE + _RISE * math.log(lessons):
        return []
    least = max(_RELEVANT, _SHARE_OF_BEST * best)
    return [hit for hit, score in zip(hits, scores.tolist(), strict=True) if score >= least]


def _votes(scores: Vectors, vectors: Vectors) -> Vectors:
    """Average, for each lesson, the scores of the voters that resemble it."""
    # A matrix product would wake BLAS's threads, which cost ten times the work on a busy machine.
    weights = (np.vecdot(vectors[:, None], vectors[:VOTERS]) - _ALIKE_FROM).clip(0)
    np.fill_diagonal(weights, 0)
    total = np.vecdot(weights, scores[:VOTERS]) + _OWN_VOTE * scores
    mean: Vectors = total / (weights.sum(axis=1) + _OWN_VOTE)
    return mean
