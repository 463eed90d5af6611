"""Matching by spelling, for what an encoder blurs: identifiers, and scripts without spaces."""

import re
import unicodedata
from array import array
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from memory_service.similarity.ranking import Rows
from memory_service.similarity.wording import EMPHASIS

_NOT_A_PLAIN_WORD = re.compile(r"(?<!\S)(?![A-Za-z][a-z]*[.,]*(?!\S))\S+")
_TOKEN = re.compile(r"(?<![\w-])(?:--?|[$#@]|[.~]*/|\.)?\w+(?:(?:[-./\\]|::)\w+)*(?:\+\+|#)?", re.A)
_PART = re.compile(r"[./\\]|::")
_PROSE = re.compile(r"[A-Za-z][a-z]*(?:-[A-Za-z][a-z]*)*|[a-z](?:\.[a-z])+|\d\d?")
# Numbers, short acronyms and "and/or" turn up in texts that have nothing else in common.
_WEAK = re.compile(r"[-$#]?\d[\d.]*[a-z]{0,3}|[A-Z]{2,5}s?|[A-Za-z]+/[A-Za-z]+|-\w")
# Thai, Lao, Tibetan, Myanmar, Khmer, kana, Han, and Hangul, which joins particles to its words.
_UNSPACED = re.compile(
    "[\u0e00-\u109f\u1780-\u17ff\u3005\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\U00020000-\U0003ffff]+"
)
_MOST_RUNS = 8
# How much a match says: a clear name, a weak one, and one that is the whole query.
_STRONG, _FAINT, _WHOLE = 0.4, 0.1, 0.7


def identifiers(text: str) -> set[str]:
    """Find error codes, flags, paths and names from code, and the parts of those that have some."""
    found: set[str] = set()
    for chunk in _NOT_A_PLAIN_WORD.findall(text):
        for token in _TOKEN.findall(chunk):
            found.update((token, token.rpartition("/")[2], *_PART.split(token)))
    shouted = text.isupper() and text.count(" ") > 1
    return {
        token
        for token in found
        if len(token) > 1
        and not _PROSE.fullmatch(token)
        and not (token.isalpha() and (shouted or token.lower() in EMPHASIS))
    }


def _key(token: str) -> str:
    """Ignore case, except in a short flag: `-r` is not `-R`."""
    return token if len(token) == 2 and token[0] == "-" else token.lower()


def _unspaced(text: str) -> list[str]:
    return [] if text.isascii() else _UNSPACED.findall(unicodedata.normalize("NFKC", text))


class Spellings:
    """Finds rows by their spelling. Rows are added in order; the index holds the lock."""

    def __init__(self) -> None:
        self._rows_with: defaultdict[str, array[int]] = defaultdict(partial(array, "i"))
        self._characters = array("I")  # every unspaced run, each followed by a space
        self._starts = array("i")

    def add(self, text: str) -> None:
        for key in {_key(token) for token in identifiers(text)}:
            self._rows_with[key].append(len(self._starts))
        self._starts.append(len(self._characters))
        for run in _unspaced(text):
            self._characters.extend(map(ord, run + " "))

    def matches(self, query: str) -> Iterator[tuple[Rows, float]]:
        """Yield the rows that hold each part of the query, and how much that part says (0 to 1).

        A part says more when it is unmistakably a name, or is most of the query.
        """
        query = query.strip()
        # Alone, even "econnreset" is taken for a name.
        for token in sorted(identifiers(query) or {query}):
            if rows := self._rows_with.get(_key(token)):
                least = _FAINT if _WEAK.fullmatch(token) else _STRONG
                yield np.array(rows), max(least, _WHOLE * len(token) / len(query))
        runs = dict.fromkeys(_unspaced(query))
        for run in list(runs)[:_MOST_RUNS]:
            if len(rows_found := self._containing(run)):
                least = _STRONG if len(run) > 3 else _FAINT
                yield rows_found, max(least, _WHOLE * min(len(run) / len(query), 1))

    def _containing(self, run: str) -> Rows:
        characters = np.frombuffer(self._characters, dtype=np.uintc)
        places = np.flatnonzero(characters == ord(run[0]))
        for offset, character in enumerate(run[1:], 1):
            if not len(places):
                break
            places = places[characters[places + offset] == ord(character)]
        starts = np.frombuffer(self._starts, dtype=np.intc)
        rows = np.searchsorted(starts, places.astype(np.intc), side="right") - 1
        return np.unique(rows).astype(np.intc)
