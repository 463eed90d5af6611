"""A lesson as the guards see it: a row of words, each with its kind and its polarity."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from memory_service.similarity import grammar
from memory_service.similarity.wording import canonical

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b(?:can't|cannot)\b", "can not"),
        (r"\bwon't\b", "will not"),
        (r"(?<=\w)n't\b", " not"),
        (r"(?<=\w)'(?:s|re|ll|ve)\b", ""),
        (r"\b(?:instead of|rather than)\b", ", not"),
        (r"\b(prior|refrain) (?:to|from)\b", r"\1"),
        (r"\bin order to\b", "to"),
        (r"\band use\b", ", use"),
        (r"\b(?:make sure|be sure|remember(?= to\b))(?: to)?\b", "ensure"),
        (r"\bstop(?= \w+ing\b)", "not"),
        (r"\bnot always\b", "sometimes not"),
        (r" [-–] |—", " , "),
    )
]
_PLAIN = re.compile(r"[^\W\d_]+(?:-[^\W\d_]+)*")
PAUSE = ","
_BEGINS_CLAUSE = {PAUSE, "but", "then", "before", "after", *grammar.CONJUNCTIONS}
_EXCEPTIONS = {"without": "with", "unless": "when", "until": "after"}


class Kind(Enum):
    CONTENT = auto()
    LITERAL = auto()  # a number, an identifier or a symbol
    SCOPE = auto()
    LINK = auto()  # a preposition or a conjunction
    NEGATION = auto()
    FILLER = auto()
    PAUSE = auto()


class Word(NamedTuple):
    key: str
    """What is compared: a stem, the first word of a class, or a literal as written."""
    kind: Kind
    negated: bool
    text: str

    @property
    def names_something(self) -> bool:
        return self.kind is Kind.CONTENT or self.kind is Kind.LITERAL


@dataclass(frozen=True, slots=True)
class Reading:
    words: tuple[Word, ...]
    terms: tuple[str, ...]
    """The content words and literals, in order."""
    literals: tuple[str, ...]
    """In order, but those that are ruled out come last: "not A, B" reads as "B, not A"."""
    scopes: frozenset[str]
    links: frozenset[str]
    spellings: frozenset[str]
    """The terms as they were written."""
    polarities: dict[str, set[bool]]
    """For each term: True if it is ruled out somewhere, False if it is asked for."""
    denied: frozenset[str]
    """The first term under each negation."""


@lru_cache(maxsize=2048)
def read(text: str) -> Reading:
    words = tuple(_mark(_split(text)))
    by_polarity = sorted(words, key=lambda word: word.negated)
    named = [word for word in words if word.names_something]
    polarities: dict[str, set[bool]] = {}
    for word in named:
        polarities.setdefault(word.key, set()).add(word.negated)
    runs = groupby(words, key=lambda word: word.negated)
    denied = ([word.key for word in run if word.names_something] for on, run in runs if on)
    return Reading(
        words,
        terms=tuple(word.key for word in named),
        literals=tuple(word.key for word in by_polarity if word.kind is Kind.LITERAL),
        scopes=frozenset(word.key for word in words if word.kind is Kind.SCOPE),
        links=frozenset(word.key for word in words if word.kind is Kind.LINK),
        spellings=frozenset(word.text for word in named),
        polarities=polarities,
        denied=frozenset(terms[0] for terms in denied if terms),
    )


def _split(text: str) -> list[str]:
    text = canonical(text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    tokens = []
    for token in text.split():
        bare = token.rstrip(",;:.")
        if bare and bare != token:
            tokens += [bare, PAUSE]
        else:
            tokens.append(token)
    return tokens


def _mark(tokens: list[str]) -> list[Word]:
    """A negation covers the rest of its clause, and a second one cancels it."""
    words: list[Word] = []
    negated, clause = False, 0
    for token in tokens:
        if token in _BEGINS_CLAUSE:
            negated, clause = False, len(words)
        if negated and token in _EXCEPTIONS:
            # "Never merge without a review" is "merge only with a review".
            kept = [word for word in words[clause:] if word.kind is not Kind.NEGATION]
            words[clause:] = [word._replace(negated=False) for word in kept]
            words += [Word(*_classify(said), False, said) for said in ("only", _EXCEPTIONS[token])]
            negated = False
            continue
        key, kind = _classify(token)
        negated ^= kind is Kind.NEGATION and token != "nor"
        words.append(Word(key, kind, negated, token))
    return words


@lru_cache(maxsize=16384)
def _classify(token: str) -> tuple[str, Kind]:
    if token == PAUSE:
        return token, Kind.PAUSE
    if token in grammar.NEGATIONS:
        return "not", Kind.NEGATION
    if token in grammar.FILLERS:
        return token, Kind.FILLER
    for classes, kind in (
        (grammar.SCOPES, Kind.SCOPE),
        (grammar.PREPOSITIONS, Kind.LINK),
        (grammar.CONJUNCTIONS, Kind.LINK),
        (grammar.NUMBERS, Kind.LITERAL),
    ):
        if token in classes:
            return classes[token], kind
    if token != token.lower() or not _PLAIN.fullmatch(token):
        return token, Kind.LITERAL
    return _stem(token.replace("-", "")), Kind.CONTENT


@lru_cache(maxsize=16384)
def snowball(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))  # one each: it holds state


def _stem(word: str) -> str:
    stem = snowball(word)
    # The stemmer also strips endings that make a new word: "importer" is not "import".
    inflected = word.removeprefix(stem[:-1]).removesuffix("s")
    return stem if len(inflected) <= 2 or inflected.endswith(("ed", "ing")) else f"{stem}+"
