"""Pairs of lessons that may be one, or contradict, each marked while it waits for a ruling."""

from collections.abc import Collection, Iterable

from sqlalchemy import bindparam, select, tuple_, union_all

from memory_service.ledger.facts import lesson_id, seq_of
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Statement, listed, matching, upsert

from . import scopes
from .lessons import Lessons
from .rulings import Changes, Rulings
from .tables import duplicates

Pair = tuple[int, int]
"""The events that named two wordings, the later first."""

_KEY = (duplicates.c.later, duplicates.c.earlier)
_PAIRS = select(*_KEY).where(*matching(duplicates, "project"))
_WAITING = Statement(
    _PAIRS.where(duplicates.c.waiting.is_not(None))
    .where(tuple_(*_KEY) > tuple_(bindparam("later"), bindparam("earlier")))
    .order_by(*_KEY)
    .limit(bindparam("limit"))
)
# `waiting` is in no full index. Without it, SQLite would scan the primary key for `earlier`.
_ROWS = _PAIRS.add_columns(duplicates.c.waiting)
_NAMING = Statement(union_all(*(_ROWS.where(Among(column, "seqs")) for column in _KEY)))
_SAVE = upsert(duplicates, "waiting")


def waiting(log: Log, after: Pair, limit: int) -> list[Pair]:
    parameters = {"project": log.project, "later": after[0], "earlier": after[1], "limit": limit}
    return [(later, earlier) for later, earlier in log.session.rows(_WAITING, **parameters)]


def is_contradiction(lessons: Lessons, pair: Pair) -> bool:
    first, second = map(lesson_id, pair)
    return "contradicts" in (lessons[first].related.get(second), lessons[second].related.get(first))


def opposites(
    log: Log, lessons: Lessons, rulings: Rulings, asked: Collection[str]
) -> dict[str, list[str]]:
    """For each lesson, those in force that contradict it, until someone rules on it."""
    found = {lesson: set[str]() for lesson in asked}
    pairs = _naming(log, rulings, asked)
    lessons.load(lesson_id(seq) for pair in pairs for seq in pair)
    for pair in pairs:
        if is_contradiction(lessons, pair):
            both = frozenset(rulings.root(lesson_id(seq)) for seq in pair)
            for lesson in both & found.keys() if _is_open(rulings, both) else ():
                found[lesson] |= both - {lesson}
    return {lesson: sorted(others, key=seq_of) for lesson, others in found.items()}


def follow_new(log: Log, lessons: Lessons, rulings: Rulings, wording: str) -> None:
    _mark(log, rulings, _to_review(lessons, wording))


def follow_comparison(log: Log, lessons: Lessons, rulings: Rulings, wording: str) -> None:
    _mark(log, rulings, _to_review(lessons, wording) | _naming(log, rulings, [wording]))


def follow_ruling(log: Log, rulings: Rulings, changes: Changes) -> None:
    _mark(
        log,
        rulings,
        _naming(log, rulings, {*changes.joined, *changes.regrouped, *changes.ruled_on}),
    )


def _to_review(lessons: Lessons, wording: str) -> set[Pair]:
    """A wording's pairs for review. Only lessons of one scope can merge; others can contradict."""
    record = lessons[wording]
    others = [id for id, relation in record.related.items() if relation != "similar"]
    lessons.load(others)
    scope = scopes.label(record.scope)
    seqs = (
        seq_of(id)
        for id in others
        if record.related[id] == "contradicts" or scopes.label(lessons[id].scope) == scope
    )
    return {(max(record.seq, seq), min(record.seq, seq)) for seq in seqs}


def _naming(log: Log, rulings: Rulings, wordings: Iterable[str]) -> set[Pair]:
    """The pairs that name any wording of the lessons that these belong to."""
    seqs = [seq_of(w) for id in set(map(rulings.root, wordings)) for w in rulings.wordings(id)]
    rows = log.session.rows(_NAMING, project=log.project, seqs=listed(seqs)) if seqs else ()
    return {(later, earlier) for later, earlier, _ in rows}


def _mark(log: Log, rulings: Rulings, pairs: set[Pair]) -> None:
    """After merges, several pairs can lead to the same two lessons. Only the first waits."""
    asked: set[frozenset[str]] = set()
    for later, earlier in sorted(pairs):
        wordings = (lesson_id(later), lesson_id(earlier))
        both = frozenset(map(rulings.root, wordings))
        waits = both not in asked and _is_open(rulings, both)
        asked.add(both)
        row = {"project": log.project, "later": later, "earlier": earlier}
        log.session.add(_SAVE, row | {"waiting": 1 if waits else None})


def _is_open(rulings: Rulings, both: frozenset[str]) -> bool:
    return (
        len(both) == 2
        and not rulings.are_distinct(*both)
        and not any(lesson in rulings.archived for lesson in both)
        and not all(lesson in rulings.pinned for lesson in both)
    )
