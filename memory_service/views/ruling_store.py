"""Where the rulings are kept: the list of their events, and a snapshot now and then."""

from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import bindparam, insert, select

from memory_service.ledger.facts import Fact, retracted_by
from memory_service.ledger.log import Event, Log, decode_fact
from memory_service.ledger.sql import Statement, matching, upsert

from . import tables
from .codec import pack, unpacker
from .mentions import event_column
from .rulings import Changes, Rulings

_index = tables.ruling_events
_SNAPSHOT = Statement(select(tables.rulings.c.state).where(*matching(tables.rulings, "project")))
_RANGE = (
    select(_index.c.seq)
    .where(*matching(_index, "project"))
    .where(_index.c.seq > bindparam("after"), _index.c.seq <= bindparam("until"))
)
_SEQS = Statement(_RANGE)
_BETWEEN = Statement(_RANGE.add_columns(event_column(_index, "body")).order_by(_index.c.seq))
_ADD = Statement(insert(_index))
_SAVE = upsert(tables.rulings, "state")
_unpack = unpacker(Rulings)


class Stamp(NamedTuple):
    """The last ruling event. Its hash fixes everything that the rulings were made from."""

    seq: int = 0
    hash: str = ""
    rebuilt_at: int = 0
    """After a rebuild, no process goes on using what it read before."""


_latest: dict[str, tuple[Stamp, Rulings]] = {}
_MOST_PROJECTS = 4_096


def load(log: Log, stamp: Stamp) -> Rulings:
    """The rulings in force, caught up from the last that this process saw, or from the snapshot."""
    known, rulings = _latest.get(log.project) or (Stamp(), Rulings())
    if known == stamp:
        return rulings
    is_earlier = 0 < known.seq < stamp.seq and known.rebuilt_at == stamp.rebuilt_at
    if is_earlier and log[known.seq].hash == known.hash:
        rulings = rulings.copy()
    else:
        row = log.session.first(_SNAPSHOT, project=log.project)
        rulings = Rulings() if row is None else _unpack(row[0])
    rulings = _extended(log, rulings, _between(log, rulings.last_event, stamp.seq))
    share(log, stamp, rulings)
    return rulings


def share(log: Log, stamp: Stamp, rulings: Rulings) -> None:
    """Let other threads use these rulings, which must not change from now on."""
    if len(_latest) > _MOST_PROJECTS:
        _latest.clear()
    _latest[log.project] = (stamp, rulings)


def as_of(log: Log, until: int, earlier: Rulings | None = None) -> Rulings:
    """If nothing was ruled since `earlier`, that very object."""
    if earlier is None:
        return Rulings.replay(_between(log, 0, until))
    later = _between(log, earlier.last_event, until)
    return _extended(log, earlier.copy(), later) if later else earlier


def advance(log: Log, rulings: Rulings, event: Event) -> tuple[Rulings, Changes]:
    """Take in one more ruling event. The rulings that are passed in may be changed."""
    log.session.add(_ADD, (log.project, event.seq))
    if undoes := _undoes_a_ruling(log, event.fact):
        before, rulings = rulings, as_of(log, event.seq)
        changes = rulings.changes_since(before)
    else:
        changes = rulings.apply(event.seq, event.fact)
    # A snapshot costs more as the rulings grow, so they are taken ever further apart.
    if undoes or rulings.events % 2 ** max(rulings.events.bit_length() - 4, 0) == 0:
        log.session.add(_SAVE, (log.project, pack(rulings)))
    return rulings, changes


def _extended(log: Log, rulings: Rulings, later: Sequence[tuple[int, Fact]]) -> Rulings:
    if any(_undoes_a_ruling(log, fact) for _, fact in later):
        return as_of(log, later[-1][0])
    for seq, fact in later:
        rulings.apply(seq, fact)
    return rulings


def _undoes_a_ruling(log: Log, fact: Fact) -> bool:
    if not (targets := set(retracted_by(fact))):
        return False
    rows = log.session.rows(_SEQS, project=log.project, after=min(targets) - 1, until=max(targets))
    return any(seq in targets for (seq,) in rows)


def _between(log: Log, after: int, until: int) -> list[tuple[int, Fact]]:
    rows = log.session.rows(_BETWEEN, project=log.project, after=after, until=until)
    return [(seq, decode_fact(body)) for seq, body in rows]
