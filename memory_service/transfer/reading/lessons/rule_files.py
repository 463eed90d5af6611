"""Lessons from rule files such as AGENTS.md: a list item is a lesson, and its heading a tag."""

import re
from collections.abc import Iterator, Mapping

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from memory_service.transfer.playbook_file import take_playbooks

from ..results import ReadError, Reading
from .entries import Entry, read_lessons

_LISTS = ("bullet_list", "ordered_list")
_FRONT_MATTER = re.compile(r"\A---\n[\w-]+:.*?\n---$", re.DOTALL | re.MULTILINE)
_COMMENT = re.compile(r"(?<![`\"'])<!--(?:(?!<!--).)*?-->", re.DOTALL)
_TYPED_BULLET = re.compile(r"^( *)(?:[•◦▪][ \t]*|[-*+]\xa0)", re.MULTILINE)
_LONE_TAG = re.compile(r"^</?[a-zA-Z][\w-]*(?: [^<>\n]*)?>$", re.MULTILINE)
_CHECKBOX = re.compile(r"\A\[[ xX]\] +")
_CONTENTS_LINK = re.compile(r"\[[^\]]*\]\(#[^)]*\)")

_NEGATIVE = r"\b(?:never|do not|don['’]?ts?|avoid|must not|not to|forbidden|anti-?patterns?)\b"
_FORBIDS = re.compile(_NEGATIVE, re.IGNORECASE)
_ALSO_ALLOWS = re.compile(r"\b(?:do['’]?s|do|always) *(?:and|&|/|or|vs)", re.IGNORECASE)
_NARROWS = re.compile(r"\W*(?:when|if|unless|before|after|while|only)\b", re.IGNORECASE)


def read_rules(text: str, defaults: Mapping[str, str]) -> Reading:
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise ReadError(f"line {line}: there is a NUL character. Remove it.")
    playbook, text = take_playbooks(text)
    for hidden in (_FRONT_MATTER, _COMMENT, _LONE_TAG):
        text = hidden.sub(lambda match: "\n" * match[0].count("\n"), text)
    # Without HTML, a list inside <rules> tags is still a list. Items keep their inline Markdown.
    parser = MarkdownIt("commonmark", {"html": False}).enable("table").disable("inline")
    document = SyntaxTreeNode(parser.parse(_TYPED_BULLET.sub(r"\1- ", text)))

    entries = [Entry(f"line {number}", lesson) for number, lesson in playbook.items()]
    prose: list[int] = []
    heading = ""
    for node in _blocks(document):
        if node.type == "heading":
            heading = _words(node)
        elif node.type in _LISTS:
            entries += _entries(node, heading, _lead_in(node, heading))
        elif node.type in ("paragraph", "table") and not _words(node).endswith(":"):
            prose.append(_line(node))
    if not entries:
        raise ReadError('The file has no list items. Start the line of each lesson with "- ".')
    warnings = [
        f"Only list items are lessons. Paragraphs and tables left out: {len(prose):,}, "
        f"the first on line {line}."
        for line in prose[:1]
    ]
    return read_lessons("Markdown rules", entries, defaults, warnings)


def _blocks(parent: SyntaxTreeNode) -> Iterator[SyntaxTreeNode]:
    for node in parent.children:
        yield from _blocks(node) if node.type == "blockquote" else [node]


def _line(node: SyntaxTreeNode) -> int:
    return node.map[0] + 1 if node.map else 0


def _words(node: SyntaxTreeNode) -> str:
    if node.type in ("fence", "code_block"):
        return f"\n```{node.info}\n{node.content}```\n"
    lines = (
        line
        for child in node.children
        if child.type == "inline"
        for line in child.content.split("\n")
    )
    return " ".join(line.strip() for line in lines)


def _introduces(words: str) -> bool:
    return words.rstrip("*_").endswith(":")


def _forbids(words: str) -> bool:
    return bool(_FORBIDS.search(words)) and not _ALSO_ALLOWS.search(words)


def _lead_in(items: SyntaxTreeNode, heading: str) -> str:
    """Words above a list that change what its items mean, such as "Never:" or "When testing:"."""
    above = items.previous_sibling
    words = _words(above) if above and above.type == "paragraph" else ""
    sentence = re.split(r"(?<=[.!?]) +", words)[-1]
    if _introduces(sentence) and (_forbids(sentence) or _NARROWS.match(sentence)):
        return sentence
    return f"{heading.rstrip(':')}:" if _forbids(heading) else ""


def _entries(items: SyntaxTreeNode, heading: str, lead_in: str) -> Iterator[Entry]:
    for item in items.children:
        blocks = list(_blocks(item))
        sublists = [node for node in blocks if node.type in _LISTS]
        own = " ".join(_words(node) for node in blocks if node.type not in _LISTS)
        own = _CHECKBOX.sub("", own.replace(" \n```", "\n```").strip())
        says_so_itself = _forbids(lead_in) and _FORBIDS.match(own.lstrip("*_"))
        text = own if says_so_itself else f"{lead_in} {own}".strip()
        if sublists and _introduces(own):
            inherited = text
        else:
            inherited = lead_in
            if own and not _CONTENTS_LINK.fullmatch(own):
                yield Entry(f"line {_line(item)}", text, [heading])
        for sublist in sublists:
            yield from _entries(sublist, heading, inherited)
