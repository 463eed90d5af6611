"""Each family's stored sums, kept level with its members' pools."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from sqlalchemy import select

from memory_service.evidence.family import Family
from memory_service.evidence.pool import Pool
from memory_service.evidence.sums import Sums
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Statement, matching, upsert

from .codec import pack, unpacker
from .tables import families

_ONE = Statement(
    select(families.c.state).where(*matching(families, "project", "family", "model", "metric"))
)
_SAVE = upsert(families, "state")
_unpack = unpacker(Family)


class FamilyKey(NamedTuple):
    name: str | None
    """None for the lessons that have no family."""
    model: str
    metric: str


class Families:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._loaded: dict[FamilyKey, Family] = {}
        self._moves: dict[FamilyKey, list[tuple[Sums, Sums]]] = {}
        self._stale: set[FamilyKey] = set()

    def get(self, key: FamilyKey) -> Family:
        if key not in self._loaded:
            row = self._log.session.first(_ONE, **self._columns(key))
            self._loaded[key] = _unpack(row[0]) if row else Family.of([], named=bool(key.name))
        return self._loaded[key]

    def member_moved(self, key: FamilyKey, before: Sums, after: Sums) -> None:
        self._moves.setdefault(key, []).append((before, after))

    def member_lost_evidence(self, key: FamilyKey) -> None:
        """The family is then summed afresh: subtracting a huge mistake would leave its rounding."""
        self._stale.add(key)

    def save(self, members: Callable[[FamilyKey], Iterable[Pool]]) -> None:
        for key in self._stale.union(self._moves):
            if key in self._stale:
                self._loaded[key] = Family.of(members(key), named=key.name is not None)
            else:
                self.get(key).fit.replace(*zip(*self._moves[key], strict=True))
            self._log.session.add(_SAVE, {**self._columns(key), "state": pack(self._loaded[key])})
        self._stale.clear()
        self._moves.clear()

    def _columns(self, key: FamilyKey) -> dict[str, str]:
        project, family = self._log.project, key.name or ""
        return {"project": project, "family": family, "model": key.model, "metric": key.metric}
