"""When a new lesson joins an old one, and how it relates to those it does not."""

import re

from lessonledger.wire.lessons import Relation
from memory_service.similarity import guards
from memory_service.similarity.reading import Reading, read

RELATED_COSINE = 0.5
MERGE_COSINE = 0.6
LIKELY_SAME_COSINE = 0.7
MOST_RELATED = 5

_OCCASION = re.compile(r"(?:on|in|for|with|when|whenever|if|before|after|while) [^,]+, ", re.I)
_LONGEST_MERGED = 600  # characters: in longer texts, the guards could miss a change
_SAME_SUBJECT = 0.6  # the share of their terms that two lessons need to contradict each other


def should_merge(a: str, b: str, cosine: float) -> bool:
    """Decide whether two texts are one lesson."""
    return (
        cosine >= MERGE_COSINE
        and max(len(a), len(b)) <= _LONGEST_MERGED
        and guards.objection(read(a), read(b)) is None
    )


def relation(a: str, b: str, cosine: float) -> Relation | None:
    """Label two lessons that stay apart, or return None if they are not related."""
    if cosine < RELATED_COSINE:
        return None
    ours, theirs = read(a), read(b)
    if _conflict(ours, theirs):
        return "contradicts" if guards.overlap(ours, theirs) >= _SAME_SUBJECT else "similar"
    if cosine >= LIKELY_SAME_COSINE and set(ours.literals) == set(theirs.literals):
        return "similar" if _share_only_an_occasion(a, b) else "likely_same"
    return "similar"


def _share_only_an_occasion(a: str, b: str) -> bool:
    """As "On refunds, quote the date" and "On refunds, offer a call" do, however close they lie."""
    ours, theirs = _OCCASION.match(a), _OCCASION.match(b)
    if ours is None or theirs is None:
        return False
    return read(a[ours.end() :]).terms.isdisjoint(read(b[theirs.end() :]).terms)


def _conflict(a: Reading, b: Reading) -> bool:
    if guards.forbids(a, b) != guards.has_opposites(a, b):  # "never enable" is "disable"
        return True
    return a.terms == b.terms and guards.swaps_roles(a, b)
