"""Where the rulings are kept, and how those of a past moment are found."""

from sqlalchemy import bindparam, insert, select

from memory_service.ledger.facts import Ruling, retracted_by
from memory_service.ledger.log import Event, Log, decode_fact
from memory_service.ledger.sql import Statement, matching, upsert

from . import tables
from .codec import pack, unpacker
from .mentions import event_column
from .rulings import Rulings

_index = tables.ruling_events
_STATE = Statement(select(tables.rulings.c.state).where(*matching(tables.rulings, "project")))
_HISTORY = Statement(
    select(_index.c.seq, event_column(_index, "body"))
    .where(*matching(_index, "project"), _index.c.seq <= bindparam("until"))
    .order_by(_index.c.seq)
)
_ADD = Statement(insert(_index))
_SAVE = upsert(tables.rulings, "state")
_unpack = unpacker(Rulings)

_MOST_CACHED = 4_096
_cache: dict[str, tuple[str, Rulings]] = {}


def load(log: Log, stamp: str) -> Rulings:
    """`stamp` is the hash of the last ruling event, which fixes everything before it."""
    cached_stamp, rulings = _cache.get(log.project, ("", None))
    if rulings is None or cached_stamp != stamp:
        row = log.session.first(_STATE, project=log.project)
        rulings = Rulings() if row is None else _unpack(row[0])
        if len(_cache) >= _MOST_CACHED:
            _cache.clear()
        _cache[log.project] = (stamp, rulings)
    return rulings


def forget(log: Log) -> None:
    _cache.pop(log.project, None)


def save(log: Log, rulings: Rulings) -> None:
    log.session.add(_SAVE, {"project": log.project, "state": pack(rulings)})


def as_of(log: Log, until: int) -> Rulings:
    rows = log.session.rows(_HISTORY, project=log.project, until=until)
    return Rulings.replay([(seq, decode_fact(body)) for seq, body in rows])


def advance(log: Log, rulings: Rulings, event: Event) -> Rulings:
    """The rulings after one more ruling event."""
    log.session.add(_ADD, {"project": log.project, "seq": event.seq})
    if any(isinstance(log[seq].fact, Ruling) for seq in retracted_by(event.fact)):
        return as_of(log, event.seq)
    advanced = rulings.copy()
    advanced.apply(event.seq, event.fact)
    return advanced
