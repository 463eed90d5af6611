"""A rule file as a document: each line belongs to a rule, or to the frame around the rules.

A rule is a list item with its children, or a paragraph with its code and tables. The frame is
the front matter, headings, lead-ins, comments and blank lines. Nothing is reworded, so the file
can be written back with any of its rules cut and every other byte as it was.
"""

import codecs
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby, pairwise
from typing import Literal

from ..results import ReadError
from .front_matter import FrontMatter
from .markdown_blocks import Block, Markdown

By = Literal["rule", "section"]

_KEEP = re.compile(r"<!--\s*(?:lessonledger:?\s*)?keep\s*-->", re.IGNORECASE)
_BOLD_LABEL = re.compile(r"(\*\*|__)([^*_\n]{0,60}[^*_\n.!?。])\1:?")
_POINTER = re.compile(r"(?:(?:[-*+]|\d+\.)?\s*\[[^\]\n]*\]\(#[^)\n]*\)\s*)+|(?:@\S*[./]\S+\s*)+")
_AFTERTHOUGHT = re.compile(r"[*_]*(?:Examples?|Exceptions?|For example|Otherwise|Why)[*_]*[:,]")
_LAYOUT_TAGS = frozenset({"center", "details", "div", "p", "section"})
_LABEL_WORDS = 3
_TAG, _BOLD, _LEAD_IN = 0, 7, 8
"""Ranks beside those of headings, 1 to 6. A scope ends those of its own rank and above."""


@dataclass(frozen=True)
class Rule:
    text: str
    """Its Markdown, without its bullet or its comments."""
    context: tuple[str, ...]
    """What stands over it, outermost first: each heading as "# Words", and each lead-in."""
    line: int
    last_line: int
    number: int | None = None
    """Its number in a numbered list."""
    keep: bool = False
    """Whether `<!-- keep -->` marks it, or a heading over it."""


@dataclass(frozen=True)
class Document:
    data: bytes
    rules: tuple[Rule, ...]
    _lead_ins: tuple[tuple[range, range], ...] = ()
    """The lines of each lead-in that ends in a colon, and those after its rules in its section."""

    def write(self, rules: Iterable[Rule]) -> bytes:
        """The file with only these of its rules.

        A lead-in goes with the last of its rules if it would otherwise introduce another one.
        """
        kept = set(rules)
        cut = {n for rule in self.rules if rule not in kept for n in _lines_of(rule)}
        starts = {rule.line for rule in kept}
        body = self.data.removeprefix(codecs.BOM_UTF8)
        lines = body.splitlines(keepends=True)
        for lead_in, others in reversed(self._lead_ins):
            if not starts.isdisjoint(range(lead_in.stop, others.start)):
                continue
            below = range(lead_in.stop, len(lines) + 1)
            following = next((n for n in below if n not in cut and lines[n - 1].strip()), 0)
            if following in others:
                cut.update(lead_in)
        mark = self.data[: len(self.data) - len(body)]
        return mark + b"".join(line for n, line in enumerate(lines, 1) if n not in cut)


def parse(data: bytes, by: By = "rule") -> Document:
    """Raises `ReadError` unless the file is UTF-8 text."""
    lines = lines_in(data)
    front = FrontMatter.of(lines)
    markdown = Markdown([""] * front.length + lines[front.length :])
    outline = _Outline(markdown)
    above = (f"# {front.condition}",) if front.condition else ()
    spans = outline.spans if by == "rule" else _sections(outline.spans)
    rules = tuple(
        Rule(
            text=markdown.text(span.blocks) if by == "rule" else markdown.source(span.lines),
            context=(*above, *(scope.words for scope in span.scopes if scope.words)),
            line=span.lines.start + 1,
            last_line=span.lines.stop,
            number=span.blocks[0].number if by == "rule" else None,
            keep=span.keep or any(scope.keep for scope in span.scopes),
        )
        for span in spans
    )
    lead_ins = (
        (
            range(scope.block.start + 1, scope.block.end + 1),
            range(scope.end + 1, (outer.end if outer else len(lines)) + 1),
        )
        for scope, outer in outline.lead_ins
        if by == "rule" and scope.end > scope.block.end and _introduces(scope.words)
    )
    return Document(data, rules, tuple(lead_ins))


def lines_in(data: bytes) -> list[str]:
    """One for each line of the bytes, without its ending."""
    lines = []
    for number, line in enumerate(data.removeprefix(codecs.BOM_UTF8).splitlines(), 1):
        try:
            lines.append(line.decode())
        except UnicodeDecodeError:
            message = f"line {number}: the file is not UTF-8 text. Save it as UTF-8."
            raise ReadError(message) from None
        if b"\0" in line:
            raise ReadError(f"line {number}: there is a NUL character. Remove it.")
    return lines


def _lines_of(rule: Rule) -> range:
    return range(rule.line, rule.last_line + 1)


@dataclass(eq=False)
class _Scope:
    """A heading, tag or lead-in, and how far it reaches."""

    block: Block
    rank: float
    words: str
    keep: bool
    end: int = 0


@dataclass
class _Span:
    blocks: list[Block]
    scopes: tuple[_Scope, ...]
    keep: bool
    lines: range = range(0)


class _Outline:
    """Goes through the blocks once, and gives each to a rule or to the frame."""

    def __init__(self, markdown: Markdown) -> None:
        self.spans: list[_Span] = []
        self.lead_ins: list[tuple[_Scope, _Scope | None]] = []
        """Each with the scope around it."""
        self._markdown = markdown
        self._scopes: list[_Scope] = []
        self._open: _Span | None = None
        """The rule that the next block may belong to."""
        blocks = [block for block in markdown.blocks if not _is_aside(block)]
        self._marked = {
            after.start
            for before, after in pairwise(markdown.blocks)
            if before.kind == "comment" and _KEEP.search(markdown.raw(before))
        }
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            self._take(block, following)
        self._close(_TAG)

    def _take(self, block: Block, following: Block | None) -> None:
        if block.kind == "heading":
            self._heading(block, block.level, block.words)
        elif block.kind == "open":
            self._close(_LEAD_IN if self._open else _LEAD_IN + 1)  # unless it was just said
            is_layout = block.words.split()[0].lower() in _LAYOUT_TAGS
            self._enter(block, _TAG, "" if is_layout else f"# {block.words}")
        elif block.kind == "close":
            self._close(_TAG + 0.5)
            for scope in self._scopes:
                scope.end = block.end
            del self._scopes[-1:]
        elif block.kind == "break":
            self._close(_BOLD)
        elif block.kind == "item":
            self._item(block, following)
        elif block.kind == "paragraph":
            self._paragraph(block, following)
        elif self._open and (block.kind == "code" or self._open.blocks[-1].kind != "item"):
            self._add(block, self._open)
        else:
            self._add(block, self._open if self._awaits_more() else None)

    def _heading(self, block: Block, rank: int, words: str) -> None:
        self._close(rank)
        self._enter(block, rank, f"# {words}" if words else "")

    def _item(self, block: Block, following: Block | None) -> None:
        first = self._open.blocks[0] if self._open else None
        if first and first.kind == "item" and _is_child(block, first):
            self._add(block, self._open)
        elif (
            _introduces(block.words)
            and "\n" not in block.words
            and following
            and following.kind == "item"
            and not _is_child(following, block)
        ):
            # An item such as "Never:", whose children were not indented.
            self._close(_LEAD_IN + 1)
            self._enter(block, _LEAD_IN + 1, block.words)
        else:
            self._add(block, None)

    def _paragraph(self, block: Block, following: Block | None) -> None:
        words, next_kind = block.words, following.kind if following else None
        is_label = len(words.split()) <= _LABEL_WORDS
        has_example = next_kind in ("code", "table", "quote")
        bold = _BOLD_LABEL.fullmatch(words)
        if self._open and next_kind != "item" and self._continues(words, is_label and has_example):
            self._add(block, self._open)
        elif bold and not _introduces(words):
            self._heading(block, _BOLD, bold[2])
        elif next_kind == "item" or (_introduces(words) and next_kind == "open"):
            self._close(_LEAD_IN)
            self._enter(block, _LEAD_IN, words)
        elif _introduces(words) and following and following.level > self._heading_rank():
            self._close(_BOLD)
            self._enter(block, following.level - 0.5, words)  # over all the subsections
        elif _introduces(words) and is_label and not has_example:
            self._close(_BOLD)
            self._enter(block, _BOLD, words)
        else:
            self._close(_LEAD_IN)
            self._add(block, None)

    def _continues(self, words: str, is_caption: bool) -> bool:
        """Whether a paragraph makes sense only as more of the open rule."""
        assert self._open
        first, last = self._open.blocks[0], self._open.blocks[-1]
        is_sibling = _introduces(words) and first.kind == "item" and first.number is None
        return (
            self._awaits_more()
            or (is_caption and not is_sibling)
            or (last.kind == "code" and words[0].islower())
            or (first.kind == "paragraph" and bool(_AFTERTHOUGHT.match(words)))
        )

    def _awaits_more(self) -> bool:
        last = self._open.blocks[-1] if self._open else None
        return last is not None and last.kind != "code" and _introduces(last.words)

    def _heading_rank(self) -> float:
        return next((s.rank for s in reversed(self._scopes) if s.rank < _BOLD), _TAG)

    def _enter(self, block: Block, rank: float, words: str) -> None:
        scope = _Scope(block, rank, words, self._is_marked(block), block.end)
        if block.kind in ("paragraph", "item"):
            self.lead_ins.append((scope, self._scopes[-1] if self._scopes else None))
        self._scopes.append(scope)
        self._open = None

    def _close(self, rank: float) -> None:
        while self._scopes and self._scopes[-1].rank >= rank:
            scope = self._scopes.pop()
            if scope.end == scope.block.end and _stands_alone(scope.block):
                self._add(scope.block, None)  # nothing came under it, so it is itself the rule
        self._open = None

    def _add(self, block: Block, span: _Span | None) -> None:
        if span is None:
            span = _Span([], tuple(self._scopes), keep=False)
            self.spans.append(span)
        span.blocks.append(block)
        span.lines = range(span.blocks[0].start, block.end)
        span.keep |= self._is_marked(block)
        for scope in self._scopes:
            scope.end = block.end
        self._open = span

    def _is_marked(self, block: Block) -> bool:
        return block.start in self._marked or bool(_KEEP.search(self._markdown.raw(block)))


def _is_aside(block: Block) -> bool:
    """A comment, an empty item, a line of a table of contents, or the name of a file to include."""
    is_text = block.kind in ("item", "paragraph")
    is_empty = is_text and (not block.words or bool(_POINTER.fullmatch(block.words)))
    return is_empty or block.kind == "comment"


def _stands_alone(block: Block) -> bool:
    is_bold = block.kind == "paragraph" and not _introduces(block.words)
    return block.kind != "open" and (is_bold or len(block.words.split()) > _LABEL_WORDS)


def _introduces(words: str) -> bool:
    return words.rstrip("*_ ").endswith((":", "："))


def _is_child(item: Block, parent: Block) -> bool:
    """Authors often indent a sublist less than Markdown asks, or under a number not at all."""
    return item.indent > parent.indent + (item.number is not None) or (
        item.number is None and parent.number is not None
    )


def _sections(spans: list[_Span]) -> Iterator[_Span]:
    """Joined at the first depth that has more than one heading, each with all that is under it."""

    def headings(span: _Span) -> tuple[_Scope, ...]:
        return tuple(scope for scope in span.scopes if scope.block.kind in ("heading", "open"))

    paths = set(map(headings, spans))
    deepest = max(map(len, paths), default=0)
    branching = (d for d in range(deepest) if len({p[d] for p in paths if len(p) > d}) > 1)
    depth = next(branching, deepest)
    groups = [list(group) for _, group in groupby(spans, lambda s: headings(s)[: depth + 1])]
    reach = Counter(scope for group in groups for scope in {s for m in group for s in m.scopes})
    for group in groups:
        scopes = [scope for span in group for scope in span.scopes]
        outer = headings(group[0])[:depth]
        own = [scope for scope in scopes if reach[scope] == 1 and scope not in outer]
        start = min([group[0].lines.start, *(scope.block.start for scope in own)])
        end = max([group[-1].lines.stop, *(scope.end for scope in own)])
        around = tuple(scope for scope in group[0].scopes if scope.block.start < start)
        keep = any(span.keep for span in group) or any(scope.keep for scope in scopes)
        yield _Span([], around, keep, range(start, end))
