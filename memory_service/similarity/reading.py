"""A lesson as the guards see it: a row of words, each with its kind and its polarity."""

import re
from enum import Enum, auto
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from memory_service.similarity import grammar
from memory_service.similarity.wording import canonical

_PHRASES = {
    r"\b(?:can't|cannot)\b": "can not",
    r"\bwon't\b": "will not",
    r"(?<=\w)n't\b": " not",
    r"(?<=\w)'(?:s|re|ve)\b": "",
    r"(?<=\w)'ll\b": " will",
    r"\b(?:need not|not (?:need|have) to|not need|no need (?:to|for))\b": "needless not",
    r"\b(?:has|have) to\b": "must",
    r"\bneeds? to be\b": "should be",
    r"\b(?:not|never) forget to\b": "ensure",
    r"\b(?:instead of|rather than)\b": ", not",
    r"\bprior (?:to|from)\b": "prior",
    r"\brefrain (?:to|from)\b": "refrain",
    r"\bin order to\b": "to",
    r"\band use\b": ", use",
    r"\b(?:make sure|be sure|remember(?= to\b))(?: to)?\b": "ensure",
    r"\bstop(?= \w+ing\b)": "not",
    r"\bnot always\b": "sometimes not",
    r" [-–] |—": " , ",
    # "The gate should be repaired" is "should repair the gate".
    r"(^|[,;:.] )((?:[^\s,;:]+ ){1,4}?)(should|must) (not |never )?be (\w+ed)\b": r"\1\3 \4\5 \2",
}
"""Contractions and set phrases, and the plain words that stand for each. They apply in order."""
_ANY_PHRASE = re.compile("|".join(_PHRASES))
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
    is_term: bool
    """Whether it names something, as content words and literals do."""


class Reading:
    """Its terms are the keys of the words that name something."""

    def __init__(self, words: list[Word], *, is_question: bool) -> None:
        terms = [word for word in words if word.is_term]
        self.words, self.is_question = words, is_question
        self.terms_in_order = [word.key for word in terms]
        self.terms = set(self.terms_in_order)
        self.ruled_out = {word.key for word in terms if word.negated}
        self.spellings = {word.text for word in terms}
        self.scopes = {word.key for word in words if word.kind is Kind.SCOPE}
        # Those that are ruled out come last, so that "not A, B" reads as "B, not A".
        literals = [word for word in terms if word.kind is Kind.LITERAL]
        self.literals = [word.key for word in sorted(literals, key=lambda word: word.negated)]

    @property
    def forbidden(self) -> set[str]:
        """The first term under each negation."""
        runs = (run for negated, run in groupby(self.words, lambda word: word.negated) if negated)
        return {key for run in runs for key in [word.key for word in run if word.is_term][:1]}


@lru_cache(maxsize=2048)
def read(text: str) -> Reading:
    return Reading(_mark(_split(text)), is_question=text.rstrip().endswith("?"))


def _split(text: str) -> list[str]:
    text = canonical(text)
    if _ANY_PHRASE.search(text):
        for phrase, plain in _PHRASES.items():
            text = re.sub(phrase, plain, text)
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
            kept = [word.text for word in words[clause:] if word.kind is not Kind.NEGATION]
            negated = False
            words[clause:] = [_word(text, negated) for text in (*kept, "only", _EXCEPTIONS[token])]
        else:
            negated ^= token in grammar.NEGATIONS and token != "nor"
            words.append(_word(token, negated))
    return words


@lru_cache(maxsize=16384)
def _word(token: str, negated: bool) -> Word:
    key, kind = _classify(token)
    return Word(key, kind, negated, token, is_term=kind in (Kind.CONTENT, Kind.LITERAL))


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
    joined = token if token in grammar.HYPHEN_MATTERS else token.replace("-", "")
    return _stem(joined), Kind.CONTENT


@lru_cache(maxsize=16384)
def snowball(word: str) -> str:
    import snowballstemmer

    return str(snowballstemmer.stemmer("english").stemWord(word))  # a stemmer is not thread-safe


def _stem(word: str) -> str:
    stem = snowball(word)
    # The stemmer also strips endings that make a new word: "importer" is not "import".
    inflected = word.removeprefix(stem[:-1]).removesuffix("s")
    return stem if len(inflected) <= 2 or inflected.endswith(("ed", "ing")) else f"{word}+"
