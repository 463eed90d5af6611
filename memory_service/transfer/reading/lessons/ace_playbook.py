"""An ACE playbook: `[slug-00001] helpful=3 harmful=0 :: text`, or with no counters."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from lessonledger.wire.rule_files import NewRule

from ..results import ReadError, quoted

SOURCE = "ACE playbook"

_OPENING = r"\s*(?:[-*] +)?\[(?P<id>[^\]\n]{1,200})\]"
_COUNTED = re.compile(
    _OPENING + r"\s*helpful\s*=\s*(?P<helpful>\d{1,15})[\s,]+harmful\s*=\s*(?P<harmful>\d{1,15})"
    r"\s*::\s*(?P<text>.*)",
    re.IGNORECASE,
)
_BARE = re.compile(
    r"\s*(?:[-*] +)?\[(?P<id>[\w-]{1,100}-\d{5})\](?!\s*helpful\s*=)(?:\s*::\s*|\s+)(?P<text>.*)",
    re.IGNORECASE,
)
_MEANT_AS_BULLET = re.compile(_OPENING + r"(?:\s*helpful\s*=|[^`]*\s::\s)", re.IGNORECASE)
_SECTION = re.compile(r"\s*##+\s+(.*?)[\s#]*")


def is_playbook(text: str) -> bool:
    """Whether bullets outnumber other list items, since a rule file may merely quote one."""
    bullets = list_items = 0
    in_bullet = in_code = False
    for line in text.split("\n"):
        if _bullet(line):
            bullets, in_bullet = bullets + 1, True
        elif not line.strip() or line.lstrip().startswith("```"):
            in_code ^= bool(line.strip())
            in_bullet = False
        elif not (in_bullet or in_code):
            list_items += line.lstrip()[:2] in ("- ", "* ")
    return bullets > 0 and bullets >= list_items


def read_playbook(lines: Sequence[str], warn: Callable[[str], None]) -> dict[int, NewRule]:
    """By line. A bullet runs to the next bullet or section, since it may hold code."""
    problems = [
        f"line {number}: {quoted(line.strip())} is not a whole bullet. "
        "Write it like [slug-00001] helpful=3 harmful=0 :: text."
        for number, line in enumerate(lines, 1)
        if _MEANT_AS_BULLET.match(line) and not _bullet(line)
    ]
    rules: dict[int, NewRule] = {}
    context: list[str] = []
    for (index, start), (end, _) in pairwise([(-1, ""), *_starts(lines), (len(lines), "")]):
        rest = [line.rstrip() for line in lines[index + 1 : end]]
        if isinstance(start, str):
            context = [f"# {start}"] if start else []
            for number, line in enumerate(rest, index + 2):
                if line and not line.startswith(("#", "```")):
                    warn(f"line {number} is not a bullet, so it was left out.")
        elif text := _text(start["text"], rest):
            fields = start.groupdict()
            counters: dict[str, int] = {
                name: int(fields[name]) for name in ("helpful", "harmful") if name in fields
            }
            history: dict[str, object] = {"source": SOURCE, "id": start["id"], **counters}
            rules[index + 1] = NewRule(text=text, context=context, metadata=history)
        else:
            problems.append(
                f"line {index + 1}: the bullet has no text. Add it, or delete the line."
            )
    if problems:
        raise ReadError(*problems)
    return rules


def _bullet(line: str) -> re.Match[str] | None:
    return _COUNTED.fullmatch(line) or _BARE.fullmatch(line)


def _starts(lines: Sequence[str]) -> Iterator[tuple[int, re.Match[str] | str]]:
    """Where each bullet begins, and each section, with its name."""
    in_bullet = in_code = False
    for index, line in enumerate(lines):
        if bullet := _bullet(line):
            in_bullet, in_code = True, bullet["text"].startswith("```")
            yield index, bullet
        elif not in_code and (section := _SECTION.fullmatch(line)):
            in_bullet = False
            yield index, section[1]
        elif in_bullet and line.lstrip().startswith("```"):
            in_code = not in_code


def _text(first: str, rest: list[str]) -> str:
    text = "\n".join([first.rstrip(), *rest]).strip()
    # The end of a code block that holds the whole playbook.
    return text.removesuffix("\n```").strip() if text.count("```") % 2 else text
