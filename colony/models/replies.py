"""Finding the answer in what a model wrote."""

import re

_FENCED = re.compile(
    r"(?<!`)(`{3,}+)[ \t]*+[\w+#-]*+[ \t]*+\r?\n(.*?)(?:^ {0,8}\1|(?<!`)\1[ \t]*+\r?$|\Z)",
    re.S | re.M,
)
_PROSE_LINE = re.compile(r"[A-Z*][\w*']*[,:]? [\w`]+ [^;{}=]*[.:!]")


def code_in(text: str) -> str:
    """The longest fenced block, or else the text without the prose around it."""
    if blocks := [block[2] for block in _FENCED.finditer(text)]:
        return str(max(blocks, key=len)).strip()
    lines = text.splitlines()
    start = next((i for i, line in enumerate(lines) if not _is_chatter(line)), 0)
    end = next((i for i in range(start + 1, len(lines)) if _is_prose(lines[i])), len(lines))
    return "\n".join(lines[start:end]).strip()


def _is_chatter(line: str) -> bool:
    return not line.strip() or _is_prose(line)


def _is_prose(line: str) -> bool:
    return bool(_PROSE_LINE.fullmatch(line.rstrip()))
