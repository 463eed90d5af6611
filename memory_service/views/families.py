"""Each family's stored sums, kept level with its members' pools."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from typing import NamedTuple

from sqlalchemy import select

from memory_service.evidence.family import Family
from memory_service.evidence.pool import Pool
from memory_service.evidence.sums import Sums
from memory_service.evidence.tally import Tally
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Statement, matching, upsert

from .codec import pack, unpacker
from .tables import families

_ONE = Statement(
    select(families.c.state).where(*matching(families, "project", "family", "model", "metric"))
)
_SAVE = upsert(families, "state")
_unpack = unpacker(Family)
_BYTES_WHEN_EMPTY = 1_000


class FamilyKey(NamedTuple):
    name: str | None
    """None for the lessons that have no family."""
    model: str
    metric: str


class Families:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._loaded: dict[FamilyKey, Family] = {}
        self._moves = defaultdict[FamilyKey, list[tuple[Sums, Sums]]](list)
        self._removed = defaultdict[FamilyKey, list[Sums]](list)
        self._to_recount: set[FamilyKey] = set()
        self.size = 0

    def get(self, key: FamilyKey) -> Family:
        """Its fit is as of the last `save`."""
        if key not in self._loaded:
            row = self._log.session.first(_ONE, **self._columns(key))
            self._loaded[key] = _unpack(row[0]) if row else Family.of([], named=bool(key.name))
            self.size += len(row[0]) if row else _BYTES_WHEN_EMPTY
        return self._loaded[key]

    def member_moved(self, key: FamilyKey, before: Sums, after: Sums) -> None:
        self._moves[key].append((before, after))

    def take_out(self, key: FamilyKey, share: Tally) -> None:
        self.member_moved(key, share.sums, Sums())
        self._removed[key].append(share.sums)
        if (tally := self.get(key).tally) is not None:
            tally.take_out(share)

    def recount(self, key: FamilyKey) -> None:
        self._to_recount.add(key)

    def save(self, members: Callable[[FamilyKey], Iterable[Pool]]) -> None:
        for key in self._to_recount.union(self._moves):
            fit = self.get(key).fit
            if moves := self._moves.pop(key, None):
                fit.replace(*zip(*moves, strict=True))
            removed = self._removed.pop(key, None)
            # Subtracting a huge mistake would leave its rounding behind.
            if key in self._to_recount or (removed and not fit.dwarfs(removed)):
                self._loaded[key] = Family.of(members(key), named=key.name is not None)
            self._log.session.add(_SAVE, {**self._columns(key), "state": pack(self._loaded[key])})
        self._to_recount.clear()

    def _columns(self, key: FamilyKey) -> dict[str, str]:
        project, family = self._log.project, key.name or ""
        return {"project": project, "family": family, "model": key.model, "metric": key.metric}
