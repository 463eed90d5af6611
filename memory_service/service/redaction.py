"""Erasing text for good, while the chain still verifies and the counts stay."""

import re
import secrets
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from lessonledger.errors import InvalidInputError, NotFoundError
from lessonledger.wire.common import LESSON_ID, Scalar, as_term
from memory_service.ledger import labels
from memory_service.ledger.chain import Record
from memory_service.ledger.facts import LessonWritten, Prose, Redacted
from memory_service.ledger.log import NO_PROSE, Event, Log, decode_fact
from memory_service.views import tables, vectors
from memory_service.views.project import Views, rebuild

from . import lookup
from .project import Project
from .writing import append

_PSEUDONYM = re.compile(r"\[redacted [0-9a-f]{12}\]")
_NAMES = ("agent", "suspect", "model", "into", "follows", "metric", "name", "also", *labels.FIELDS)


class Redaction(NamedTuple):
    seq: int | None
    """The event that records it; None if there was nothing left to erase."""
    events: list[int]
    chained: dict[str, list[int]]
    """By field, the events that hold the text in the chain itself, where it cannot be erased."""
    in_other_case: list[int]


def redact(
    project: Project, targets: Iterable[str], containing: str | None, agent: str, reason: str
) -> Redaction:
    """A target is an event's `seq`, or a lesson's id for all its wordings. Follow it with `scrub`.

    Targets lose their free text. So do the events `containing` a text, and each of their labels
    that holds it becomes a pseudonym.
    """
    search = _Search(containing)
    if search.is_in([reason, agent]):
        raise InvalidInputError(
            "The reason or the agent's name holds the text to redact, and would keep it in the log"
        )
    # A transaction of its own, since no other write may go on with views that it has rebuilt.
    with project.database.writing(project.name) as session:
        views = project.store.cache.take(session, project.name)
        log, named = views.log, {seq for target in targets for seq in _named(views, target)}
        search.read(log)
        found = _with_repeats(views, named | search.erasable)
        blanked = sorted(seq for seq in found if log[seq].prose != NO_PROSE)
        if not (erased := sorted({*blanked, *search.relabelled})):
            return Redaction(None, [], search.chained, search.in_other_case)
        has_vectors = any(log[seq].prose.task or log[seq].prose.signature for seq in blanked)
        for seq in blanked:
            log.blank(seq)
        for wording in _wordings(views, blanked):
            vectors.erase(log, wording)
        if has_vectors:
            views.topics.forget()
        fact = Redacted(agent=agent, events=blanked, labels=log.relabel(search.relabelled))
        event = append(views, fact, Prose(reason=reason))
        views.save()
        if search.relabelled:  # any view may be keyed by a label
            rebuild(log)
    return Redaction(event.seq, erased, search.chained, search.in_other_case)


def scrub(project: Project) -> None:
    """Clear the old copies of what was redacted out of the database's files."""
    views = [*tables.metadata.tables, *tables.caches.tables]
    project.database.scrub(["texts", "labels", "repeats", *views])


class _Search:
    """Where a text is in a log. An e-mail address is found in any case, and other text as given."""

    def __init__(self, text: str | None) -> None:
        self._text = text or ""
        self._pattern = re.compile(re.escape(self._text), re.IGNORECASE * ("@" in self._text))
        self._pseudonyms = defaultdict[str, str](lambda: f"[redacted {secrets.token_hex(6)}]")
        self.erasable: set[int] = set()
        self.relabelled: dict[int, str] = {}
        self.chained = defaultdict[str, list[int]](list)
        self.in_other_case: list[int] = []

    def read(self, log: Log) -> None:
        as_stored = msgspec.json.encode(self._text).decode()[1:-1].casefold()
        for record in log.records() if self._text else ():
            whole = f"{record.body}{record.key}{record.labels}{record.prose}"
            if as_stored in whole.casefold() or '"binaries"' in whole:
                self._look_into(record)

    def is_in(self, value: object) -> bool:
        return bool(self._text) and any(map(self._pattern.search, _texts(value)))

    def _look_into(self, record: Record) -> None:
        # Looked for again in the values alone, so that a field's name does not match.
        prose = list(msgspec.structs.astuple(Event.of(record).prose))
        old = labels.of(record.labels and labels.decode(record.labels))
        if (new := labels.changed(old, self._pseudonymous)) != old:
            self.relabelled[record.seq] = labels.stored(new)
        if new != old or self.is_in(prose):
            self.erasable.add(record.seq)
        elif any(self._text.casefold() in t.casefold() for t in _texts([prose, [*old.values()]])):
            self.in_other_case.append(record.seq)
        fact = decode_fact(record.body)
        chained = {name: getattr(fact, name, None) for name in _NAMES} | {"key": record.key}
        for field, value in chained.items():
            if self.is_in(list(value) if field == "also" and value else value):
                self.chained[field].append(record.seq)

    def _pseudonymous(self, value: Scalar) -> Scalar:
        """Equal values stay equal, and different ones different."""
        return self._pseudonyms[as_term(value).casefold()] if self.is_in(value) else value


def _texts(value: object) -> Iterator[str]:
    if isinstance(value, dict | list):
        for each in [*value, *value.values()] if isinstance(value, dict) else value:
            yield from _texts(each)
    elif isinstance(value, bytes):
        yield value.decode(errors="replace")
    elif value is not None and not _PSEUDONYM.fullmatch(str(value)):
        yield str(value)


def _named(views: Views, target: str) -> list[int]:
    if LESSON_ID.fullmatch(target):
        wordings = views.rulings.wordings(lookup.root_by_id(views, target).id)
        return [views.lessons[wording].seq for wording in wordings]
    is_seq = target.isascii() and target.isdigit() and len(target) < 19
    if not is_seq or views.log.get(int(target)) is None:
        raise NotFoundError(f"{target[:40]!a} is no event or lesson of {views.log.project!r}")
    return [int(target)]


def _wordings(views: Views, seqs: Iterable[int]) -> set[str]:
    facts = (views.log[seq].fact for seq in seqs)
    return {fact.wording for fact in facts if isinstance(fact, LessonWritten)}


def _with_repeats(views: Views, seqs: set[int]) -> set[int]:
    """Each time that a lesson was written down again, its text was too."""
    return seqs.union(*map(views.lessons.times_written, _wordings(views, seqs)))
