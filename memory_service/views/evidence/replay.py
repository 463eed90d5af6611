"""A lesson's evidence worked out again from its last snapshot: for the past, or a correction.

A snapshot holds what was known at its event. A correction ends it for later moments only.
"""

import zlib
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping
from itertools import islice

from msgspec import Struct, field
from sqlalchemy import bindparam, select, update

from memory_service.evidence.family import Family
from memory_service.evidence.pool import Pool
from memory_service.evidence.profile import Segment
from memory_service.evidence.segments import NOWHERE, Placement
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Statement, listed, matching, upsert

from ..codec import pack, unpacker
from ..episodes import NOT_YET
from ..rulings import Rulings
from ..tables import snapshots
from . import families
from .families import FamilyKey
from .reader import PoolKey, Reader
from .reducer import LessonEvidence, reduce

SPACING = 128
"""The mean number of entries between a lesson's snapshots."""

_IN_FORCE = (*matching(snapshots, "project"), snapshots.c.ended > bindparam("at"))
_LAST = Statement(
    select(snapshots.c.seq, snapshots.c.state)
    .where(*_IN_FORCE, *matching(snapshots, "lesson"), snapshots.c.seq <= bindparam("until"))
    .order_by(snapshots.c.seq.desc())
    .limit(1)
)
_END = Statement(
    update(snapshots)
    .where(snapshots.c.project == bindparam("name"), Among(snapshots.c.lesson, "lessons"))
    .where(snapshots.c.seq >= bindparam("since"), snapshots.c.ended > bindparam("at"))
    .values(ended=bindparam("at"))
)
_SAVE = upsert(snapshots, "ended", "state")
_unpack = unpacker(LessonEvidence)
_ASKED = Placement([(":where", "")])


class Progress(Struct):
    """A lesson's evidence, part of the way through the log."""

    seq: int = 0
    evidence: LessonEvidence = field(default_factory=LessonEvidence)
    entries: int = 0
    """How many were read since its snapshot."""

    def advance(self, reader: Reader, lesson: str, until: int, most: int | None = None) -> None:
        """Replay up to `until`. If `most` cuts it short, the result must be thrown away."""
        if lesson not in reader.rulings.merged_into and self.seq < until:
            for entry in islice(reader.history(lesson, self.seq, until), most):
                reduce(self.evidence, entry, reader.rulings)
                self.entries += 1
        self.seq = until


def last_snapshot(log: Log, lesson: str, until: int, at: int) -> Progress:
    """The last one up to `until` that no correction had ended by `at`."""
    row = log.session.first(_LAST, project=log.project, lesson=lesson, until=until, at=at)
    return Progress() if row is None else Progress(row[0], _unpack(row[1]))


def is_snapshot_due(lesson: str, seq: int, evidence: LessonEvidence, pool: Pool | None) -> bool:
    """By a hash, which needs no count to be stored. Large evidence is copied less often."""
    turn, rest = divmod(zlib.crc32(f"{seq} {lesson}".encode()), SPACING)
    if rest:
        return False
    size = len(evidence.pools) // 50 + (len(pool.own.by_agent) // 100 if pool else 0)
    size += int(pool.own.by_task.tasks) // 100 if pool and pool.own.by_task else 0
    return turn % (1 + size) == 0


def save_snapshot(log: Log, lesson: str, seq: int, evidence: LessonEvidence) -> None:
    log.session.add(_SAVE, (log.project, lesson, seq, NOT_YET, pack(evidence)))


def end_snapshots(log: Log, lessons: Iterable[str], since: int, at: int) -> None:
    log.session.execute(_END, name=log.project, lessons=listed(lessons), since=since, at=at)


class EvidenceSource(ABC):
    """What a decision reads, as it stood at the event `until`."""

    reader: Reader
    until: int

    @property
    def rulings(self) -> Rulings:
        return self.reader.rulings

    @abstractmethod
    def of(self, lesson: str) -> LessonEvidence: ...

    @abstractmethod
    def family(self, key: FamilyKey) -> Family: ...

    @abstractmethod
    def best_of_family(self, key: FamilyKey) -> Pool: ...

    def load(self, lessons: Iterable[str]) -> None:  # noqa: B027 - only the store can gain by it
        """Fetch many lessons' evidence at once, ahead of asking for each."""

    def load_segments(  # noqa: B027 - as above
        self,
        lessons: Iterable[str],
        on: tuple[str, str],
        segments: Collection[Segment] | None = None,
    ) -> None:
        """Make sure that these pools' `segments` hold those named, or all."""

    def pools_of(self, lesson: str) -> Mapping[tuple[str, str], Pool]:
        return self.of(lesson).pools

    def where(self, key: PoolKey, conditions: Mapping[str, str]) -> tuple[Pool, int]:
        """The evidence under some conditions, and how many such parts of it there are."""
        pool = self.pools_of(key.lesson).get(key[1:]) or Pool()
        segment, *more = conditions.items()
        if not more and pool.has_every_segment(segment[0]):
            self.load_segments([key.lesson], key[1:], [segment])
            return pool.part(pool.segments.get(segment)), max(len(pool.labels(segment[0])), 1)
        evidence, seen = LessonEvidence(), set[tuple[str, ...]]()
        for entry in self.reader.history(key.lesson, 0, self.until):
            if entry.key == key and not entry.is_superseded:
                found = dict(entry.place.segments)
                seen.add(labels := tuple([found[each] for each in conditions if each in found]))
                entry.place = _ASKED if labels == tuple(conditions.values()) else NOWHERE
                reduce(evidence, entry, self.rulings)
        part = pool.part(evidence.pools.get(key[1:], pool).segments.get(_ASKED.segments[0]))
        return part, max(sum(len(labels) == len(conditions) for labels in seen), 1)


class PastEvidence(EvidenceSource):
    """Evidence at a past event. It replays lessons on demand, reusing an `earlier` one's work."""

    def __init__(self, reader: Reader, until: int, earlier: "PastEvidence | None" = None) -> None:
        self.reader, self.until = reader, until
        self._lessons: dict[str, Progress] = {}
        if earlier is not None and earlier.rulings is reader.rulings:
            self._lessons, earlier._lessons = earlier._lessons, {}
        self._families: dict[FamilyKey, tuple[Family, str]] = {}

    def of(self, lesson: str) -> LessonEvidence:
        progress = self._lessons.get(lesson)
        if progress is None or progress.seq != self.until:
            snapshot = last_snapshot(self.reader.log, lesson, self.until, self.until)
            if progress is None or not snapshot.seq < progress.seq < self.until:
                progress = self._lessons[lesson] = snapshot
            progress.advance(self.reader, lesson, self.until)
        return progress.evidence

    def family(self, key: FamilyKey) -> Family:
        if key not in self._families:
            self._families[key] = families.as_of(self.reader.log, key, self.until)
        return self._families[key][0]

    def best_of_family(self, key: FamilyKey) -> Pool:
        self.family(key)
        return self.pools_of(self._families[key][1])[key[1:]]
