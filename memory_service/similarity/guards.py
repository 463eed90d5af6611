"""What the words alone say about two lessons. Pure functions, each symmetric in its arguments."""

from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

from memory_service.similarity import grammar
from memory_service.similarity.reading import PAUSE, Kind, Reading, Word

_MOST_ADDED = 2
_LINK_FAMILIES = (set(grammar.PREPOSITIONS.values()), set(grammar.CONJUNCTIONS.values()))


def objection(a: Reading, b: Reading) -> str | None:
    """Name the first reason not to merge two lessons, or return None if their words allow it."""
    if a.literals != b.literals:
        return "numbers, identifiers or symbols differ"
    if a.scopes != b.scopes:
        return "scope words differ"
    if replaces_a_word(a, b):
        return "a word is replaced"
    if _negations_differ(a, b):
        return "a negation differs"
    if swaps_roles(a, b) or _reorders_a_list(a, b):
        return "roles are swapped"
    if qualifies(a, b) or qualifies(b, a):
        return "one adds a qualifier"
    if not _is_english(a, b):
        return "not English"
    return None


def overlap(a: Reading, b: Reading) -> float:
    """Return the share of the shorter lesson's terms that the other has too."""
    return len(a.terms & b.terms) / max(min(len(a.terms), len(b.terms)), 1)


def replaces_a_word(a: Reading, b: Reading) -> bool:
    """Does each have a term, an owner ("your") or a kind of link that the other lacks?"""
    if not (a.terms and b.terms and (a.terms <= b.terms or b.terms <= a.terms)):
        return True
    if a.terms_in_order == b.terms_in_order and a.links != b.links:
        return True  # "push the branch", "push to the branch"
    mine, yours = (grammar.OWNERS & {word.text for word in one.words} for one in (a, b))
    if mine - yours and yours - mine:
        return True
    return any(kin & (a.links - b.links) and kin & (b.links - a.links) for kin in _LINK_FAMILIES)


def forbids(a: Reading, b: Reading) -> bool:
    """Does a negation in one fall squarely on something that the other asks for?"""
    if not (a.ruled_out or b.ruled_out):
        return False
    return bool(a.forbidden & (b.terms - b.ruled_out) or b.forbidden & (a.terms - a.ruled_out))


def swaps_roles(a: Reading, b: Reading) -> bool:
    """Have two things changed places, as in "from A to B" and "from B to A"?"""
    if _frame(a) == _frame(b):
        return False
    for ours, theirs in zip(_slots(a), _slots(b), strict=True):
        moves = {
            (was, now)
            for term in ours.keys() & theirs.keys()
            for was in ours[term] - theirs[term]
            for now in theirs[term] - ours[term]
        }
        if any((now, was) in moves for was, now in moves):
            return True
    return False


def has_opposites(a: Reading, b: Reading) -> bool:
    """Does one say "before" or "enable" where the other says "after" or "disable"?"""
    ours, theirs = a.scopes - b.scopes, b.scopes - a.scopes
    if ours and any(pair & ours and pair & theirs for pair in grammar.OPPOSITE_SCOPES):
        return True
    ours, theirs = a.spellings - b.spellings, b.spellings - a.spellings
    return not all(map(theirs.isdisjoint, map(_opposites, ours)))


@lru_cache(maxsize=16384)
def _opposites(word: str) -> tuple[str, ...]:
    return tuple(
        other + word.removeprefix(prefix)
        for pair in grammar.OPPOSITE_PREFIXES
        for prefix, other in (pair, pair[::-1])
        if word.startswith(prefix)
    )


def qualifies(longer: Reading, shorter: Reading) -> bool:
    """Do the words that one adds narrow it ("failed *read* requests", "*in production*")?

    A rewording adds a verb at most. Entailment models are too ready to overlook a qualifier.
    """
    added = longer.terms - shorter.terms
    if len(added) > _MOST_ADDED:
        return True
    words, opening = longer.words, shorter.words[0]
    if words[0].key in added and (opening.kind is Kind.CONTENT or opening.text == "use"):
        return True  # the shorter has a verb of its own, so this one takes its place
    for at, word in enumerate(words):
        if word.key not in added or at == 0 or words[at - 1].kind is Kind.PAUSE:
            continue
        takes_object = at + 1 < len(words) and words[at + 1].text in grammar.ARTICLES
        if not takes_object or words[at - 1].text == "and":
            return True
    return False


def _negations_differ(a: Reading, b: Reading) -> bool:
    """Counting them catches one that falls on no term, as in "..., but not always"."""
    negations = sum(word.kind is Kind.NEGATION for word in (*a.words, *b.words))
    return negations % 2 == 1 or a.ruled_out != b.ruled_out


def _frame(reading: Reading) -> list[str]:
    """List the words that carry meaning. "Not A, B" and "B, not A" have one frame."""
    words = sorted(reading.words, key=lambda word: word.negated)
    return [word.key for word in words if word.kind not in (Kind.FILLER, Kind.PAUSE)]


def _slots(reading: Reading) -> Iterator[dict[str, set[str]]]:
    """Describe the places of the terms that are asked for, then of those that are ruled out."""
    words = [word for word in reading.words if word.text not in grammar.ARTICLES]
    for negated in (False, True):
        yield from _places([word for word in words if word.negated == negated])


def _places(words: list[Word]) -> Iterator[dict[str, set[str]]]:
    """Describe each term's place three ways: the word before, the word after, the link over it."""
    keys = [PAUSE, *(word.key for word in words), PAUSE]
    governors, governor = [], ""
    for word in words:
        if word.kind in (Kind.LINK, Kind.SCOPE, Kind.PAUSE):
            governor = "" if word.kind is Kind.PAUSE else word.key
        governors.append(governor)
    for places in (keys[:-2], keys[2:], governors):
        slots: dict[str, set[str]] = {}
        for word, place in zip(words, places, strict=True):
            if word.is_term:
                slots.setdefault(word.key, set()).add(place)
        yield slots


def _reorders_a_list(a: Reading, b: Reading) -> bool:
    """The same words in a new order are new steps, unless a clause has moved to the front."""
    ours, theirs = _frame(a), _frame(b)
    if ours == theirs or Counter(ours) != Counter(theirs):
        return False
    fronted = any(one.words[0].kind in (Kind.LINK, Kind.SCOPE) for one in (a, b))
    broken = set(pairwise(ours)) - set(pairwise(theirs))
    return not fronted or len(broken) > 2


def _is_english(a: Reading, b: Reading) -> bool:
    texts = [word.text for one in (a, b) for word in one.words]
    if any(letter.isalpha() and not letter.isascii() for text in texts for letter in text):
        return False
    return a.terms == b.terms or not grammar.SURELY_ENGLISH.isdisjoint(texts)
