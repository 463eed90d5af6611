"""The newest and the most notable of a project, read at a cost that ignores its size."""

import heapq
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import groupby, islice

from sqlalchemy import bindparam, exists, func, or_, select

from lessonledger.wire.common import parse_moment
from memory_service.ledger.facts import lesson_id
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Session, Statement, listed, matching
from memory_service.ledger.tables import heads

from . import tables
from .decisions import Change
from .evidence.families import unpack_family
from .mentions import IS_OWN, WHOLE_MEMORY, event_column
from .project import Views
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

_LAST_CHANGE = select(func.max(tables.changes.c.seq)).where(
    tables.changes.c.project == heads.c.project
)
_LAST_CHANGES = Statement(select(heads.c.project, _LAST_CHANGE.scalar_subquery()))
_CHANGES_AT_ONCE = 200


@cache
def _changes(*, by_model: bool, by_metric: bool, newest_first: bool) -> Statement:
    feed = tables.changes
    query = select(*(feed.c[name] for name in Change._fields)).where(
        *matching(feed, "project"),
        feed.c.seq > bindparam("after"),
        feed.c.seq < bindparam("before"),
    )
    if by_model:
        query = query.where(Among(feed.c.model, "models"))
    if by_metric:
        query = query.where(*matching(feed, "metric"))
    order = [column.desc() if newest_first else column for column in feed.primary_key]
    return Statement(query.order_by(*order).limit(bindparam("limit")).offset(bindparam("offset")))


def changes(
    log: Log,
    models: Sequence[str] | None = None,
    metric: str | None = None,
    *,
    after: int = 0,
    before: int | None = None,
    newest_first: bool = False,
) -> Iterator[Change]:
    statement = _changes(by_model=bool(models), by_metric=bool(metric), newest_first=newest_first)
    wanted = {"project": log.project, "models": listed(models or ()), "metric": metric}
    span = {"after": after, "before": before or log.head.seq + 1}
    offset, limit = 0, _CHANGES_AT_ONCE
    while rows := log.session.rows(statement, **wanted, **span, limit=limit, offset=offset):
        yield from map(Change._make, rows)
        offset, limit = offset + limit, 2 * limit


def last_changes(session: Session) -> dict[str, int]:
    """The event of each project's latest change."""
    return {project: seq for project, seq in session.rows(_LAST_CHANGES) if seq}


def last_before(views: Views, time: datetime) -> int:
    """The last event before a time, or 0."""
    return views.seq_at(time - timedelta(microseconds=1)) if time.year > 1 else 0


def span(views: Views, since: str | None, until: str | None) -> tuple[int, int]:
    """The first and the last event from one moment to another."""
    start = parse_moment(since or "1", "since")
    first = start if isinstance(start, int) else last_before(views, start) + 1
    return first, views.seq_at(parse_moment(until, "until")) if until else views.log.head.seq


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
