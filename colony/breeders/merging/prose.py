"""Cutting up what a mind wrote."""

import re
from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import Final

MOST_CLAIMS: Final = 6
_LONGEST_CLAIM: Final = 300
_CLAIM: Final = re.compile(r"^[-*\d. \t]{0,8}claim\**:\**[ \t]*(.*)\n?", re.I | re.M)
_KEY_WORD: Final = re.compile(r"solution|approach|algorithm|discover", re.I)


def split_claims(text: str) -> tuple[str, tuple[str, ...]]:
    """The text without its `Claim:` lines, and the claims."""
    claims = (" ".join(claim.replace("\0", " ").split()) for claim in _CLAIM.findall(text))
    kept = dict.fromkeys(claim for claim in claims if 0 < len(claim) <= _LONGEST_CLAIM)
    return _CLAIM.sub("", text).strip(), tuple(kept)[:MOST_CLAIMS]


def claim_lines(claims: Iterable[str]) -> list[str]:
    return [f"Claim: {claim}" for claim in claims]


def key_sentences(text: str) -> list[str]:
    """The sentences that speak of a solution, an approach, an algorithm or a discovery."""
    return [each.strip() for each in re.split(r"(?<=[.!?]) +|\n", text) if _KEY_WORD.search(each)]


def in_turn(*sources: Iterable[str]) -> list[str]:
    """Interleaves the lists, so that trimming the end costs each about the same."""
    return list(dict.fromkeys(filter(None, chain(*zip_longest(*sources)))))


def within(text: str, words: int) -> str:
    """The first `words` words, with their line breaks."""
    ends = [word.end() for word in re.finditer(r"\S+", text)]
    return (text if len(ends) <= words else text[: ends[words - 1]] if words else "").strip()


def around_code(reply: str, code: str) -> tuple[str, str]:
    """What was written before the program, and after it."""
    before, _, after = reply.partition(code) if code else (reply, "", "")
    return re.sub(r"`{3,}[\w+#-]*\s*\Z", "", before).strip(), after.strip().lstrip("`").strip()
