"""Which of a task's nearest lessons are worth trying on it."""

from collections.abc import Sequence

from memory_service.similarity.index import Hit

ON_SUBJECT = 0.25
RELEVANT = 0.15
SHARE_OF_BEST = 0.4


def relevant(hits: Sequence[Hit]) -> list[Hit]:
    """Keep the hits that suit the task, or none if the project knows nothing of its subject.

    Useful advice often shares no word with its task, and scores no higher than chance does for
    the best of many unrelated lessons. So weak matches count only beside a clear one.
    """
    best = max((hit.score for hit in hits), default=0.0)
    if best < ON_SUBJECT:
        return []
    return [hit for hit in hits if hit.score >= max(RELEVANT, SHARE_OF_BEST * best)]
