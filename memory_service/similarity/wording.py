"""The form that two spellings of one text share.

Spacing, quotation marks, closing punctuation and the case of plain words do not count. Symbols and
the case of code do. Whatever could be either is kept, since a miss costs less than a false merge.
"""

import re
import unicodedata
from functools import lru_cache

_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("‘’‚‛ʼ", "'")
    | dict.fromkeys("“”„‟«»「」『』", '"')
    | dict.fromkeys("\u00ad\u200b\u2060\ufeff", "")  # invisible, and never part of a spelling
    | {"\u2010": "-", "\u2011": "-", "…": "..."}
    | {chr(code): chr(code - 0xFEE0) for code in range(0xFF01, 0xFF5F)}  # full-width ASCII
)
_BULLETS = ("- ", "* ", "• ")
_FULL_STOPS = ".。｡।۔։።။។"
_CLOSERS = _FULL_STOPS + "!?;؟"
_QUOTED = re.compile(r"""(?<![^\s(])(["'])([^\W\d][\w ./-]*)\1(?![^\s.,;:!?)])""")
_CODE_SPAN = re.compile(r"(?<!\S)`([^`]+)`(?![^\s.,;:!?)])")
_TIGHT_COMMA = re.compile(r"(?<=[^\W\d_]{2}),(?=[^\W\d_]{2})")
_PLAIN_WORD = re.compile(r"""[("'¿¡]*([^\W\d_]+(?:['-][^\W\d_]+)*)[)"',;:.!?]*""")

# Values whose quotes or case decide what a program makes of them.
_LITERALS = frozenset({"true", "false", "null", "none", "nil", "nan", "undefined"})
# What people shout for emphasis. Any other capitals among lower case may be a name, as PATH is.
EMPHASIS = frozenset(
    "always never not no don't do must should only avoid before after every first ever "  # noqa: SIM905
    "cannot can't important note warning please".split()
)


@lru_cache(maxsize=2048)
def canonical(text: str) -> str:
    """Return a form that is equal for two texts exactly when they are one lesson."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.translate(_TYPOGRAPHY))
    text = " ".join(text.split())
    if not any(map(str.isalnum, text)):
        return text
    if text.startswith(_BULLETS) and text[2].isalpha():
        text = text[2:]
    text = _without_closers(text)
    if text[0] == text[-1] and text[0] in "\"'" and text.count(text[0]) == 2 and " " in text:
        text = _without_closers(text[1:-1].strip())
    if "," in text:
        text = _TIGHT_COMMA.sub(", ", text)
    if '"' in text or "'" in text:
        text = _without_quotes(text)
    text = _fold_plain_words(text)
    return _CODE_SPAN.sub(r"\1", text) if "`" in text else text


def _without_closers(text: str) -> str:
    """Drop what ends a sentence, but not what ends `git add .`, `./...` or `$?`."""
    body = text.rstrip(_CLOSERS)
    ending, last = text[len(body) :], body[-1]
    if not ending:
        return text
    if last == " ":
        return text if ending.isascii() else body[:-1]
    after_word = last.isalnum() or last in ")]\"'`" or not last.isascii()
    if after_word and (ending[-1] != "." or not ending.strip(".")):
        return body
    if ending[-1] in _FULL_STOPS and text[-2] not in "./":
        return text[:-1]
    return text


def _without_quotes(text: str) -> str:
    """Unquote words, unless the text sets one way of quoting against another."""
    spans = _QUOTED.findall(text)
    if len({mark for mark, _ in spans}) != 1:
        return text
    elsewhere = set(re.findall(r"\w+", _QUOTED.sub("", text)))
    if any(words in elsewhere or words.lower() in _LITERALS for _, words in spans):
        return text
    return _QUOTED.sub(r"\2", text)


def _fold_plain_words(text: str) -> str:
    if text.islower():
        return text
    tokens = text.split(" ")
    shouted = len(tokens) > 2 and text.isupper()
    titled = len(tokens) > 2 and text.istitle()
    in_code = False
    for position, token in enumerate(tokens):
        if "`" in token:
            in_code ^= token.count("`") % 2 == 1
        elif not in_code and not token.islower() and (plain := _PLAIN_WORD.fullmatch(token)):
            opens = position == 0 or tokens[position - 1][-1] in ".!?:"
            if shouted or titled or _is_prose(plain[1], opens_sentence=opens):
                tokens[position] = token.lower()
    return " ".join(tokens)


def _is_prose(word: str, *, opens_sentence: bool) -> bool:
    if len(word) == 1:
        return word == "I" or (word == "A" and opens_sentence)
    if word[1:].islower():
        return opens_sentence or word.lower() not in _LITERALS
    return word.lower() in EMPHASIS
