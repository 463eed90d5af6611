"""The top-level blocks of a Markdown file, each with its lines and its words."""

import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Literal

from markdown_it import MarkdownIt
from markdown_it.common.utils import normalizeReference
from markdown_it.rules_block import StateBlock
from markdown_it.tree import SyntaxTreeNode

from ..text import plain

Kind = Literal[
    "heading", "paragraph", "item", "code", "table", "quote", "break", "comment", "open", "close"
]

_KINDS: dict[str, Kind] = {
    "heading": "heading",
    "paragraph": "paragraph",
    "list_item": "item",
    "fence": "code",
    "code_block": "code",
    "table": "table",
    "blockquote": "quote",
    "hr": "break",
    "comment": "comment",
}
_TAG = re.compile(r"<(/?)(([a-zA-Z][\w-]*)(?: [^<>]*)?)>")
_CODE_OR_COMMENT = re.compile(r"(`[^`]*`|[\"']<!--)| ?<!--(?:(?!<!--).)*?-->", re.DOTALL)
_TYPED_BULLET = re.compile(r"^( *)[•◦▪][ \t]*")
_MARKER = re.compile(r"\s*(?:[-*+]|\d+[.)])\s*(?:\[[ xX]\] +)?")
_LABEL = re.compile(r"\[([^\[\]]+)\]")


@dataclass(frozen=True)
class Block:
    kind: Kind
    start: int
    end: int
    """Lines from 0, the end excluded. Blank lines after a block are no part of it."""
    words: str
    """Its Markdown, less a heading's marks, an item's bullet or a tag's brackets."""
    level: int = 0
    """A heading's."""
    indent: int = 0
    marker: str = ""
    number: int | None = None


class Markdown:
    def __init__(self, lines: Sequence[str]) -> None:
        text = textwrap.dedent("\n".join(_TYPED_BULLET.sub(r"\1- ", plain(x)) for x in lines))
        self._lines = text.split("\n")
        found: dict[str, Any] = {}
        root = SyntaxTreeNode(_parser.parse(text, found))
        self._links = found.get("references", {})
        nodes = (
            node
            for top in root.children
            for node in (top.children if top.type.endswith("_list") else [top])
        )
        self.blocks = list(self._with_tags_paired([self._block(node) for node in nodes]))

    def raw(self, block: Block) -> str:
        return "\n".join(self._lines[block.start : block.end])

    def source(self, lines: range) -> str:
        return "\n".join(line.rstrip() for line in self._lines[lines.start : lines.stop])

    def text(self, blocks: Sequence[Block]) -> str:
        """The blocks as one text, with the addresses of its links if they stand elsewhere."""
        parts = [blocks[0].words]
        for before, block in pairwise(blocks):
            words = block.words
            if block.kind == "item":
                words = f"{block.marker} " + words.replace("\n", "\n " + " " * len(block.marker))
            parts += ["\n" if before.end == block.start else "\n\n", words]
        text = "".join(parts)
        labels = dict.fromkeys(_LABEL.findall(text)) if self._links else ()
        links = ((label, self._links.get(normalizeReference(label))) for label in labels)
        unseen = (f"[{label}]: {link['href']}" for label, link in links if link)
        return "\n\n".join([text, *(line for line in unseen if line not in text)])

    def _block(self, node: SyntaxTreeNode) -> Block:
        assert node.map
        start, end = node.map
        while end > start + 1 and not self._lines[end - 1].strip():
            end -= 1
        first = self._lines[start].expandtabs(4)
        indent = len(first) - len(first.lstrip())
        if node.type == "tag" and (tag := _TAG.fullmatch(first.strip())):
            return Block("close" if tag[1] else "open", start, end, tag[2])
        block = Block(_KINDS[node.type], start, end, "", indent=indent)
        if node.type == "heading":
            words = " ".join(_uncommented(node.children[0].content).split())
            if node.markup == "-" and (end - start > 2 or words.endswith(".")):
                # Prose, and a dividing line that only Markdown takes for an underline.
                return replace(block, kind="paragraph", end=end - 1, words=words)
            return replace(block, words=words, level=int(node.tag[1]))
        if node.type == "code_block":
            return replace(block, words=f"```\n{node.content.rstrip()}\n```")
        lines = self._visible_lines(node, start, end)
        if node.type != "list_item":
            return replace(block, words=textwrap.dedent("\n".join(lines)).strip())
        rest = textwrap.dedent("\n".join(lines[1:]))
        words = f"{_MARKER.sub('', lines[0], count=1)}\n{rest}".strip()
        number = int(node.info) if node.info else None
        return replace(block, words=words, marker=node.info + node.markup, number=number)

    def _visible_lines(self, node: SyntaxTreeNode, start: int, end: int) -> list[str]:
        """Without comments, and with each wrapped paragraph of an item on one line."""
        lines: dict[int, str] = {n: self._lines[n].rstrip() for n in range(start, end)}
        for inner in node.walk() if node.type != "blockquote" else ():
            if inner.type in ("paragraph", "comment") and inner.map:
                first, *others = (lines.pop(n, "") for n in range(*inner.map))
                if node.type == "list_item":
                    text = " ".join([first, *(line.strip() for line in others)])
                else:
                    text = "\n".join([first, *others])
                if (text := _uncommented(text).rstrip()) or inner.map[0] == start:
                    lines[inner.map[0]] = text
        return [lines[n] for n in sorted(lines)]

    def _with_tags_paired(self, blocks: list[Block]) -> Iterator[Block]:
        """A tag with no partner is text, and a pair around code, such as <bad>, is an example."""
        partner: dict[int, int] = {}
        waiting: list[tuple[str, int]] = []
        unclosed = defaultdict[str, int](int)
        for index, block in enumerate(blocks):
            if block.kind == "open":
                waiting.append((block.words.split()[0], index))
                unclosed[waiting[-1][0]] += 1
            while (
                block.kind == "close" and unclosed[block.words.split()[0]] and index not in partner
            ):
                name, opening = waiting.pop()
                unclosed[name] -= 1
                if name == block.words.split()[0]:
                    partner |= {opening: index, index: opening}
        done = 0
        for index, block in enumerate(blocks):
            if index < done:
                continue
            if block.kind in ("open", "close") and index not in partner:
                yield replace(block, kind="paragraph", words=self.raw(block).strip())
            elif block.kind == "open" and _is_example(blocks, index, partner[index]):
                done = partner[index] + 1
                lines = range(block.start, blocks[done - 1].end)
                yield Block("code", lines.start, lines.stop, self.source(lines))
            else:
                yield block


def _is_example(blocks: list[Block], opening: int, closing: int) -> bool:
    inside = range(opening + 1, closing)
    is_plain = all(blocks[n].kind in ("code", "paragraph") for n in inside)
    return is_plain and any(blocks[n].kind == "code" for n in inside)


def _uncommented(text: str) -> str:
    return _CODE_OR_COMMENT.sub(lambda match: match[1] or "", text) if "<!--" in text else text


def _comment_or_tag(state: StateBlock, start: int, end: int, silent: bool) -> bool:
    """Markdown's own HTML blocks would swallow a list that stands inside <rules> tags."""

    def line(number: int) -> str:
        return state.src[state.bMarks[number] + state.tShift[number] : state.eMarks[number]].strip()

    last = start
    if state.is_code_block(start):
        return False
    if is_comment := line(start).startswith("<!--"):
        while "-->" not in line(last) and last + 1 < end and "<!--" not in line(last + 1):
            last += 1
        if not line(last).endswith("-->") or line(last).count("-->") > 1:
            return False
    elif not _TAG.fullmatch(line(start)):
        return False
    if not silent:
        state.line = last + 1
        state.push("comment" if is_comment else "tag", "", 0).map = [start, state.line]
    return True


_parser = MarkdownIt("commonmark", {"html": False, "maxNesting": 100})
_parser.enable("table").disable("inline")
_parser.block.ruler.before("heading", "markup", _comment_or_tag, {"alt": ["paragraph"]})
