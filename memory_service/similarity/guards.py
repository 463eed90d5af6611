"""What the words alone say about two lessons. Pure functions, each symmetric in its arguments."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Set
from functools import lru_cache
from itertools import pairwise

from memory_service.similarity import grammar
from memory_service.similarity.reading import PAUSE, Kind, Reading, Word

_ATTACHED = grammar.PREPOSITIONS | grammar.SCOPES
_END = Word(PAUSE, Kind.PAUSE, negated=False, text=PAUSE, is_term=False)
_ENDING = re.compile(r"(?:ing|ed|es|(?<!s)s)$")


def objection(a: Reading, b: Reading) -> str | None:
    """Name the first reason not to merge two lessons, or return None if their words allow it."""
    return next((reason for reason, applies in _OBJECTIONS.items() if applies(a, b)), None)


def overlap(a: Reading, b: Reading) -> float:
    """Return the share of the shorter lesson's terms that the other has too."""
    return len(a.terms & b.terms) / max(min(len(a.terms), len(b.terms)), 1)


def _replaces_a_word(a: Reading, b: Reading) -> bool:
    """Does each have a term, a conjunction, a pronoun or a verb that the other lacks?"""
    if not (a.terms and b.terms and _one_holds_the_other(a.terms, b.terms)):
        return True
    ours, theirs = (_among(one, grammar.CONJUNCTIONS) for one in (a, b))
    if ours != theirs and (a.terms == b.terms or not _one_holds_the_other(ours, theirs)):
        return True
    for classes in (grammar.PRONOUNS, grammar.JOINERS, grammar.FILLER_VERBS):
        if not _one_holds_the_other(_among(a, classes), _among(b, classes)):
            return True
    # "Avoid jargon" is "do not use jargon", but "cache it" is not "use the cache".
    only_one_uses = "use" in _among(a, grammar.FILLER_VERBS) ^ _among(b, grammar.FILLER_VERBS)
    return only_one_uses and not (a.ruled_out and b.ruled_out)


def _pronouns_differ(a: Reading, b: Reading) -> bool:
    """Where both refer back, is it "it" against "them", or "their" on another term?"""
    referents = [_among(one, grammar.PRONOUNS) - {"you"} for one in (a, b)]
    owned = [set(_governed(one, grammar.POSSESSIVES)) for one in (a, b)]
    return any(ours and theirs and ours != theirs for ours, theirs in (referents, owned))


def _among(reading: Reading, classes: Mapping[str, str]) -> set[str]:
    return {classes[word.text] for word in reading.words if word.text in classes}


def _one_holds_the_other(ours: Set[object], theirs: Set[object]) -> bool:
    return ours <= theirs or theirs <= ours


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


def _adds_a_word(longer: Reading, shorter: Reading) -> bool:
    """Any added word may narrow a lesson ("*half* the fee") or turn it ("*skip* the tests").

    Only a light verb may come, at the head of a clause or before its object, where the other text
    has no verb that it would replace.
    """
    added = Counter(longer.terms_in_order) - Counter(shorter.terms_in_order)
    if not added:
        return False
    words = longer.words
    at = next(at for at, word in enumerate(words) if word.key in added)
    verb = words[at]
    if added.total() > 1 or verb.text not in grammar.LIGHT_VERBS or verb.key in shorter.terms:
        return True
    if "use" in _among(shorter, grammar.FILLER_VERBS):
        return True
    if at == 0:
        return shorter.words[0].text not in grammar.ARTICLES
    takes_object = at + 1 < len(words) and words[at + 1].text in grammar.ARTICLES
    return not (takes_object and verb.text.rstrip("s") in ("make", "require"))


def _inflections_differ(a: Reading, b: Reading) -> bool:
    """Is a word in another form: "file" and "files", "blocked task" and "blocking task"?"""
    ours, theirs = _inflections(a), _inflections(b)
    return any(ours[term] != theirs[term] for term in ours.keys() & theirs.keys())


def _inflections(reading: Reading) -> dict[str, list[str]]:
    """Each term's endings, leaving out those that only the grammar around a verb calls for."""
    texts = [PAUSE, *(word.text for word in reading.words), PAUSE]
    endings: dict[str, list[str]] = {}
    for at, word in enumerate(reading.words):
        before, after = texts[at], texts[at + 2]
        # In "The form loses its data" the verb's ending is the subject's doing.
        is_verb = at == 2 and texts[1] in grammar.ARTICLES and after in grammar.DETERMINERS
        ending = found[0] if (found := _ENDING.search(word.text)) else ""
        if word.kind is not Kind.CONTENT or (is_verb and ending.endswith("s")):
            continue
        is_gerund = ending == "ing" and (at == 0 or before in grammar.BEFORE_GERUND)
        modal = texts[at - 1] if before in ("not", "never") else before
        is_passive = ending == "ed" and modal in ("should", "must")
        endings.setdefault(word.key, []).append("" if is_gerund or is_passive else ending)
    return {term: sorted(each) for term, each in endings.items()}


def _determiners_differ(a: Reading, b: Reading) -> bool:
    """Is it "a ticket" in one and "the ticket" in the other? An article may be left out."""
    ours, theirs = (_governed(one, grammar.DETERMINERS) for one in (a, b))
    return any(
        ours[term] != theirs[term]
        if term in ours and term in theirs
        else not {"this", "your"}.isdisjoint(ours.get(term) or theirs[term])
        for term in ours.keys() | theirs.keys()
    )


def _attachments_differ(a: Reading, b: Reading) -> bool:
    """Does a preposition or scope word bear on another term: "only admins post", "post only"?"""
    return _governed(a, _ATTACHED) != _governed(b, _ATTACHED)


def _governed(reading: Reading, classes: Mapping[str, str]) -> dict[str, list[str]]:
    """For each term, the classes of the words between it and the term before."""
    found: dict[str, list[str]] = {}
    waiting: list[str] = []
    for word in [*reading.words, _END]:
        if word.text in classes:
            waiting.append(classes[word.text])
        elif waiting and (word.is_term or word.kind is Kind.PAUSE):
            found[word.key] = sorted([*found.get(word.key, []), *waiting])
            waiting = []
    return found


def _inverts_a_phrase(a: Reading, b: Reading) -> bool:
    """Are two neighbouring terms the other way round: "resolved ticket", "ticket is resolved"?"""
    place = {term: at for at, term in enumerate(b.terms_in_order)}
    once = {term for term, count in Counter(b.terms_in_order).items() if count == 1}
    return any(
        first.key in once and second.key in once and place[first.key] > place[second.key]
        for first, second in pairwise(a.words)
    )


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


_OBJECTIONS: dict[str, Callable[[Reading, Reading], bool]] = {
    "numbers, identifiers or symbols differ": lambda a, b: a.literals != b.literals,
    "a word is replaced": _replaces_a_word,
    "a word is added": lambda a, b: _adds_a_word(a, b) or _adds_a_word(b, a),
    "a negation differs": _negations_differ,
    "a scope word or preposition differs": _attachments_differ,
    "number or tense differs": _inflections_differ,
    "a determiner differs": _determiners_differ,
    "a pronoun differs": _pronouns_differ,
    "roles are swapped": lambda a, b: swaps_roles(a, b) or _reorders_a_list(a, b),
    "a phrase is inverted": lambda a, b: _inverts_a_phrase(a, b) or _inverts_a_phrase(b, a),
    "only one is a question": lambda a, b: a.is_question != b.is_question,
    "not English": lambda a, b: not _is_english(a, b),
}
