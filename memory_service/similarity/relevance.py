"""Which of a task's nearest lessons are worth trying on it."""

import math
from collections.abc import Sequence

from memory_service.similarity.ranking import Hit

_BAR_FOR_ONE = 0.15
_RISE = 0.03
_HIGHEST_BAR = 0.3
_RELEVANT = 0.1
_SHARE_OF_BEST = 0.3


def least_relevant(hits: Sequence[Hit]) -> float:
    """Return the score that a lesson needs: infinite if none is on the task's subject.

    The best of many unrelated lessons scores higher by chance than the best of a few, so the bar
    for the best rises with their number. Once it is met, weak matches count too: useful advice
    often shares no word with its task, and a needless candidate costs less than a missed one.
    """
    best = max((hit.score for hit in hits), default=0.0)
    bar = min(_BAR_FOR_ONE + _RISE * math.log(len(hits) or 1), _HIGHEST_BAR)
    return math.inf if best < bar else max(_RELEVANT, _SHARE_OF_BEST * best)


def relevant(hits: Sequence[Hit]) -> list[Hit]:
    least = least_relevant(hits)
    return [hit for hit in hits if hit.score >= least]
