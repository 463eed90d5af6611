"""Which of a task's nearest lessons are worth trying on it."""

import math
from collections.abc import Sequence

from memory_service.similarity.ranking import Hit

ON_SUBJECT = 0.25
ON_SUBJECT_ALONE = 0.14
RELEVANT = 0.15
SHARE_OF_BEST = 0.4


def least_relevant(hits: Sequence[Hit]) -> float:
    """Return the score that a lesson needs: infinite if none is on the task's subject."""
    best = max((hit.score for hit in hits), default=0.0)
    bar = min(ON_SUBJECT, ON_SUBJECT_ALONE + 0.03 * math.log(len(hits) or 1))
    return math.inf if best < bar else max(min(RELEVANT, bar), SHARE_OF_BEST * best)


def relevant(hits: Sequence[Hit]) -> list[Hit]:
    least = least_relevant(hits)
    return [hit for hit in hits if hit.score >= least]
