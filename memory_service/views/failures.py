"""How often each failure signature has been seen."""

from sqlalchemy import bindparam, insert, null, select, update

from memory_service.ledger.facts import FailureSeen
from memory_service.ledger.log import Event, Log
from memory_service.ledger.sql import Statement, matching

from .codec import fingerprint
from .tables import failures

_count = failures.c["count"]
_COUNTS = select(failures.c.first, _count).where(*matching(failures, "project"))
_OF_SIGNATURE = Statement(_COUNTS.where(*matching(failures, "fingerprint")))
_AFTER = Statement(
    _COUNTS.where(
        failures.c.first > bindparam("after"), _count.between(bindparam("least"), bindparam("most"))
    )
    .order_by(failures.c.first)
    .limit(bindparam("limit"))
)
_ADD = Statement(insert(failures))
_CHANGE = update(failures).where(
    failures.c.project == bindparam("name"), failures.c.first == bindparam("seq")
)
_RECOUNT = Statement(_CHANGE.values(count=_count + bindparam("change")))
_BLANK = Statement(_CHANGE.values(fingerprint=null()))


def find(log: Log, signature: str) -> tuple[int, int] | None:
    """The first observation with this signature, and how many stand."""
    return log.session.first(_OF_SIGNATURE, project=log.project, fingerprint=fingerprint(signature))


def after(log: Log, seq: int, counts: range, limit: int) -> list[tuple[int, int]]:
    bounds = {"least": counts[0], "most": counts[-1]}
    return log.session.rows(_AFTER, project=log.project, after=seq, limit=limit, **bounds)


def add(log: Log, event: Event, fact: FailureSeen) -> None:
    if fact.first != event.seq:
        recount(log, fact, +1)
        return
    signature = event.prose.signature
    row = {"project": log.project, "first": event.seq, "count": 1}
    log.session.add(_ADD, {**row, "fingerprint": signature and fingerprint(signature)})


def blank(log: Log, seq: int) -> None:
    log.session.execute(_BLANK, name=log.project, seq=seq)


def recount(log: Log, fact: FailureSeen, change: int) -> None:
    log.session.execute(_RECOUNT, name=log.project, seq=fact.first, change=change)
