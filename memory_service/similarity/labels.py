"""Names for groups of texts, made with no language model: the words that set each group apart."""

import math
import re
from collections import Counter
from collections.abc import Sequence

_WORD = re.compile(r"[^\W\d_]{3,24}")
_WORDS_IN_LABEL = 3
_RARE = 0.05
_READ = 4_000
STOP_WORDS = frozenset(
    """about after all also and any are aren because been before being but can cannot could couldn
    did didn does doesn don each for from get got had has hasn have haven her here him his how into
    isn its just like may more much need not now off one only our out please she should some still
    than thank thanks that the their them then there these they this those want was wasn were what
    when where which while who why will with won would yet you your""".split()  # noqa: SIM905
)


def label(texts: Sequence[str], others: Sequence[str]) -> str:
    """A word scores by its share of the group's texts, and by its rarity in a sample of others."""
    usual = _shares(others)
    scores = {
        word: share * math.log(1.01 / (usual.get(word, 0) + _RARE))
        for word, share in _shares(texts).items()
    }
    best: dict[str, str] = {}
    for word in sorted(scores, key=lambda word: -scores[word]):
        best.setdefault(word[:5].rstrip("s"), word)  # "charged" adds nothing to "charge"
    return ", ".join(list(best.values())[:_WORDS_IN_LABEL])


def most_typical(texts: Sequence[str]) -> str:
    """The one whose words are commonest among them all."""
    usual = _shares(texts)

    def typicality(text: str) -> float:
        words = _shares([text])
        return sum(map(usual.__getitem__, words)) / (len(words) + 1)

    return max(texts, key=typicality)


def _shares(texts: Sequence[str]) -> dict[str, float]:
    counts = Counter(
        word
        for text in texts
        for word in dict.fromkeys(_WORD.findall(text[-_READ:].lower()))
        if word not in STOP_WORDS
    )
    return {word: count / len(texts) for word, count in counts.items()}
