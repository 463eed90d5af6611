"""Lessons from an ACE playbook: `[slug-00001] helpful=3 harmful=0 :: text` under headings."""

import re
from collections.abc import Mapping

from ..results import ReadError, Reading, quoted
from ..text import tidy
from .entries import Entry, read_lessons

_OPENING = r"(?:[-*] +)?\[(?P<id>[^\]\n]{1,200})\]"
_BULLET = re.compile(
    _OPENING + r"\s*helpful\s*=\s*(?P<helpful>\d{1,15})[\s,]+harmful\s*=\s*(?P<harmful>\d{1,15})"
    r"\s*::\s*(?P<text>\S.*)",
    re.IGNORECASE,
)
_MEANT_AS_BULLET = re.compile(_OPENING + r"(?:\s*helpful\s*=|.*::)", re.IGNORECASE)


def is_playbook(text: str) -> bool:
    """Whether bullets outnumber plain list items: a rule file may merely quote one."""
    lines = [tidy(line) for line in text.split("\n")]
    bullets = sum(bool(_BULLET.match(line)) for line in lines)
    list_items = sum(line[:2] in ("- ", "* ") and not _BULLET.match(line) for line in lines)
    return bullets > 0 and bullets >= list_items


def read_playbook(text: str, defaults: Mapping[str, str]) -> Reading:
    entries, problems, passed_over = list[Entry](), list[str](), list[int]()
    section, continues = "", False
    for number, line in enumerate(map(tidy, text.split("\n")), 1):
        if bullet := _BULLET.fullmatch(line):
            counters = {name: int(bullet[name]) for name in ("helpful", "harmful")}
            history = {"id": bullet["id"], **counters}
            entries.append(Entry(f"line {number}", bullet["text"], [section], history))
            continues = True
        elif _MEANT_AS_BULLET.match(line):
            problems.append(
                f"line {number}: {quoted(line)} is not a whole bullet. "
                "Write it like [slug-00001] helpful=3 harmful=0 :: text."
            )
        elif not line or line.startswith(("#", "```")):
            section = line.strip("# ") if line.startswith("##") else section
            continues = False
        elif continues:
            entries[-1].text += f" {line}"
        else:
            passed_over.append(number)
    if problems:
        raise ReadError(*problems)
    warnings = [f"line {number} is not a bullet, so it was left out." for number in passed_over]
    return read_lessons("ACE playbook", entries, defaults, warnings)
