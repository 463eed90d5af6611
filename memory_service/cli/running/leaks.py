"""Lessons that an agent would read even when an episode withholds them.

Both arms would then have the lesson, and however much it helped, it would be found useless.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from lessonledger import ConflictError, InvalidInputError, Memory
from lessonledger.methods.episodes import EpisodeOptions
from lessonledger.wire.common import as_terms
from memory_service.transfer.reading.lessons.documents import parse
from memory_service.transfer.reading.lessons.skills import is_skill_file, read_skill
from memory_service.transfer.reading.results import ReadError

from ..output import printable
from .rule_files import rule_files

_COLOUR_CODE_OR_WORD = re.compile(r"\x1b\[[\d;]*m|(\w+)")
_SENTENCE_END = re.compile(r"[.!?:;](?:\W*\s)|[。！？|]")
_SHOWN = 10


def refuse_leaks(
    memory: Memory, options: EpisodeOptions, folder: Path, named_files: Sequence[Path]
) -> None:
    files = list(rule_files(folder, named_files))
    tested = _under_test(memory, options) if files else {}
    refuse(find_leaks(tested, files, memory), tested, folder)


def find_leaks(
    tested: Mapping[str, str], files: Iterable[tuple[Path, str]], memory: Memory | None = None
) -> Iterator[tuple[Path, int, str]]:
    """The file, line and id of each copy of a `tested` text. A memory adds its other wordings."""
    for path, text in files if tested else ():
        # Skills run to thousands of list items, and each would be a question to the memory.
        items = _items(memory, text, tested) if memory and "skills" not in path.parts else ()
        for line, id in sorted({*items, *_skills(path, tested), *_sentences(text, tested)}):
            yield path, line, id


def refuse(found: Iterable[tuple[Path, int, str]], tested: Mapping[str, str], folder: Path) -> None:
    leaks = [
        f"  {path.relative_to(folder) if path.is_relative_to(folder) else path}:{line}: "
        + " ".join(tested[id].split())[:80]
        for path, line, id in found
    ]
    if leaks:
        more = [f"  and {len(leaks) - _SHOWN:,} more"] if len(leaks) > _SHOWN else []
        lines = (
            "The agent's rule files hold lessons under test, so the control would get them too:",
            *leaks[:_SHOWN],
            *more,
            "Move those lines to where the agent will not read them, or pin those that must stay.",
        )
        raise ConflictError(printable("\n".join(lines)))


def _under_test(memory: Memory, options: EpisodeOptions) -> dict[str, str]:
    """The text of each lesson that the episode could withhold by chance, by its id."""
    lessons = memory.lessons()
    if not options.get("holdout"):
        family, named = options.get("family"), options.get("lessons")
        ids = None if named is None else {memory.lesson(each).id for each in named}
        lessons = [
            each
            for each in (lessons if options.get("limit") != 0 else ())
            if family in (None, each.family) and (ids is None or each.id in ids)
        ]
    conditions = as_terms(options.get("conditions") or {})
    return {
        each.id: each.text
        for each in lessons
        if not (each.pinned or each.archived or each.awaits_approval)
        and as_terms(each.scope) <= conditions
    }


def _items(memory: Memory, text: str, tested: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """Finds tested rules by parsing the file as `import` does, so that merged wordings match."""
    by_text = {wording: id for id, wording in tested.items()}
    for rule in parse(text.replace("\0", "").encode()).rules:
        id = by_text.get(rule.text)
        # The question is refused for a long rule, and for words that stand under two headings.
        with suppress(InvalidInputError):
            id = id or memory.should_act(rule.text).lesson
        if id and id in tested:
            yield rule.line, id


def _skills(path: Path, tested: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """Finds any version of a skill under test, by its name."""
    with suppress(ReadError, OSError):
        title = read_skill(path).title if is_skill_file(path) else None
        yield from ((1, id) for id, text in tested.items() if title and text.startswith(title))


def _sentences(text: str, tested: Mapping[str, str]) -> Iterator[tuple[int, str]]:
    """Finds lessons that stand as whole sentences, however they are wrapped or marked up."""
    words: list[str] = []
    line_of_start: dict[int, int] = {}
    for number, line in enumerate(text.split("\n"), 1):
        for sentence in _SENTENCE_END.split(line):
            line_of_start[len(words)] = number
            words += _words(sentence)
    starts = defaultdict[str, list[int]](list)
    for start in line_of_start.keys() - {len(words)}:
        starts[words[start]].append(start)
    ends = {*line_of_start, len(words)}
    for id, wording in tested.items():
        wanted = list(_words(wording))
        for start in starts[wanted[0]] if wanted else ():
            if (end := start + len(wanted)) in ends and words[start:end] == wanted:
                yield line_of_start[start], id


def _words(text: str) -> Iterable[str]:
    return filter(None, _COLOUR_CODE_OR_WORD.findall(text.casefold()))
