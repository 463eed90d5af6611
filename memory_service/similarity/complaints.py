"""The gist of a complaint: its words, less those that any complaint might have."""

import re

from memory_service.similarity.labels import STOP_WORDS

_WORD = re.compile(r"[\w.'’/-]*\w")
_ABOUT_ANY_FAILURE = STOP_WORDS.union(
    """a again agent although an answer as assistant at attempt bad be by case customer didn't do
    doesn't expect expected fail failed fails failure forgot forgets good i in incorrect instead is
    isn't it mistake model must never no of on or output poor question reply request response so
    task to too user wasn't we wrong wrongly""".split()  # noqa: SIM905
)


def gist(complaint: str) -> str:
    """To an encoder, "The agent did not" can say as much as what it did not do."""
    words = (word for word in _WORD.findall(complaint) if word.lower() not in _ABOUT_ANY_FAILURE)
    return " ".join(words) or complaint
