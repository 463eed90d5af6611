"""The closed classes of English: words that give a sentence its shape and not its subject."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _classes(text: str) -> dict[str, str]:
    """Map each word to the first of its comma-separated group."""
    groups = [group.split() for group in text.split(",")]
    return {word: group[0] for group in groups for word in group}


ARTICLES = _words("a an the")

FILLERS = ARTICLES | _words(
    "am is are be been being do does did have has had having will shall should ought "
    "it its they them their this that these those there which who you your yours "
    "always ever please also just and then but "
    "use uses used using need needs ensure"
)
"""Words that an instruction can gain or lose and still ask for the same thing."""

OWNERS = _words("your their its")

NEGATIONS = _words(
    "not no never none nothing nobody neither nor without avoid avoids avoiding refrain forget"
)

PREPOSITIONS = _classes("in on at inside of, to into onto, for, with via, by, from")
CONJUNCTIONS = _classes("when if whenever, because since as, so, while during")

SCOPES = _classes(
    "only, all every each, some, any, both, either or, except, unless, until till, "
    "usually often generally typically, sometimes occasionally, rarely seldom, "
    "can could, may might, must, was were, before prior, after, first, last, "
    "above over, below under, up, down, off, out, outside, within, between, against, "
    "more, less fewer, most, least, again, even, too, here, my our, his, her"
)
"""Words that say where, when or how far advice holds. Two texts must agree on all of them."""

OPPOSITE_SCOPES = [
    _words(pair)
    for pair in (
        "before after",
        "first last",
        "above below",
        "up down",
        "more less",
        "most least",
    )
]
OPPOSITE_PREFIXES = [
    *(("", prefix) for prefix in ("un", "non", "dis", "de", "in", "im", "anti")),
    ("en", "dis"),
    ("en", "de"),
    ("in", "ex"),
    ("in", "de"),
    ("in", "out"),
    ("im", "ex"),
    ("a", "de"),
    ("up", "down"),
    ("over", "under"),
    ("pre", "post"),
    ("min", "max"),
]

_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(value) for value, word in enumerate(_COUNTING.split())}

SURELY_ENGLISH = _words(
    "the and with without when if before after from you your it its this that not never always "
    "should need use instead are be only into because"
)
"""Common words of English that other languages in Latin letters lack."""
