"""The newest and the most notable of a project, read at a cost that ignores its size."""

import heapq
from collections import Counter
from collections.abc import Iterable
from itertools import groupby, islice

from sqlalchemy import bindparam, exists, or_, select

from memory_service.ledger.facts import lesson_id
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Statement, listed, matching

from .evidence.families import unpack_family
from .mentions import IS_OWN, WHOLE_MEMORY, event_column
from .tables import families, lessons, mentions, pools, ruling_events, snapshots


def _ranked_by(rank: str) -> Statement:
    return Statement(
        select(pools.c.lesson)
        .where(*matching(pools, "project", "model", "metric"), pools.c[rank].is_not(None))
        .order_by(pools.c[rank].desc())
        .limit(bindparam("limit"))
        .offset(bindparam("offset"))
    )


_PROMISING = _ranked_by("promise")
_HARMFUL = _ranked_by("harm")
_FAMILIES = Statement(
    select(families.c.family, families.c.model, families.c.metric, families.c.state).where(
        *matching(families, "project")
    )
)
_NEWEST = Statement(
    select(lessons.c.seq)
    .where(*matching(lessons, "project"), lessons.c.seq < bindparam("before"))
    .order_by(lessons.c.seq.desc())
    .limit(bindparam("limit"))
)
_MENTIONS = Statement(
    select(mentions.c.seq)
    .where(*matching(mentions, "project", "lesson"), mentions.c.seq < bindparam("before"), IS_OWN)
    .order_by(mentions.c.seq.desc())
    .limit(bindparam("limit"))
)
_ENTRIES = Statement(
    select(mentions.c.seq)
    .where(*matching(mentions, "project"), Among(mentions.c.lesson, "wordings"))
    .where(mentions.c.began > 0)
    .order_by(mentions.c.seq)
    .limit(bindparam("limit"))
)
_SNAPSHOTS = Statement(
    select(snapshots.c.seq)
    .where(*matching(snapshots, "project", "lesson"))
    .order_by(snapshots.c.seq)
)
_SHORT_HISTORY = 2_000
_NAMES_A_WORDING = exists().where(
    mentions.c.project == ruling_events.c.project,
    Among(mentions.c.lesson, "wordings"),
    mentions.c.seq == ruling_events.c.seq,
)
_RULINGS = Statement(
    select(ruling_events.c.seq)
    .where(
        *matching(ruling_events, "project"),
        ruling_events.c.seq.between(bindparam("first"), bindparam("last")),
        or_(Among(event_column(ruling_events, "kind"), "kinds"), _NAMES_A_WORDING),
    )
    .order_by(ruling_events.c.seq.desc())
    .limit(bindparam("limit"))
)


def tested(log: Log) -> tuple[Counter[tuple[str, str]], list[str]]:
    """How many lessons have evidence on each model and metric, and the families' names."""
    counts, names = Counter[tuple[str, str]](), set[str]()
    for name, model, metric, state in log.session.rows(_FAMILIES, project=log.project):
        if members := unpack_family(state).family.fit.members:
            counts[model, metric] += members
            names.add(name)
    return counts, sorted(names - {""})


def ranked(log: Log, on: tuple[str, str], places: range, *, harmful: bool) -> list[str]:
    """The lessons that could be `act`, or those that evidence tells against; strongest first."""
    rows = log.session.rows(
        _HARMFUL if harmful else _PROMISING,
        project=log.project,
        model=on[0],
        metric=on[1],
        limit=len(places),
        offset=places.start,
    )
    return [lesson for (lesson,) in rows if lesson != WHOLE_MEMORY]


def newest_wordings(log: Log, before: int, limit: int) -> list[str]:
    rows = log.session.rows(_NEWEST, project=log.project, before=before, limit=limit)
    return [lesson_id(seq) for (seq,) in rows]


def newest_mentions(log: Log, wordings: Iterable[str], before: int, limit: int) -> list[int]:
    each = [
        log.session.rows(_MENTIONS, project=log.project, lesson=id, before=before, limit=limit)
        for id in wordings
    ]
    return [seq for (seq,), _ in islice(groupby(heapq.merge(*each, reverse=True)), limit)]


def sample_of_history(log: Log, wordings: list[str], size: int) -> list[int]:
    """Events spread over a lesson's evidence. In a long history, those that have snapshots."""
    rows, project = log.session.rows, log.project
    found = rows(_ENTRIES, project=project, wordings=listed(wordings), limit=_SHORT_HISTORY)
    later = (
        rows(_SNAPSHOTS, project=project, lesson=wordings[0])
        if len(found) == _SHORT_HISTORY
        else []
    )
    return [seq for each in (found, later) for (seq,) in each[:: len(each) // size + 1]]


def newest_rulings(
    log: Log, wordings: Iterable[str], kinds: Iterable[str], seqs: range, limit: int
) -> list[int]:
    """Those that name one of the wordings, or are of one of the kinds."""
    wanted = {"wordings": listed(wordings), "kinds": listed(kinds), "limit": limit}
    bounds = {"first": seqs.start, "last": seqs.stop - 1}
    return [seq for (seq,) in log.session.rows(_RULINGS, project=log.project, **wanted, **bounds)]
