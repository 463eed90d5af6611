"""What a decision reads: the evidence as it stands, or as it stood at some past event."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from typing import Protocol

from sqlalchemy import bindparam, select

from memory_service.evidence.family import Family
from memory_service.evidence.pool import Pool
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Statement, matching

from . import entries, waypoints
from .entries import Entry
from .families import FamilyKey
from .fold import Fold, PoolKey
from .lessons import Lessons
from .rulings import Rulings
from .tables import datasets

_DATASETS = Statement(
    select(datasets.c.model, datasets.c.metric, datasets.c.dataset, datasets.c.seq).where(
        *matching(datasets, "project", "lesson"), datasets.c.seq <= bindparam("seq")
    )
)

Pools = Mapping[tuple[str, str], Pool]
"""One lesson's pools, by model and metric."""


class Evidence(Protocol):
    rulings: Rulings

    def load(self, lessons: Iterable[str]) -> None:
        """Fetch many lessons' pools at once, ahead of asking for each."""

    def pools_of(self, lesson: str) -> Pools: ...

    def verdict_count(self, lesson: str, model: str) -> int: ...

    def family(self, key: FamilyKey) -> Family: ...

    def best_of_family(self, key: FamilyKey) -> Pool: ...


def history(log: Log, rulings: Rulings, lesson: str, until: int) -> list[Entry]:
    return entries.history(log, rulings.wordings(lesson), rulings.retracted, until)


class Refolded(ABC):
    """For evidence that is folded in memory, and so has no stored sums for its families."""

    @abstractmethod
    def pools_of(self, lesson: str) -> Pools: ...

    @abstractmethod
    def _relatives(self, family: str | None) -> Iterable[str]: ...

    def family(self, key: FamilyKey) -> Family:
        return Family.of(self._members(key).values(), named=key.name is not None)

    def best_of_family(self, key: FamilyKey) -> Pool:
        members = self._members(key)
        return members[max(members, key=lambda id: (members[id].family_share.sums.score, id))]

    def _members(self, key: FamilyKey) -> dict[str, Pool]:
        found = {id: self.pools_of(id).get(key[1:]) for id in self._relatives(key.name)}
        return {id: pool for id, pool in found.items() if pool and pool.own.sums.weight > 0}


class PastEvidence(Refolded):
    """Refolds from the log only the lessons that it is asked about."""

    def __init__(self, log: Log, lessons: Lessons, rulings: Rulings, until: int) -> None:
        self.rulings = rulings
        self._log = log
        self._lessons = lessons
        self._until = until
        self._folds: dict[str, Fold] = {}

    def load(self, lessons: Iterable[str]) -> None:
        for lesson in lessons:
            self._fold(lesson)

    def pools_of(self, lesson: str) -> Pools:
        return {(key.model, key.metric): pool for key, pool in self._fold(lesson).pools.items()}

    def verdict_count(self, lesson: str, model: str) -> int:
        return self._fold(lesson).verdicts[lesson, model]

    def _relatives(self, family: str | None) -> Iterable[str]:
        ids = (record.id for record in self._lessons.of_family(family))
        return (id for id in ids if id not in self.rulings.merged_into)

    def _fold(self, lesson: str) -> Fold:
        if lesson not in self._folds:
            log, until = self._log, self._until
            fold, start = Fold(self.rulings), waypoints.last(log, lesson, until)
            if start.seq:
                fold.resume(lesson, start)
                used = log.session.rows(
                    _DATASETS, project=log.project, lesson=lesson, seq=start.seq
                )
                for model, metric, dataset, seq in used:
                    fold.datasets[PoolKey(lesson, model, metric), dataset] = seq
            for entry in waypoints.entries_after(log, self.rulings, lesson, start, until):
                fold.add(entry)
            self._folds[lesson] = fold
        return self._folds[lesson]
