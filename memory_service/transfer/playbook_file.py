"""The playbook as Markdown, between two comments that let it be read back exactly."""

import re
from collections.abc import Iterable

from markdown_it import MarkdownIt

_BEGIN, _END = "<!-- lessonledger playbook 1 -->", "<!-- end of lessonledger playbook -->"
_BEGINNING = re.compile(rf"^{_BEGIN} *$", re.MULTILINE)
_ITEM = re.compile(r"[-*+] +(?=\S)")

_CONTROL = r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029]"
_ACTIVE = re.compile(
    rf"[\\`*_\[\]<>$|&~#]|(?<![^\s])[-+=]|(?<=\d)[.)](?=\s|$)|(?P<control>{_CONTROL})"
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])|&#([1-9]\d{0,3});")
_HARMLESS = frozenset(
    (
        *("paragraph_open", "paragraph_close", "inline", "text", "softbreak"),
        *("code_inline", "fence", "em_open", "em_close", "strong_open", "strong_close"),
    )
)
_parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def as_markdown(model: str, lessons: Iterable[str]) -> str:
    items = "".join(_item(text if _is_harmless(text) else _escaped(text)) for text in lessons)
    return f"{_BEGIN}\n## Lessons for {_escaped(' '.join(model.split()))}\n\n{items}\n{_END}\n"


def has_playbook(text: str) -> bool:
    return bool(_BEGINNING.search(text))


def take_playbooks(text: str) -> tuple[dict[int, str], str]:
    """The lessons of the playbooks in a file, by line, and the file with their lines left blank."""
    lines = text.split("\n")
    items: dict[int, list[str]] = {}
    inside, item = False, None
    for index, line in enumerate(lines):
        if line.rstrip() in (_BEGIN, _END):
            inside, item = line.rstrip() == _BEGIN, None
        elif inside and (bullet := _ITEM.match(line)):
            item = items[index + 1] = [line[bullet.end() :].rstrip()]
        elif item is not None and (not line.strip() or line.startswith("  ")):
            item.append(line[2:].rstrip())
        else:
            item = None
            continue
        lines[index] = ""
    return {number: _unescaped("\n".join(item)) for number, item in items.items()}, "\n".join(lines)


def _item(text: str) -> str:
    return "- " + re.sub(r"\n(?!\n)", "\n  ", text.strip()) + "\n"


def _is_harmless(text: str) -> bool:
    """Whether a lesson uses at most code and emphasis, and so may stand as it was written."""
    if _ESCAPE.search(text) or re.search(_CONTROL, text):
        return False
    definitions: dict[str, object] = {}
    blocks = _parser.parse(_item(text), definitions)[2:-2]
    tokens = [*blocks, *(child for block in blocks for child in block.children or ())]
    words = "".join(token.content for token in tokens if token.type == "text")
    plain = bool(blocks) and not definitions and all(token.type in _HARMLESS for token in tokens)
    # GitHub sets $x$ as mathematics, and a leading [x] as a checkbox.
    return plain and words.count("$") < 2 and not words.startswith("[")


def _escaped(text: str) -> str:
    return _ACTIVE.sub(lambda m: f"&#{ord(m[0])};" if m["control"] else f"\\{m[0]}", text)


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda match: match[1] or chr(int(match[2])), text)
