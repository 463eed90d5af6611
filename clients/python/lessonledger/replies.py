"""Reading what a language model wrote."""

import re
from textwrap import shorten

from .caller import storable


def without_reasoning(text: str) -> str:
    """Drops a model's reasoning, even if its <think> tag was never opened or never closed."""
    return text.rpartition("</think>")[2].partition("<think>")[0].strip()


def advice_in(reply: str) -> str:
    """The first paragraph that says something, without the reasoning, label or quotes around it."""
    answer = without_reasoning(storable(reply))
    paragraphs = [" ".join(each.split()) for each in re.split(r"\n\s*\n|(?<=:)\n", answer)]
    said = (each for each in paragraphs if each and not each.endswith(":"))
    plain = re.sub(r"^[-*#>\s]*(?:(?:lesson|advice)\**:\**)?\s*", "", next(said, ""), flags=re.I)
    quoted = re.fullmatch(r'["“]([^"“”]*)["”]', plain)
    advice = (quoted[1] if quoted else plain).strip()
    # Text with no spaces, such as Chinese, has no word at which to be shortened.
    return shorten(advice, 400, placeholder="…") if " " in advice[:399] else advice[:400]
