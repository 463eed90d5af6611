"""The sentences that nearly every task of a project repeats, and that would hide what differs."""

import zlib

from msgspec import Struct

from memory_service.similarity.passages import SENTENCE_END

_SHARE = 0.8
_MEMORY = 50
_MOST_SENTENCES = 1_000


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


def _sentences(text: str) -> dict[int, str]:
    found = filter(None, map(str.strip, SENTENCE_END.split(text)))
    return {zlib.crc32(sentence.encode(errors="replace")): sentence for sentence in found}
