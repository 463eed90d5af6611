"""Reading what a language model wrote."""

import json
import re
from contextlib import suppress
from textwrap import shorten

from .caller import storable

_FENCE = re.compile(r"^[ \t]*```\w*[ \t]*$", re.MULTILINE)
# A marker needs a space after it, or advice on `--force` or `*.pyc` would lose its start.
_MARKERS = re.compile(r"^(?:(?:[-*•]+|#+|\d{1,2}[.)])\s+|>\s*)*")
_EMPHASIS = re.compile(r'^(\*{1,3})(?=[\w"“`])([^*]+)(?<=\S)\1')
_LABEL = re.compile(r"^(?:lesson|advice)(?::\s*|$)", re.IGNORECASE)


def without_reasoning(text: str) -> str:
    """Drops a model's reasoning, even if its <think> tag was never opened or never closed."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def advice_in(reply: str) -> str:
    """The first paragraph that says something, without the reasoning or markup around it."""
    answer = _outside_json(_FENCE.sub("", without_reasoning(storable(reply))))
    paragraphs = map(_plain, re.split(r"\n\s*\n|(?<=:)\n", answer))
    said = (each for each in paragraphs if re.search(r"\w", each) and not each.endswith(":"))
    advice = next(said, "")
    # Text with no spaces, such as Chinese, has no word at which to be shortened.
    return shorten(advice, 400, placeholder="…") if " " in advice[:399] else advice[:400]


def _outside_json(answer: str) -> str:
    """The question quotes lessons in JSON, and a model may answer in kind."""
    with suppress(ValueError, RecursionError):
        match json.loads(answer):
            case {"lesson": str(text)} | {"advice": str(text)}:
                return storable(text)
    return answer


def _plain(paragraph: str) -> str:
    text = _EMPHASIS.sub(r"\2", _MARKERS.sub("", " ".join(paragraph.split())))
    text = _EMPHASIS.sub(r"\2", _LABEL.sub("", text))
    quoted = re.fullmatch(r'["“]([^"“”]*)["”]', text)
    return (quoted[1] if quoted else text).strip()
