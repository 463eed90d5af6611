"""What is left of a failure's text once all that varies between repeats of it is taken out."""

import re

_MOST_CHARACTERS = 500
_FILE = (
    r"[\w.-]{1,100}\.(?:pyc?|[cm]?[jt]sx?|java|kt|rb|go|rs|cpp|cc|php|sh|json|ya?ml|csv|txt|log)"
)

# A Python frame with its line of source and carets, or a JavaScript or Java one.
_FRAME = re.compile(
    r'^[ \t]{0,40}File "[^"\n]*", line \d+.*(?:\n {4}.*)*|^[ \t]{1,40}at \S.*'
    r"|^Traceback \(most recent call last\):",
    re.MULTILINE,
)
_VARYING = [
    (re.compile(pattern, re.IGNORECASE), replacement)
    for pattern, replacement in [
        (r"\x1b\[[\d;]{0,40}m", ""),  # a terminal's colours
        (r"(?<![\w+.-])[a-z][\w+.-]{1,20}://[^\s'\"<>)]+", "<path>"),
        (r"(['\"])(?:[a-z]:\\|~?/)[^'\"]{1,300}\1", r"\1<path>\1"),
        # A closing tag is no path.
        (r"(?<![\w./\\~-])(?!(?<=<)/[\w:-]+>)(?:[a-z]:|~|\.{1,2})?[/\\][\w.@~/\\-]*\w", "<path>"),
        (r"(?<![\w./\\-])[\w.-]+(?:[/\\][\w.-]+){2,}", "<path>"),
        (rf"(?<![\w./\\-])(?:[\w.-]+[/\\]{_FILE}\b|{_FILE}(?=:\d|\(\d|['\"]?,? line))", "<path>"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b|\b0x[0-9a-f]+\b", "#"),
        (r"(?<![a-z0-9])(?:(?=[a-f]*\d)[0-9a-f]{6,}|[a-f]{12,})(?![a-z0-9])", "#"),
        # A random token mixes letters and digits again and again, unlike utf8 or float64.
        (r"(?<![a-z0-9])(?=[a-z]*\d+[a-z]+\d)[a-z0-9]{6,}", "#"),
        (r"\b(?:req|msg|run|job|task|call|user|session|id)[_-](?=[a-z]*\d)[a-z0-9]+", "#"),
        (r"(?:(?<!\w)[-+])?(?<!\d)\d+(?:[.,:-]\d+)*(?:e[-+]?\d+)?", "#"),
        (r"[ ,(]{0,3}(?:\b(?:at|on) )?\b(?:line|ln|column|col|position|char|offset):? #\)?", ""),
        (r"(?<=>)(?::#|\(#\))", ""),
    ]
]


_ERROR = re.compile(r"\b(?:[A-Z]\w{0,60})?(?:Error|Exception)\b(?::|$)")


def is_error(signature: str) -> bool:
    """Whether a program raised it, so that each word of it matters."""
    return _ERROR.search(signature) is not None


def signature(text: str) -> str:
    """Names in quotes stay: a missing 'walls' and a missing 'foes' are different failures."""
    words = (_FRAME.sub("", text).strip() or text).split()
    result = " ".join(words)
    for pattern, replacement in _VARYING:
        result = pattern.sub(replacement, result)
    if len(result) > _MOST_CHARACTERS:
        # A long log names its error at the start or at the end.
        result = f"{result[: _MOST_CHARACTERS // 2]} … {result[-_MOST_CHARACTERS // 2 :]}"
    return result.strip() or "#"
