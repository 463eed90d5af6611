"""Word problems from a file, and the marking of answers."""

import re
from decimal import Decimal
from pathlib import Path
from typing import Final

import msgspec

_NUMBER: Final = re.compile(r"(?:(?<![\w)])[-−]\$?)?(?:\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|\.\d+)")
_LARGEST_FILE: Final = 100_000_000


class Question(msgspec.Struct, frozen=True):
    text: str
    answer: Decimal

    def is_answered_by(self, reply: str) -> bool:
        """Up to the rounding of floats, since agents calculate in Python."""
        number = last_number(reply)
        return number is not None and abs(number - self.answer) < Decimal("1e-6")


class _Row(msgspec.Struct):
    question: str
    answer: str | int | float


def last_number(text: str) -> Decimal | None:
    numbers = _NUMBER.findall(text)
    return Decimal(re.sub("[,$]", "", numbers[-1]).replace("−", "-")) if numbers else None


def read_questions(path: Path) -> list[Question]:
    """A question that is repeated is kept once, or it could be both seen and unseen."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ValueError(f"{path} is over {_LARGEST_FILE // 10**6} MB")
        lines = path.read_text("utf-8-sig").split("\n")
    except OSError as error:
        raise ValueError(f"{path} cannot be read: {error.strerror}") from None
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    questions: dict[str, Question] = {}
    for number, line in enumerate(lines, 1):
        if line.strip():
            question = _question(line, f"{path}, line {number}")
            if questions.setdefault(question.text, question) != question:
                raise ValueError(f"{path}, line {number}, repeats a question with another answer")
    return list(questions.values())


def _question(line: str, place: str) -> Question:
    try:
        row = msgspec.json.decode(line, type=_Row)
    except (msgspec.DecodeError, RecursionError) as error:
        raise ValueError(
            f"{place}, is not a JSON object with a `question` and an `answer`: {error}"
        ) from None
    final = str(row.answer).rpartition("####")[2].strip().removeprefix("$")
    if not _NUMBER.fullmatch(final) or (answer := last_number(final)) is None:
        raise ValueError(f"{place}: the answer must be a number, or end with `#### ` and one")
    if not row.question.strip():
        raise ValueError(f"{place}: the question is empty")
    return Question(row.question.strip(), answer)
