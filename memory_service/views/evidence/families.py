"""Each family's sums, kept in step with its members' pools, and their history.

The history is an occasional snapshot plus the changes in between. So a past answer that depends on
a family can be given without replaying any of its members.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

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
_MEMBERS_A_MOVE = 64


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


class Families:
    def __init__(
        self,
        log: Log,
        members: Callable[[FamilyKey], Iterator[Pool]],
        leaders: Callable[[FamilyKey, int], dict[str, float]],
    ) -> None:
        self._log, self._members, self._leaders = log, members, leaders
        self._loaded: dict[FamilyKey, StoredFamily] = {}
        self._unapplied = defaultdict[FamilyKey, list[Move]](list)
        self._unsaved = defaultdict[FamilyKey, list[Move]](list)
        self._moved: set[FamilyKey] = set()
        self._swapped = defaultdict[FamilyKey, list[tuple[Tally, Tally]]](list)

    @property
    def size(self) -> int:
        return _BYTES * len(self._loaded)

    def get(self, key: FamilyKey) -> Family:
        family = self._stored(key).family
        _apply(family, self._unapplied.pop(key, ()))
        return family

    def move(self, key: FamilyKey, move: Move) -> None:
        self._stored(key).moves += 1
        self._unapplied[key].append(move)
        self._unsaved[key].append(move)
        self._moved.add(key)

    def swap(self, key: FamilyKey, old: Tally, new: Tally) -> None:
        """Note that a replay has changed a member's whole share from `old` to `new`."""
        self._swapped[key].append((old, new))
        self._moved.add(key)

    def end_event(self, seq: int) -> Iterator[FamilyKey]:
        """Yield the families that have changed enough for their members' actions to be reviewed.

        A young family is reviewed after every change. A large one is reviewed less often, since one
        change hardly moves it.
        """
        moved, self._moved = self._moved, set()
        for key in moved:
            stored, swaps = self._stored(key), self._swapped.pop(key, None)
            if swaps:
                self._swap(key, swaps)
            if swaps or stored.moves - stored.copied > MOVES_A_COPY:
                self._copy(key, seq)
            interval = max(
                stored.moves // MOVES_A_COPY, stored.family.fit.members // _MEMBERS_A_MOVE
            )
            if len(swaps or ()) + stored.moves - stored.reviewed >= interval:
                stored.reviewed = stored.moves
                yield key

    def save(self) -> None:
        for key, moves in self._unsaved.items():
            self.get(key)
            self._log.session.add(_SAVE, (*_row(self._log, key), pack(self._loaded[key])))
            self._add_moves(key, moves)
        self._unsaved.clear()

    def _swap(self, key: FamilyKey, swaps: list[tuple[Tally, Tally]]) -> None:
        family, removed = self.get(key), [old.sums for old, _ in swaps]
        if 2 * len(swaps) < family.fit.members:
            family.fit.replace(removed, [new.sums for _, new in swaps])
            for old, new in swaps:
                if family.tally is not None:
                    family.tally.take_out(old)
                    family.tally.absorb(new)
            # Subtracting a huge mistake would leave its rounding behind.
            if family.fit.dwarfs(removed):
                return
        self._loaded[key].family = Family.of(self._members(key), named=key.name is not None)

    def _copy(self, key: FamilyKey, seq: int) -> None:
        stored = self._loaded[key]
        stored.copied = stored.moves
        self._add_moves(key, [move for move in self._unsaved[key] if move.seq < seq])
        self._unsaved[key] = []
        leaders = self._leaders(key, MOVES_A_COPY + 1) if key.name else {}
        self._add_chapter(key, seq, Chapter([], self.get(key), leaders))

    def _add_moves(self, key: FamilyKey, moves: list[Move]) -> None:
        if moves:
            self._add_chapter(key, moves[0].seq, Chapter(moves))

    def _add_chapter(self, key: FamilyKey, seq: int, chapter: Chapter) -> None:
        self._log.session.add(_ADD_CHAPTER, (*_row(self._log, key), seq, pack(chapter)))

    def _stored(self, key: FamilyKey) -> StoredFamily:
        if key not in self._loaded:
            row = self._log.session.first(
                _ONE, **dict(zip(_KEY, _row(self._log, key), strict=True))
            )
            self._loaded[key] = unpack_family(row[0]) if row else StoredFamily(_empty(key))
        return self._loaded[key]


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
    if moves:
        family.fit.replace([move.before for move in moves], [move.after for move in moves])
    for move in moves:
        if family.tally is not None and move.piece is not None:
            family.tally.add(move.piece, move.agent)


def _empty(key: FamilyKey) -> Family:
    return Family.of([], named=key.name is not None)


def _row(log: Log, key: FamilyKey) -> tuple[str, str, str, str]:
    return log.project, key.name or "", key.model, key.metric
