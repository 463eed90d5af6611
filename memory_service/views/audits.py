"""Finding audits and their pairs in the log, by the index that finds a lesson's events."""

from collections.abc import Iterator

from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log

from . import mentions

_ALL = "audits"
_PAGE = 1_000


def add(log: Log, event: Event) -> None:
    match fact := event.fact:
        case facts.AuditOpened():
            mentions.put(log, _ALL, event.seq)
        case facts.PairRun():
            mentions.put(log, facts.audit_id(fact.audit), event.seq)
        case facts.AuditEnded():
            mentions.put(log, _ending_of(fact.audit), event.seq)


def opened(log: Log, after: int = 0) -> Iterator[Event]:
    return map(log.__getitem__, _seqs(log, _ALL, after))


def pair_seqs(log: Log, audit: int, after: int = 0) -> Iterator[int]:
    return _seqs(log, facts.audit_id(audit), after)


def ending(log: Log, audit: int) -> Event | None:
    """The last event that ended an audit. There may be several, if it was given more budget."""
    seq = max(_seqs(log, _ending_of(audit), 0), default=None)
    return None if seq is None else log[seq]


def _seqs(log: Log, name: str, after: int) -> Iterator[int]:
    while seqs := mentions.seqs(log, [name], after, _PAGE):
        yield from seqs
        after = seqs[-1]


def _ending_of(audit: int) -> str:
    return f"{facts.audit_id(audit)}/end"
