"""What a complaint is about: its gist, and the lesson that it concerns."""

import re

import numpy as np

from memory_service.similarity.labels import STOP_WORDS
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.topics import directions

_CONCERNS = 0.32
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


def concerned(complaint: Vectors, lessons: Vectors, topic: Vectors | None) -> int | None:
    """The row of the lesson that a complaint is about, if there is one.

    Both may name the task's subject, which says nothing, so that is taken out first.
    """
    if topic is not None:
        subject = directions(topic)
        complaint, lessons = (
            directions(each - np.vecdot(each, subject)[..., None] * subject)
            for each in (complaint, lessons)
        )
    cosines = np.vecdot(lessons, complaint)
    return int(cosines.argmax()) if cosines.max() >= _CONCERNS else None
