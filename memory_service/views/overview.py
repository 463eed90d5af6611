"""The newest and the most notable of a project, read at a cost that ignores its size."""

import heapq
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime, timedelta
from functools import cache
from itertools import chain, groupby, islice

from sqlalchemy import asc, bindparam, desc, exists, func, literal_column, or_, select

from lessonledger.wire.common import Action, parse_moment
from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Row, Session, Statement, listed, matching
from memory_service.ledger.tables import heads

from . import tables
from .decisions import Change
from .evidence.families import unpack_family
from .mentions import IS_OWN, WHOLE_MEMORY, event_column
from .project import Views
from .tables import (
    decisions,
    families,
    lessons,
    mentions,
    pools,
    ruling_events,
    segments,
    snapshots,
)

_ON = ("project", "model", "metric")
_ITS_POOL = [pools.c[name] == decisions.c[name] for name in (*_ON, "lesson")]
_STRENGTH = select(func.coalesce(pools.c.harm, pools.c.promise)).where(*_ITS_POOL)
_DECIDED = Statement(
    select(decisions.c.lesson, _STRENGTH.scalar_subquery()).where(
        *matching(decisions, *_ON, "action"), decisions.c.lesson != WHOLE_MEMORY
    )
)
_WITH_DECISIONS = Statement(
    select(decisions.c.lesson).where(
        *matching(decisions, *_ON), Among(decisions.c.lesson, "lessons")
    )
)
_TESTED = Statement(
    select(decisions.c.lesson).where(*matching(decisions, *_ON)).limit(bindparam("limit"))
)
_TELLING = [
    Statement(
        select(pools.c.lesson)
        .where(*matching(pools, *_ON), column.is_not(None))
        .order_by(order(column))
        .limit(bindparam("limit"))
    )
    for column, order in ((pools.c.lean, desc), (pools.c.lean, asc), (pools.c.promise, desc))
]
_ITS_ACTION = select(decisions.c.action).where(*_ITS_POOL).scalar_subquery()
_HELD_BACK = Statement(
    select(pools.c.lesson).where(
        *matching(pools, *_ON),
        pools.c.promise.is_not(None),
        pools.c.promise > 1,
        _ITS_ACTION == "trial",
    )
)
_COUNT_WORDINGS = Statement(
    select(func.count()).where(*matching(lessons, "project"), lessons.c.seq > 0)
)
_DISPUTED = Statement(
    select(lessons.c.id).where(
        *matching(lessons, "project"), lessons.c.disputed == literal_column("1")
    )
)
_SEGMENT_NAMES = Statement(select(segments.c.name).where(*matching(segments, "project")).distinct())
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
_ROWS_AT_ONCE = 200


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
    offset, limit = 0, _ROWS_AT_ONCE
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


def decided(log: Log, on: tuple[str, str], action: Action) -> dict[str, float | None]:
    """The tested lessons with this action, each with the strength of its evidence for it."""
    return dict(_rows_on(log, _DECIDED, on, action=action))


def untested(log: Log, on: tuple[str, str], ids: Collection[str]) -> set[str]:
    return set(ids).difference(_lessons_on(log, _WITH_DECISIONS, on, lessons=listed(ids)))


def telling(log: Log, on: tuple[str, str], most: int) -> list[str]:
    """All the tested lessons; or if there are too many, those whose evidence says most."""
    if len(found := _lessons_on(log, _TESTED, on, limit=most + 1)) <= most:
        return found
    ranked = (_lessons_on(log, each, on, limit=most // len(_TELLING)) for each in _TELLING)
    return list(dict.fromkeys(chain.from_iterable(ranked)))


def held_back(log: Log, on: tuple[str, str]) -> list[str]:
    """Those with a proof of benefit that are not to be followed yet."""
    return _lessons_on(log, _HELD_BACK, on)


def count_wordings(log: Log) -> int:
    return int(log.session.rows(_COUNT_WORDINGS, project=log.project)[0][0])


def disputed(log: Log) -> list[str]:
    """The wordings that contradict another, or that a repeat would widen if it were approved."""
    return sorted((id for (id,) in log.session.rows(_DISPUTED, project=log.project)), key=seq_of)


def conditions(log: Log) -> list[tuple[str, str]]:
    """The keys and values that evidence was gathered under, but for keys with very many."""
    names = (
        name.partition(":") for (name,) in log.session.rows(_SEGMENT_NAMES, project=log.project)
    )
    return sorted((key, value) for key, _, value in names if key)


def _rows_on(log: Log, statement: Statement, on: tuple[str, str], **more: object) -> list[Row]:
    return log.session.rows(statement, project=log.project, model=on[0], metric=on[1], **more)


def _lessons_on(log: Log, statement: Statement, on: tuple[str, str], **more: object) -> list[str]:
    return [id for (id,) in _rows_on(log, statement, on, **more) if id != WHOLE_MEMORY]


def newest_wordings(log: Log, before: int | None = None) -> Iterator[str]:
    before, limit = before or log.head.seq + 1, _ROWS_AT_ONCE
    while rows := log.session.rows(_NEWEST, project=log.project, before=before, limit=limit):
        yield from (lesson_id(seq) for (seq,) in rows)
        before, limit = rows[-1][0], 2 * limit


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
