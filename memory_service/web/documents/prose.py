"""A report for a terminal, and in Markdown."""

import re
import textwrap
from collections.abc import Iterable

from lessonledger.wire.reports import Report

from ..figures import cut
from .outline import Block, Heading, Table, outline

_WIDTH = 100
_WIDEST_CELL = 60
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")
# With what GitHub adds: tables, mathematics, strikethrough, and links made from bare addresses.
_MARKUP = re.compile(r"[\\`*_\[\]<>|$~&#!@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_LIST_MARKER = re.compile(r"^(\d*)([-+=.)])(?=\s|$|[-=])")


def as_text(report: Report) -> str:
    return "\n\n".join(map(_plain, outline(report, with_trials=False))) + "\n"


def as_markdown(report: Report) -> str:
    return blocks_as_markdown(outline(report, with_trials=True))


def blocks_as_markdown(blocks: Iterable[Block]) -> str:
    return "\n\n".join(map(_marked_up, blocks)) + "\n"


def _one_line(text: str) -> str:
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], " ".join(text.split()))


def _plain(block: Block) -> str:
    if isinstance(block, Heading):
        title = textwrap.fill(_one_line(block.text), _WIDTH)
        return f"{title}\n{'=-.'[block.level - 1] * min(len(title), _WIDTH)}"
    if isinstance(block, Table):
        rows = [
            [cut(_one_line(cell), _WIDEST_CELL) for cell in row]
            for row in (block.columns, *block.rows)
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
    return textwrap.fill(_one_line(block), _WIDTH, break_on_hyphens=False)


def _marked_up(block: Block) -> str:
    if isinstance(block, Heading):
        return f"{'#' * block.level} {_escaped(block.text)}"
    if isinstance(block, Table):
        header, *rows = ([_escaped(cell) for cell in row] for row in (block.columns, *block.rows))
        return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
    return _LIST_MARKER.sub(r"\1\\\2", _escaped(block))


def _escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", _one_line(text))
