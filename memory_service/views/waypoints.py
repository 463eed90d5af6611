"""Copies of a busy lesson's fold along the way, so that refolding it need not start from nothing.

A waypoint holds until something changes what the events before it count for. It is then dropped.
"""

from collections.abc import Iterable

from msgspec import Struct
from sqlalchemy import bindparam, delete, select

from memory_service.evidence.pool import Pool
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Statement, listed, matching, upsert

from . import entries
from .codec import pack, unpacker
from .entries import Entry
from .rulings import Rulings
from .tables import waypoints

SPACING = 256
_AGENTS_A_SPACING = 100


class Waypoint(Struct, array_like=True):
    seq: int = 0
    settled: int = 0
    """Up to this event everything had counted. After it, some episodes were still waiting."""
    pools: dict[tuple[str, str], Pool] = {}
    verdicts: dict[str, int] = {}


_LAST = Statement(
    select(waypoints.c.state)
    .where(*matching(waypoints, "project", "lesson"), waypoints.c.seq <= bindparam("until"))
    .order_by(waypoints.c.seq.desc())
    .limit(1)
)
_DROP = Statement(
    delete(waypoints).where(
        *matching(waypoints, "project"),
        Among(waypoints.c.lesson, "lessons"),
        waypoints.c.seq >= bindparam("since"),
    )
)
_SAVE = upsert(waypoints, "state")
_unpack = unpacker(Waypoint)


def is_due(pool: Pool) -> bool:
    """A pool with many agents is large, so its copies are further apart."""
    spacing = SPACING * (1 + len(pool.own.by_agent) // _AGENTS_A_SPACING)
    return (pool.trials + pool.episodes) % spacing == 0


def save(log: Log, lesson: str, waypoint: Waypoint) -> None:
    log.session.add(_SAVE, (log.project, lesson, waypoint.seq, pack(waypoint)))


def last(log: Log, lesson: str, until: int) -> Waypoint:
    row = log.session.first(_LAST, project=log.project, lesson=lesson, until=until)
    return Waypoint() if row is None else _unpack(row[0])


def drop(log: Log, lessons: Iterable[str], since: int) -> None:
    log.session.execute(_DROP, project=log.project, lessons=listed(lessons), since=since)


def entries_after(
    log: Log, rulings: Rulings, lesson: str, start: Waypoint, until: int
) -> list[Entry]:
    found = entries.history(log, rulings.wordings(lesson), rulings.retracted, until, start.settled)
    return [entry for entry in found if entry.position[0] > start.seq]
