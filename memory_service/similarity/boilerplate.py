"""What says nothing of a task's kind: sentences that nearly all tasks repeat, numbers and ids."""

import re
import zlib

from msgspec import Struct

from memory_service.similarity.passages import SENTENCE_END

_SHARE = 0.8
_MEMORY = 50
_MOST_SENTENCES = 1_000
_TOKEN = re.compile(r"\w+")
_DIGITS_IN_AN_ID = 3


class Boilerplate(Struct, array_like=True):
    tasks: int = 0
    shares: dict[int, float] = {}
    """The share of recent tasks that held each sentence, by its checksum."""

    def strip(self, task: str) -> str:
        """What is particular to a task. All of it, if nothing is."""
        sentences = _sentences(task) if self.shares else {}
        kept = [text for key, text in sentences.items() if self.shares.get(key, 0) < _SHARE]
        return "\n".join(kept) if 0 < len(kept) < len(sentences) else task

    def observe(self, task: str) -> None:
        self.tasks += 1
        rate = 1 / min(self.tasks, _MEMORY)
        shares = {key: share * (1 - rate) for key, share in self.shares.items()}
        if len(sentences := _sentences(task)) > 1:
            for key in sentences:
                shares[key] = shares.get(key, 0) + rate
        # One that was seen once is forgotten within a few tasks, unless it comes again.
        common = sorted((key for key in shares if shares[key] > 0.9 * rate), key=shares.__getitem__)
        self.shares = {key: shares[key] for key in common[-_MOST_SENTENCES:]}


def without_numbers(task: str) -> str:
    """Or tasks that differ only in an order's number would be sorted by it. "S3" is a word."""

    def plain(token: re.Match[str]) -> str:
        digits = sum(map(str.isdecimal, token[0]))
        return "1" if digits >= min(len(token[0]), _DIGITS_IN_AN_ID) else token[0]

    return _TOKEN.sub(plain, task) if re.search(r"\d", task) else task


def _sentences(text: str) -> dict[int, str]:
    found = filter(None, map(str.strip, SENTENCE_END.split(text)))
    return {zlib.crc32(sentence.encode(errors="replace")): sentence for sentence in found}
