"""The closed classes of English: words that give a sentence its shape and not its subject."""


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


def _classes(text: str) -> dict[str, str]:
    """Map each word to the first of its comma-separated group."""
    groups = [group.split() for group in text.split(",")]
    return {word: group[0] for group in groups for word in group}


ARTICLES = _words("a an the")

FILLERS = ARTICLES | _words(
    "am is are be been being do does have has having shall should ought "
    "it its they them their this that these those there which who you your yours "
    "always ever please also and then but "
    "use uses used using need needs ensure"
)
"""Words that an instruction can gain or lose and still ask for the same thing."""

DETERMINERS = _classes("the its their, a an, your, this these")
PRONOUNS = _classes("it its, they them their, you your")
POSSESSIVES = _classes("its their")
JOINERS = _classes("but, then")
FILLER_VERBS = _classes("use uses used using, have has having, need needs, ensure")
"""One may be left out, but "use a backup" is not "have a backup"."""

LIGHT_VERBS = _words(
    "put puts set sets make makes press presses require requires keep keeps add adds"
)
"""The only verbs that a rewording may add: "Enter submits it" is "Press Enter to submit it"."""

BEFORE_GERUND = _words("before prior after when whenever while if not avoid refrain without by")
"""After these, "saving" is "you save". Elsewhere it may be a noun or an adjective."""

NEGATIONS = _words(
    "not no never none nothing nobody neither nor without avoid avoids avoiding refrain"
)

PREPOSITIONS = _classes("in inside, on, at, of, to, into, onto, for, with, via, by, from")
CONJUNCTIONS = _classes("when if whenever, because, since, as, so, while during")

SCOPES = _classes(
    "only just, all every each, some, any, both, either or, except, unless, until till, "
    "usually often generally typically, sometimes occasionally, rarely seldom, "
    "can could, may might, must, will, was were did had, needless, before prior, after, "
    "first, last, above over, below under, up, down, off, out, outside, within, between, against, "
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

HYPHEN_MATTERS = _words(
    "re-collect re-count re-cover re-form re-lease re-mark re-pair re-place re-press re-sent "
    "re-serve re-sign re-solve re-sort re-store re-treat"
)

_COUNTING = "zero one two three four five six seven eight nine ten eleven twelve"
NUMBERS = {word: str(value) for value, word in enumerate(_COUNTING.split())}

SURELY_ENGLISH = _words(
    "the and with without when if before after from you your it its this that not never always "
    "should need use instead are be only into because"
)
"""Common words of English that other languages in Latin letters lack."""
