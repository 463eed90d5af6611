"""Agents paste secrets into what they write. Well-known key formats never reach the disk."""

import hashlib
import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any, TypeVar

from lessonledger.wire.common import Scalar

T = TypeVar("T")

MASK = "[secret]"

# Ordinary prose has none of these, and so never pays for importing and running the detectors.
_SUSPECT = re.compile(r"[\w+/=.-]{20,}|://[^\s/@]{1,300}@", re.ASCII)
_REST_OF_TOKEN = re.compile(r"(?:\.?[\w+/=-])*", re.ASCII)
_PRIVATE_KEY = re.compile(
    r"-*BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-+\s*(?=[\w+/:-]{9})"
    r".*?(?:END [A-Z0-9 ]{0,20}PRIVATE KEY[A-Z ]{0,6}-+|\Z)",
    re.DOTALL,
)
# The library knows no model provider's keys, which are the ones that agents hold.
_MORE_FORMATS = (
    r"\bsk-(?=[\w-]*\d)(?=[\w-]*[A-Za-z0-9]{16})[\w-]{20,}",
    r"\b(?:hf_|gsk_|xai-|pplx-|r8_)[A-Za-z0-9]{30,}",
    r"\bAIza[\w-]{35}",
    r"\b(?:github_pat_|glpat-|pypi-AgE|llt_)[\w-]{20,}",
)
_SHORTEST = len("://u:p@")
_HEXADECIMAL = re.compile(r"[0-9a-fA-F-]+")
_CONTEXT = 60
_LONGEST_KEY = 1_000


def masked(value: T) -> T:
    """A text, or all the texts in a JSON value, with each key replaced by `MASK`."""
    result: Any = value
    if isinstance(value, str):
        result = _masked_text(value) if len(value) >= _SHORTEST else value
    elif isinstance(value, dict):
        result = {masked(key): masked(item) for key, item in value.items()}
    elif isinstance(value, list):
        result = [masked(item) for item in value]
    return result  # type: ignore[no-any-return]


def masked_label(value: Scalar) -> Scalar:
    """As `masked`, but different values stay different, since they are matched with each other."""
    return _masked_label(value) if isinstance(value, str) and len(value) >= _SHORTEST else value


@lru_cache(maxsize=1_024)
def _masked_label(text: str) -> str:
    # Most units are UUIDs, which should not pay for the detectors.
    if _HEXADECIMAL.fullmatch(text) or (safe := _masked_text(text)) == text:
        return text
    mark = "#" + hashlib.sha256(text.encode()).hexdigest()[:12]
    return safe[: max(len(text), 100) - len(mark)] + mark  # within the limit that the text met


def _masked_text(text: str) -> str:
    if "PRIVATE KEY" in text:
        text = _PRIVATE_KEY.sub(MASK, text)
    if not _SUSPECT.search(text):
        return text
    parts, done = [], 0
    for start, end in sorted(_secrets(text)):
        if start >= done:
            parts += [text[done:start], MASK]
        if end > done:
            # Keys have grown longer than some of the patterns that find them.
            rest = _REST_OF_TOKEN.match(text, end) if text[end - 1] not in " \t\n\"'" else None
            done = rest.end() if rest else end
    return "".join([*parts, text[done:]])


def _secrets(text: str) -> Iterator[tuple[int, int]]:
    """Each pattern sees a short stretch, since some take time quadratic in what they see."""
    for suspect in _SUSPECT.finditer(text):
        for start in range(suspect.start(), suspect.end(), _LONGEST_KEY):
            end = min(suspect.end() + 1, start + 2 * _LONGEST_KEY)
            for pattern in _formats():
                for found in pattern.finditer(text, max(0, start - _CONTEXT), end):
                    # A last group is the secret, unless it only chooses between prefixes.
                    group = found.lastindex or 0
                    yield found.span(group if found.start(group) > found.start() else 0)


@cache
def _formats() -> list[re.Pattern[str]]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    detectors = get_mapping_from_secret_type_to_class()
    known = (each for name, each in detectors.items() if name != "Private Key")
    patterns = [pattern for each in known for pattern in getattr(each, "denylist", ())]
    return [*patterns, *map(re.compile, _MORE_FORMATS)]
