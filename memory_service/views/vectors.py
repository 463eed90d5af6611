"""Each wording's vector, under its encoder's name. A cache: any that is missing is made again."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sqlalchemy import bindparam, delete, select, tuple_

from memory_service.ledger.facts import seq_of
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Statement, matching, upsert

from .lessons import LessonRecord, decode_record
from .tables import lessons, vector_erasures, vectors

_PAGE = 2_000
_LAST = 2**62
_NUMBER = "<f4"

_OWN_VECTOR = select(vectors.c.vector).where(
    vectors.c.project == lessons.c.project,
    vectors.c.seq == lessons.c.seq,
    *matching(vectors, "encoder"),
)
_ORDER = (lessons.c.changed, lessons.c.seq)
_CHANGED = Statement(
    select(lessons.c.state, _OWN_VECTOR.scalar_subquery(), *_ORDER)
    .where(*matching(lessons, "project"))
    .where(tuple_(*_ORDER) > tuple_(bindparam("changed"), bindparam("seq")))
    .order_by(*_ORDER)
    .limit(_PAGE)
)
_SAVE = upsert(vectors, "vector")
_ERASE = Statement(delete(vectors).where(*matching(vectors, "project", "seq")))
_ERASURES = Statement(select(vector_erasures.c.count).where(*matching(vector_erasures, "project")))
_COUNT_ERASURE = upsert(vector_erasures, "count")


class Stored(NamedTuple):
    record: LessonRecord
    vector: NDArray[np.float32] | None


def changed_since(log: Log, seq: int, encoder: str) -> Iterator[list[Stored]]:
    """The wordings that came, or gained a tag, after an event. Those with no text are left out."""
    after = {"changed": seq, "seq": _LAST}
    while rows := log.session.rows(_CHANGED, project=log.project, encoder=encoder, **after):
        page = (
            Stored(decode_record(state), None if raw is None else np.frombuffer(raw, _NUMBER))
            for state, raw, _, _ in rows
        )
        yield [each for each in page if each.record.text]
        if len(rows) < _PAGE:
            return
        after = {"changed": rows[-1][2], "seq": rows[-1][3]}


def save(log: Log, seq: int, encoder: str, vector: NDArray[np.float32]) -> None:
    raw = vector.astype(_NUMBER).tobytes()
    log.session.add(_SAVE, {"project": log.project, "seq": seq, "encoder": encoder, "vector": raw})


def erase(log: Log, wording: str) -> None:
    """Delete a wording's vectors, and make every process throw away its index of the project.

    Call it in the write that blanks the text. A process refills its index at its next use.
    """
    log.session.execute(_ERASE, project=log.project, seq=seq_of(wording))
    count = max(erasures(log) + 1, log.head.seq)  # it must rise even if the cache was emptied
    log.session.add(_COUNT_ERASURE, {"project": log.project, "count": count})


def erasures(log: Log) -> int:
    """An index or a vector that was made under a lower count may hold what must be gone."""
    row = log.session.first(_ERASURES, project=log.project)
    return 0 if row is None else int(row[0])
