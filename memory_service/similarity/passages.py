"""Cutting a long text into a few pieces that an encoder can read."""

import re
from collections import Counter

WIDTH = 300
"""Characters in a piece: in English, well within the 128 tokens that small encoders read."""
MOST = 8

SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_PIECE = re.compile(rf"\S.{{0,{WIDTH - 1}}}(?!\S)|\S{{{WIDTH}}}", re.DOTALL)
_WORD = re.compile(r"[^\W\d_]{3,}")


def pieces(text: str) -> list[str]:
    """Cut a text at spaces, losing nothing."""
    return [text] if len(text) <= WIDTH else _PIECE.findall(text) or [""]


def passages(text: str) -> list[str]:
    """Return at most `MOST` pieces of a task, so that its cost is bounded however long it is.

    A request usually opens or closes a task, so the first and last sentences stand alone. Of what
    lies between, the pieces least like the rest are kept: the error in a log, not the routine.
    """
    if len(text) <= WIDTH:
        return [text]
    parts = (piece for line in SENTENCE_END.split(text) for piece in pieces(line.strip()))
    sentences = list(dict.fromkeys(filter(None, parts)))
    if len(sentences) <= MOST:
        return sentences or [""]
    first, *middle, last = sentences
    between = pieces(" ".join(middle))
    if len(between) > MOST - 2:
        between = _most_unusual(middle, MOST - 2)
    return [first, *between, last]


def _most_unusual(sentences: list[str], count: int) -> list[str]:
    words = {sentence: set(_WORD.findall(sentence.lower())) for sentence in sentences}
    uses = Counter(word for found in words.values() for word in found)
    novelty = {text: sum(1 / uses[word] for word in found) for text, found in words.items()}
    return sorted(sentences, key=novelty.__getitem__, reverse=True)[:count]
