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
from .tables import lessons, vectors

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


class Stored(NamedTuple):
    record: LessonRecord
    vector: NDArray[np.float32] | None


def changed_since(log: Log, seq: int, encoder: str) -> Iterator[list[Stored]]:
    """The wordings that came, gained a tag or were redacted after an event, a page at a time."""
    after = {"changed": seq, "seq": _LAST}
    while rows := log.session.rows(_CHANGED, project=log.project, encoder=encoder, **after):
        yield [
            Stored(decode_record(state), None if raw is None else np.frombuffer(raw, _NUMBER))
            for state, raw, _, _ in rows
        ]
        if len(rows) < _PAGE:
            return
        after = {"changed": rows[-1][2], "seq": rows[-1][3]}


def save(log: Log, seq: int, encoder: str, vector: NDArray[np.float32]) -> None:
    raw = vector.astype(_NUMBER).tobytes()
    log.session.add(_SAVE, {"project": log.project, "seq": seq, "encoder": encoder, "vector": raw})


def erase(log: Log, wording: str) -> None:
    """Delete a wording's vectors. Call it in the write that blanks the text."""
    log.session.execute(_ERASE, project=log.project, seq=seq_of(wording))
