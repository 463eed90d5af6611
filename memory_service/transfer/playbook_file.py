"""The playbook as Markdown, between two comments that let it be read back exactly.

Agents read the file raw, so no lesson is escaped. One that a renderer would take for HTML, an
image or a heading goes in a code block instead.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from markdown_it import MarkdownIt

from lessonledger.prompts import outline
from lessonledger.wire.lessons import Lesson

_BEGIN, _END = "<!-- lessonledger playbook 1 -->", "<!-- end of lessonledger playbook -->"
_BEGINNING = re.compile(rf"^{_BEGIN} *$", re.MULTILINE)
_TITLE = "## Lessons for "
_BREAK = "---"
"""Ends a lead-in, where the next line alone would not."""
_WITHIN = "<!-- within -->"
"""Keeps a lead-in open over the next one."""
_ITEM = re.compile(r"(?:[-*+]|(\d{1,9})[.)]) +(?=\S)")
_HEADING = re.compile(r"#(#*) +(.+)")
_VERBATIM = re.compile(r"(`{3,})lesson\n(.*)\n\1", re.DOTALL)

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]"
_ENTITY = r"&#([1-9]\d{0,3});"
_ESCAPE = re.compile(rf"\\([!-/:-@\[-`{{-~])|{_ENTITY}")
_ACTIVE = frozenset({"html_block", "html_inline", "image", "heading_open", "hr"})
_parser = MarkdownIt("commonmark").enable("table")


def as_markdown(model: str, lessons: Iterable[Lesson]) -> str:
    parts = [f"{_BEGIN}\n{_TITLE}{_as_line(' '.join(model.split()))}\n\n"]
    reader = _Context()
    for context, lesson in outline(lessons):
        gap = "\n" * reader.has_items
        if lesson is None and context[-1].startswith("# "):
            words = _with_entities("\n", _as_line(context[-1][2:]))
            parts.append(f"{gap}#{'#' * len(context)} {words}\n\n")
        elif lesson is None:
            ends = len(reader.lines) - len(context) + 1
            marks = [_BREAK] * ends if ends else [_WITHIN] * reader.ends_lead_in
            marks = [] if ends == 1 and reader.ends_lead_in else marks
            parts += [gap, *(f"{line}\n\n" for line in (*marks, _as_line(context[-1])))]
        else:
            ends = len(reader.lines) - len(context)
            parts += [gap * bool(ends), f"{_BREAK}\n\n" * ends, _item(lesson)]
        reader = _Context(list(context), has_items=lesson is not None)
    return "".join([*parts, f"\n{_END}\n"])


def has_playbook(text: str) -> bool:
    return bool(_BEGINNING.search(text))


def take_playbooks(lines: Sequence[str]) -> tuple[dict[int, Lesson], list[str]]:
    """The lessons of a file's playbooks, by line and with no ids, and the file without them."""
    found: dict[int, Lesson] = {}
    rest, start = list(lines), None
    for index, line in enumerate([*lines, _END]):
        if line.rstrip() == _BEGIN and start is None:
            start = index
        elif line.rstrip() == _END and start is not None:
            found.update(_read(lines[start + 1 : index], start + 2))
            # A break, so that no lead-in above the playbook passes to a list below it.
            rest[start : index + 1] = ["***", *[""] * (index - start)]
            start = None
    return found, rest


@dataclass
class _Context:
    """What stands over the next line, as the reader works it out."""

    lines: list[str] = field(default_factory=list)
    has_items: bool = False

    @property
    def ends_lead_in(self) -> bool:
        """Whether a paragraph here would take the place of the last list's lead-in."""
        return self.has_items and bool(self.lines) and not self.lines[-1].startswith("# ")


def _read(lines: Sequence[str], first: int) -> Iterator[tuple[int, Lesson]]:
    context, blocks = _Context(), list(_blocks(lines, first))
    for position, (number, block) in enumerate(blocks):
        if bullet := _ITEM.match(block[0]):
            margin = " " * bullet.end()
            body = [block[0][bullet.end() :], *(line.removeprefix(margin) for line in block[1:])]
            text, step = _text("\n".join(body).strip()), int(bullet[1]) if bullet[1] else None
            yield number, Lesson("", text, context=tuple(context.lines), number=step)
            context.has_items = True
        elif block[0] == _BREAK:
            context = _Context(context.lines[:-1])
        elif block[0] == _WITHIN:
            context.has_items = False
        elif heading := _HEADING.fullmatch(block[0]):
            own = [f"# {_unescaped(heading[2])}"] if position or _TITLE not in block[0] else []
            context = _Context([*context.lines[: max(len(heading[1]) - 1, 0)], *own])
        else:
            context = _Context(context.lines[:-1] if context.ends_lead_in else context.lines)
            words = _unescaped("\n".join(block).strip())
            if position + 1 < len(blocks):
                context.lines.append(words)
            else:
                yield number, Lesson("", words, context=tuple(context.lines))


def _blocks(lines: Sequence[str], first: int) -> Iterator[tuple[int, list[str]]]:
    """Each item, heading, break or paragraph, with its line."""
    blocks: list[tuple[int, list[str]]] = []
    for number, line in enumerate(map(str.rstrip, lines), first):
        last = blocks[-1][1] if blocks else None
        is_open = last and last[-1] and not (_HEADING.fullmatch(last[0]) or last[0] == _BREAK)
        begins = _ITEM.match(line) or _HEADING.fullmatch(line) or line == _BREAK
        if last and (
            not line or (line[0] == " " and _ITEM.match(last[0])) or (is_open and not begins)
        ):
            last.append(line)
        elif line:
            blocks.append((number, [line]))
    return iter(blocks)


def _item(lesson: Lesson) -> str:
    marker, text = "- " if lesson.number is None else f"{lesson.number}. ", lesson.text.strip()

    def indented(text: str) -> str:
        return marker + re.sub(r"\n(?!\n)", "\n" + " " * len(marker), text) + "\n"

    if _text(text) != text or not _is_inert(indented(text), "list_item_open"):
        fence = "`" * max(3, *(len(run) + 1 for run in re.findall("`*", text)))
        text = f"{fence}lesson\n{_with_entities(rf'{_CONTROL}|&(?=#[0-9]+;)', text)}\n{fence}"
    return indented(text)


def _text(item: str) -> str:
    if verbatim := _VERBATIM.fullmatch(item):
        return re.sub(_ENTITY, lambda match: chr(int(match[1])), verbatim[2])
    return _unescaped(item)  # as release 0.1 escaped whole lessons


def _as_line(words: str) -> str:
    """A heading's or a lead-in's, which no code block can hold."""
    is_one_block = len(list(_blocks(words.split("\n"), 0))) == 1 and not _ITEM.match(words)
    if is_one_block and _is_inert(words, "paragraph_open") and _unescaped(words) == words:
        return words
    return _with_entities(rf"{_CONTROL}|[\n<\\\[`&]|\A[^\w\s]|(?<=\d)[.)]", words)


def _is_inert(markdown: str, kind: str) -> bool:
    """Whether it is one block of this kind, and renders as no more than formatted text."""
    blocks = _parser.parse(markdown)
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    outer = [token.type for token in blocks if token.level == (kind == "list_item_open")]
    is_one = outer == [kind, kind.replace("open", "close")]
    return (
        is_one and not re.search(_CONTROL, markdown) and _ACTIVE.isdisjoint(t.type for t in tokens)
    )


def _with_entities(pattern: str, text: str) -> str:
    return re.sub(
        pattern, lambda match: f"&#{ord(match[0])};" if ord(match[0]) < 10**4 else match[0], text
    )


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: match[1] or chr(int(match[2])), text)
