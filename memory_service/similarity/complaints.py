"""What a complaint is about: its gist, its vector, and how much it resembles a lesson."""

import re

import numpy as np

from memory_service.similarity.encoder import Encoder
from memory_service.similarity.labels import STOP_WORDS
from memory_service.similarity.passages import SENTENCE_END
from memory_service.similarity.runtimes import Vectors
from memory_service.similarity.topics import directions

_MOST_PARTS = 6
_CLAUSE_END = re.compile(r"(?<=[.!?;:,])\s+")
_WORD = re.compile(r"[\w.'’/-]*\w")
_ABOUT_ANY_FAILURE = STOP_WORDS.union(
    """a again agent although an answer as assistant at attempt bad be by case customer didn't do
    doesn't expect expected fail failed fails failure forgot forgets good i in incorrect instead is
    isn't it mistake model must never no of on or output poor question reply request response so
    task to too user wasn't we wrong wrongly""".split()  # noqa: SIM905
)


def gist(complaint: str) -> str:
    """To an encoder, "The agent did not" can say as much as what it did not do."""
    return " ".join(_telling_words(complaint)) or complaint


def _telling_words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text) if word.lower() not in _ABOUT_ANY_FAILURE]


def encode(encoder: Encoder, complaint: str, subject: Vectors | None) -> Vectors:
    """Graders often restate the task, so a sentence counts for less the nearer it is to `subject`.

    Otherwise the complaints on one subject would look alike, whatever each says went wrong.
    """
    sentences = list(filter(None, map(_telling_words, SENTENCE_END.split(complaint))))
    if subject is None or not 1 < len(sentences) <= _MOST_PARTS:
        return directions(encoder.encode_query(gist(complaint)).sum(axis=0))
    vectors = encoder.encode([" ".join(words) for words in sentences])
    novelty = 1 - np.vecdot(vectors, subject).clip(0)
    weights = novelty**2 * np.sqrt([len(words) for words in sentences], dtype=np.float32)
    return directions(weights @ vectors)


def encode_clauses(encoder: Encoder, lesson: str) -> Vectors:
    """The whole lesson and each clause, since one of them may say when, and another what to do."""
    clauses = _CLAUSE_END.split(lesson)[:_MOST_PARTS]
    return encoder.encode(list(dict.fromkeys(map(gist, [lesson, *clauses]))))


def beyond(subject: Vectors | None, vectors: Vectors) -> Vectors:
    """Without the task's subject, which a complaint and a lesson may share by the way."""
    if subject is None:
        return directions(vectors)
    return directions(vectors - np.vecdot(vectors, subject)[..., None] * subject)
