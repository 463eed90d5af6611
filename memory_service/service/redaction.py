"""Blanking free text for good, while the chain still verifies and the counts stay."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from lessonledger.errors import InvalidInputError, NotFoundError
from lessonledger.wire.common import LESSON_ID
from memory_service.ledger.facts import LessonWritten, Prose, Redacted
from memory_service.ledger.log import NO_PROSE, Event
from memory_service.views import vectors
from memory_service.views.project import Views

from . import lookup
from .project import Project
from .writing import append


class Redaction(NamedTuple):
    seq: int | None
    """The event that records it; None if there was no text left to blank."""
    events: list[int]


def redact(
    project: Project, targets: Iterable[str], containing: str | None, agent: str, reason: str
) -> Redaction:
    """A target is an event's `seq`, or a lesson's id for all its wordings.

    Follow it with `Database.scrub`, which clears old copies out of the files.
    """
    if containing and containing in reason:
        raise InvalidInputError("The reason holds the text to redact, and would keep it in the log")

    def work(views: Views) -> Redaction:
        named = {seq for target in targets for seq in _named(views, target)}
        if containing:
            named.update(_containing(views, containing))
        seqs = sorted(
            seq for seq in _with_repeats(views, named) if views.log[seq].prose != NO_PROSE
        )
        if not seqs:
            return Redaction(None, [])
        for seq in seqs:
            views.log.blank(seq)
        event = append(views, Redacted(agent=agent, events=seqs), Prose(reason=reason))
        for wording in _wordings(views, seqs):
            vectors.erase(views.log, wording)
        return Redaction(event.seq, seqs)

    return project.write(work)


def _named(views: Views, target: str) -> list[int]:
    if LESSON_ID.fullmatch(target):
        wordings = views.rulings.wordings(lookup.root_by_id(views, target).id)
        return [views.lessons[wording].seq for wording in wordings]
    is_seq = target.isascii() and target.isdigit() and len(target) < 19
    if not is_seq or views.log.get(int(target)) is None:
        raise NotFoundError(f"{target[:40]!a} is no event or lesson of {views.log.project!r}")
    return [int(target)]


def _containing(views: Views, text: str) -> Iterator[int]:
    as_stored = msgspec.json.encode(text).decode()[1:-1]
    for record in views.log.records():
        if as_stored in (record.prose or ""):
            values = msgspec.to_builtins(Event.of(record).prose).values()
            # Looked for again in the values alone, so that a field's name does not match.
            if as_stored in msgspec.json.encode(list(values)).decode():
                yield record.seq


def _wordings(views: Views, seqs: Iterable[int]) -> set[str]:
    facts = (views.log[seq].fact for seq in seqs)
    return {fact.wording for fact in facts if isinstance(fact, LessonWritten)}


def _with_repeats(views: Views, seqs: set[int]) -> set[int]:
    """Each time that a lesson was written down again, its text was too."""
    return seqs.union(*map(views.lessons.times_written, _wordings(views, seqs)))
