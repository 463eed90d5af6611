"""Each family's sums, kept in step with its members' pools, and their history.

The history is an occasional snapshot plus the changes in between. So a past answer that depends on
a family can be given without replaying any of its members.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from msgspec import Struct
from sqlalchemy import bindparam, insert, select

from memory_service.evidence.family import Family
from memory_service.evidence.pieces import Piece
from memory_service.evidence.pool import Pool
from memory_service.evidence.sums import Sums
from memory_service.evidence.tally import Tally
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Statement, matching, upsert

from ..codec import pack, unpacker
from ..tables import families, family_history

MOVES_A_COPY = 256
_BYTES = 2_000
_YOUNG_MOVES = 512
_REVIEWS_A_DOUBLING = 64


class FamilyKey(NamedTuple):
    name: str | None
    """None for the lessons that have no family."""
    model: str
    metric: str


class Move(Struct, array_like=True, gc=False):
    """One change in one member's share."""

    seq: int
    lesson: str
    before: Sums
    after: Sums
    agent: str
    piece: Piece | None
    """Only a named family needs it."""


class StoredFamily(Struct, array_like=True):
    family: Family
    moves: int = 0
    copied: int = 0
    reviewed: int = 0
    """What `moves` was at the last review. `copied` is what it was at the last snapshot."""


class Chapter(Struct, array_like=True):
    moves: list[Move] = []
    copy: Family | None = None
    leaders: dict[str, float] = {}
    """The best members' scores at the snapshot: so many that one stays unchanged until the next."""


_KEY = ("project", "family", "model", "metric")
_ONE = Statement(select(families.c.state).where(*matching(families, *_KEY)))
_HISTORY = Statement(
    select(family_history.c.state)
    .where(*matching(family_history, *_KEY), family_history.c.seq <= bindparam("until"))
    .order_by(family_history.c.seq.desc())
    .limit(bindparam("limit"))
)
_SAVE = upsert(families, "state")
_ADD_CHAPTER = Statement(insert(family_history))
unpack_family = unpacker(StoredFamily)
_unpack_chapter = unpacker(Chapter)


class HeldFamily(Struct, eq=False):
    """A family in memory, with the changes that it has yet to take in or to store."""

    key: FamilyKey
    stored: StoredFamily
    unapplied: list[Move] = []
    unsaved: list[Move] = []
    swaps: list[tuple[Tally, Tally]] = []
    best: tuple[float, str] | None = None
    """The highest score and its member, while that is known without a query."""

    def current(self) -> Family:
        _apply(self.stored.family, self.unapplied)
        self.unapplied = []
        return self.stored.family


class Pools(Protocol):
    """Passed to each call, and never kept: a cycle would hold dropped views in memory."""

    def members(self, key: FamilyKey) -> Iterator[Pool]: ...

    def leaders(self, key: FamilyKey, limit: int) -> dict[str, float]: ...


class Families:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._held: dict[FamilyKey, HeldFamily] = {}
        self._moved: set[HeldFamily] = set()
        self._unsaved: set[HeldFamily] = set()

    @property
    def size(self) -> int:
        return _BYTES * len(self._held)

    def __getitem__(self, key: FamilyKey) -> HeldFamily:
        if (held := self._held.get(key)) is None:
            columns = dict(zip(_KEY, _row(self._log, key), strict=True))
            row = self._log.session.first(_ONE, **columns)
            stored = unpack_family(row[0]) if row else StoredFamily(_empty(key))
            held = self._held[key] = HeldFamily(key, stored)
        return held

    def best(self, key: FamilyKey, pools: Pools) -> str:
        if (held := self[key]).best is None:
            [(lesson, score)] = pools.leaders(key, 1).items()
            held.best = score, lesson
        return held.best[1]

    def move(self, held: HeldFamily, move: Move) -> None:
        held.stored.moves += 1
        held.unapplied.append(move)
        held.unsaved.append(move)
        if held.best is not None:
            if move.after.weight > 0 and (moved := (move.after.score, move.lesson)) >= held.best:
                held.best = moved
            elif move.lesson == held.best[1]:
                held.best = None
        self._moved.add(held)

    def swap(self, held: HeldFamily, old: Tally, new: Tally) -> None:
        """Note that a replay has changed a member's whole share from `old` to `new`."""
        held.swaps.append((old, new))
        held.best = None
        self._moved.add(held)

    def end_event(self, seq: int, pools: Pools) -> list[FamilyKey]:
        """The families that have changed enough for their members' actions to be reviewed.

        A young family is reviewed after every change. A large one is reviewed less often, since one
        change hardly moves it.
        """
        due = []
        while self._moved:
            self._unsaved.add(held := self._moved.pop())
            stored, swaps = held.stored, len(held.swaps)
            if swaps:
                self._swap(held, pools)
            if swaps or stored.moves - stored.copied > MOVES_A_COPY:
                self._copy(held, seq, pools)
            size = stored.moves if stored.moves >= _YOUNG_MOVES else 0
            unreviewed = swaps + stored.moves - stored.reviewed
            if (unreviewed + 1) * _REVIEWS_A_DOUBLING > max(size, stored.family.fit.members):
                stored.reviewed = stored.moves
                due.append(held.key)
        return due

    def save(self) -> None:
        while self._unsaved:
            (held := self._unsaved.pop()).current()
            self._log.session.add(_SAVE, (*_row(self._log, held.key), pack(held.stored)))
            self._add_moves(held.key, held.unsaved)
            held.unsaved = []

    def _swap(self, held: HeldFamily, pools: Pools) -> None:
        swaps, held.swaps = held.swaps, []
        family, removed = held.current(), [old.sums for old, _ in swaps]
        if 2 * len(swaps) < family.fit.members:
            family.fit.replace(removed, [new.sums for _, new in swaps])
            for old, new in swaps:
                if family.tally is not None:
                    family.tally.take_out(old)
                    family.tally.absorb(new)
            # Subtracting a huge mistake would leave its rounding behind.
            if family.fit.dwarfs(removed):
                return
        held.stored.family = Family.of(pools.members(held.key), named=held.key.name is not None)

    def _copy(self, held: HeldFamily, seq: int, pools: Pools) -> None:
        key, held.stored.copied = held.key, held.stored.moves
        self._add_moves(key, [move for move in held.unsaved if move.seq < seq])
        held.unsaved = []
        leaders = pools.leaders(key, MOVES_A_COPY + 1) if key.name else {}
        self._add_chapter(key, seq, Chapter([], held.current(), leaders))

    def _add_moves(self, key: FamilyKey, moves: list[Move]) -> None:
        if moves:
            self._add_chapter(key, moves[0].seq, Chapter(moves))

    def _add_chapter(self, key: FamilyKey, seq: int, chapter: Chapter) -> None:
        self._log.session.add(_ADD_CHAPTER, (*_row(self._log, key), seq, pack(chapter)))


def as_of(log: Log, key: FamilyKey, until: int) -> tuple[Family, str]:
    """The family as it stood, and its member with the best score."""
    start, moves = Chapter(), list[Move]()
    columns = dict(zip(_KEY, _row(log, key), strict=True))
    for (state,) in log.session.rows(_HISTORY, until=until, limit=MOVES_A_COPY + 1, **columns):
        if (chapter := _unpack_chapter(state)).copy is not None:
            start = chapter
            break
        moves[:0] = [move for move in chapter.moves if move.seq <= until]
    _apply(family := start.copy or _empty(key), moves)
    latest = {move.lesson: move.after for move in moves}
    scores = {id: score for id, score in start.leaders.items() if id not in latest}
    scores |= {id: sums.score for id, sums in latest.items() if sums.weight > 0}
    return family, max(scores, key=lambda id: (scores[id], id), default="")


def _apply(family: Family, moves: Sequence[Move]) -> None:
    if not moves:
        return
    # Only where each member began and ended matters to the fit.
    first = {move.lesson: move.before for move in reversed(moves)}
    last = {move.lesson: move.after for move in moves}
    family.fit.replace(list(first.values()), list(last.values()))
    if family.tally is not None:
        for move in moves:
            if move.piece is not None:
                family.tally.add(move.piece, move.agent)


def _empty(key: FamilyKey) -> Family:
    return Family.of([], named=key.name is not None)


def _row(log: Log, key: FamilyKey) -> tuple[str, str, str, str]:
    return log.project, key.name or "", key.model, key.metric
