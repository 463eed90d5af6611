"""What an import did, in words."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import eq

from lessonledger.prompts import as_prompt
from lessonledger.wire.lessons import Lesson, Remembered
from lessonledger.wire.rule_files import NewRule, RuleChange
from lessonledger.wire.transfers import Imported

from .reading.results import Reading, quoted

_SHOWN = 20
_CHARACTERS_IN_A_TOKEN = 4
_CHANGES = {
    "new": "New",
    "edited": "Edited, and starting with no evidence",
    "moved": "Moved, with their evidence",
    "joined": "Pieces that an earlier release cut out, now part of a whole rule",
    "restored": "Back, with their evidence",
    "removed": "Removed, and no longer given",
}
_RELATIONS = {
    "contradicts": ("Contradictions", "contradicts"),
    "likely_same": ("Likely duplicates, kept apart until you merge them", "may repeat"),
}


def summary(reading: Reading, imported: Imported, project: str, *, dry_run: bool) -> Iterator[str]:
    amount = (
        f"{imported.new:,} {reading.kind.removesuffix('s') if imported.new == 1 else reading.kind}"
    )
    known = f"; {imported.known:,} already there" if imported.known else ""
    verb = "Would import" if dry_run else "Imported"
    yield f"{verb} {amount} into {project!r}{known}. Read as: {reading.format}."
    yield from _first(reading.totals)
    yield from _first([f"{reading.places[r.item]}: {r.text}" for r in imported.remarks])
    if reading.folder:
        yield f"Files: {len(reading.files):,}"
        yield from _first([file.path.removeprefix(f"{reading.folder}/") for file in reading.files])
    yield from _on_changes(reading, imported.changes)
    yield from imported.notes
    if imported.lessons:
        yield from _on_lessons(reading, imported.lessons)
    if dry_run:
        yield "This was a dry run: nothing was stored."


def _on_changes(reading: Reading, changes: list[RuleChange]) -> Iterator[str]:
    if len(changes) == len(reading.items) and all(each.kind == "new" for each in changes):
        return
    for kind, heading in _CHANGES.items():
        if lines := [_change(reading, each) for each in changes if each.kind == kind]:
            yield f"{heading}: {len(lines):,}"
            yield from _first(lines)


def _change(reading: Reading, change: RuleChange) -> str:
    was = change.was and f"{quoted(change.was.text)} ({change.was.id})"
    if change.item is None:
        return str(was)
    rule = reading.items[change.item]
    assert isinstance(rule, NewRule)
    now = f"{reading.places[change.item]}: {quoted(rule.text)}"
    if change.was and change.kind == "moved":
        old, new = change.was.context, rule.context
        same = sum(takewhile(bool, map(eq, old, new)))
        return f"{now}, from {_under(old[same:])} to {_under(new[same:])}"
    return f"{now}, was {was}" if was else now


def _under(context: Sequence[str]) -> str:
    return quoted(" › ".join(line.removeprefix("# ") for line in context)) if context else "outside"


def _on_lessons(reading: Reading, answers: list[Remembered | None]) -> Iterator[str]:
    each = zip(reading.places, reading.texts, answers, strict=True)
    known = [(place, text, answer) for place, text, answer in each if answer]
    places = {answer.id: place for place, _, answer in reversed(known) if not answer.duplicate}

    def named(lesson: Lesson) -> str:
        return f"{quoted(lesson.text)} ({places.get(lesson.id, lesson.id)})"

    findings = {
        "Duplicates": [
            f"{place}: {quoted(text)} is already {answer.id}, and keeps its evidence"
            if answer.text == text and answer.id not in places
            else f"{place}: {quoted(text)} repeats {named(answer)}"
            for place, text, answer in known
            if answer.duplicate
        ]
    }
    for relation, (heading, verb) in _RELATIONS.items():
        findings[heading] = [
            f"{place}: {quoted(text)} {verb} {named(other)}"
            for place, text, answer in known
            for other in answer.related
            if other.relation == relation
        ]
    for heading, lines in findings.items():
        if lines:
            yield f"{heading}: {len(lines):,}"
            yield from _first(lines)
    yield _size({answer.id: answer for *_, answer in known})


def _size(lessons: dict[str, Lesson]) -> str:
    # Not at the top, so that an import of trials through a server does not load the service.
    from memory_service.evidence.reasons import counted

    size = len(as_prompt(lessons.values()))
    return (
        f"Size: {counted(len(lessons), 'distinct lesson')}, {size:,} characters (about "
        f"{round(size / _CHARACTERS_IN_A_TOKEN):,} tokens) in a prompt."
    )


def _first(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_SHOWN])
    if len(lines) > _SHOWN:
        yield f"  ... and {len(lines) - _SHOWN:,} more."
