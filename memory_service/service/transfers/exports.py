"""The log as it is stored, for another store to take in."""

from msgspec import UNSET, Raw

from lessonledger.wire import transfers as wire
from lessonledger.wire.common import Page, Request
from memory_service.ledger.chain import Head, Record
from memory_service.ledger.log import Log, as_datetime, project_names

from .. import tokens
from ..dispatch import handles
from ..project import Project

_PAGE_CHARACTERS = 4_000_000
_FETCH = 250


@handles(wire.LIST_CHAIN_ENDS, "read")
def list_chain_ends(project: Project, _: Request) -> Page[wire.ChainEnd]:
    with project.database.reading() as session:
        return Page([_end_of(Log(session, name)) for name in project_names(session)], None)


# It shows no more than the list of events, and a backup job should hold no greater right.
@handles(wire.EXPORT, "read")
def export_events(project: Project, query: wire.ExportQuery) -> Page[wire.ExportedEvent]:
    """Reads only the log, so that it works whatever state the views are in."""
    events: list[wire.ExportedEvent] = []
    size = 0
    with project.database.reading() as session:
        for record in Log(session, project.name).records(query.after, min(_FETCH, query.limit)):
            if record.seq > query.until:
                break
            events.append(_exported(record))
            size += len(record.body) + len(record.prose or "") + len(record.labels or "")
            if len(events) == query.limit or size > _PAGE_CHARACTERS:
                return Page(events, record.seq if record.seq < query.until else None)
    return Page(events, None)


def _exported(record: Record) -> wire.ExportedEvent:
    return wire.ExportedEvent(
        project=record.project,
        seq=record.seq,
        at=as_datetime(record.at),
        kind=record.kind,
        fact=Raw(record.body),
        prose=Raw(record.prose or "null"),
        key=record.key,
        salt=record.salt,
        text_hash=record.text_hash,
        request_hash=record.request_hash,
        labels=Raw(record.labels) if record.labels else UNSET,
        labels_hash=record.labels_hash,
        hash=record.hash,
    )


def _end_of(log: Log) -> wire.ChainEnd:
    """Looks past the head, so that a damaged one cannot keep events out of an export."""
    last: Head | Record = log.head
    for record in log.records(log.head.seq):
        last = record
    return wire.ChainEnd(
        log.project, last.seq, as_datetime(last.at), last.hash, tokens.exist(log.session)
    )
