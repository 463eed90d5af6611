"""Which new rule is an old one in another spelling, and which is an edit of one."""

import re
from collections.abc import Iterator, Sequence

from lessonledger.wire.rule_files import NewRule
from memory_service.views.lessons import LessonRecord

_TOKEN = re.compile(r"(?:(?<!\S)(?:[-*+]|\d+[.)]) +)|(\w+|[^\w\s*:.#])")
# A script with no spaces is compared character by character.
_TERM = re.compile(r"[\u0e00-\u0eff\u3040-\u9fff]|\w+")
_ALIKE = 0.5
_ALIKE_ELSEWHERE = 0.65
_REACH = 100


def words(text: str) -> str:
    """Without bullets, emphasis and layout. Each word has a space on both sides."""
    return "".join(f" {word} " for word in _TOKEN.findall(text.casefold()) if word)


def spellings(text: str) -> Iterator[tuple[str, str]]:
    """Each way to read a rule of release 0.1, which put a lead-in and a colon before its text."""
    yield "", words(text)
    for colon in re.finditer(r":[*_]* ", text):
        if rest := words(text[colon.end() :]):
            yield words(text[: colon.end()]), rest


def fragments(
    old: Sequence[LessonRecord], new: Sequence[NewRule]
) -> Iterator[tuple[LessonRecord, int]]:
    """What release 0.1 cut out of a nested list or a skill, with the position of the whole."""
    unfiled = [record for record in old if not record.in_file]
    wholes = {n: words(rule.text) for n, rule in enumerate(new) if unfiled and "\n" in rule.text}
    for record in unfiled:
        readings = list(spellings(record.text))
        for position, whole in wholes.items():
            over = whole + words(" ".join(new[position].context))
            if any(text in whole and lead_in in over for lead_in, text in readings):
                yield record, position
                break


def edits(old: Sequence[LessonRecord], new: Sequence[NewRule]) -> dict[int, LessonRecord]:
    """Maps each new rule's position to the old rule that it edits, pairing the most alike first."""
    terms = [_terms(record.text) for record in old]
    skills = {record.skill: index for index, record in enumerate(old) if record.skill}
    scored = []
    for position, rule in enumerate(new):
        if rule.skill:
            scored += (
                [(-2.0, position, skills[rule.skill.name])] if rule.skill.name in skills else []
            )
            continue
        own, middle = _terms(rule.text), position * len(old) // len(new)
        # Only nearby, so that the time stays linear when a long file is rewritten.
        for index in range(max(middle - _REACH, 0), min(middle + _REACH, len(old))):
            is_beside = old[index].context == tuple(rule.context)
            shared = 2 * len(own & terms[index]) / (len(own) + len(terms[index]) or 1)
            enough = _ALIKE if is_beside or not old[index].in_file else _ALIKE_ELSEWHERE
            if shared >= enough and not old[index].skill:
                scored.append((-shared - is_beside, position, index))
    pairs: dict[int, LessonRecord] = {}
    taken = set[int]()
    for _, position, index in sorted(scored):
        if position not in pairs and index not in taken:
            pairs[position] = old[index]
            taken.add(index)
    return pairs


def _terms(text: str) -> set[str]:
    return set(_TERM.findall(text.casefold()))
