"""The evidence as it stands now: rows read on need, and written back once a transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct, structs
from sqlalchemy import bindparam, delete, select

from memory_service.evidence.family import Family
from memory_service.evidence.gate import outlook, rank
from memory_service.evidence.pairs import TaskRecord
from memory_service.evidence.pool import Pool
from memory_service.evidence.profile import Segment
from memory_service.evidence.segments import SegmentEvidence
from memory_service.evidence.tally import Tally
from memory_service.ledger.facts import PairRun
from memory_service.ledger.sql import Among, Row, Statement, listed, matching, upsert

from ..codec import pack, unpacker
from ..lessons import Lessons
from ..mentions import WHOLE_MEMORY
from ..tables import pools, task_records
from ..tables import segments as segment_rows
from . import replay
from .families import Families, FamilyKey, HeldFamily, Move
from .reader import BLOCK, STATEMENTS, Entry, PoolKey, Reader, Stated
from .reducer import LessonEvidence, reduce
from .replay import EvidenceSource, Progress

_OF_LESSONS = Statement(
    select(pools.c.lesson, pools.c.model, pools.c.metric, pools.c.state).where(
        *matching(pools, "project"), Among(pools.c.lesson, "lessons")
    )
)
_SEGMENTS = Statement(
    select(segment_rows.c.lesson, segment_rows.c.name, segment_rows.c.state)
    .where(*matching(segment_rows, "project", "model", "metric"))
    .where(Among(segment_rows.c.lesson, "lessons"), Among(segment_rows.c.name, "names"))
)
_RECORDS = select(*(task_records.c[name] for name in (*PoolKey._fields, "task", "state"))).where(
    *matching(task_records, "project"), Among(task_records.c.lesson, "lessons")
)
_ALL_RECORDS = Statement(_RECORDS)
_RECORDS_OF_TASK = Statement(_RECORDS.where(*matching(task_records, "task")))
_ON_MODEL = matching(pools, "project", "model", "metric")
_IN_FAMILY = (*_ON_MODEL, *matching(pools, "family"), pools.c.family_score.is_not(None))
_MEMBERS = Statement(select(pools.c.state).where(*_IN_FAMILY))
_LEADERS = Statement(
    select(pools.c.lesson, pools.c.family_score)
    .where(*_IN_FAMILY)
    .order_by(pools.c.family_score.desc(), pools.c.lesson.desc())
    .limit(bindparam("limit"))
)
_WITH_NO_FAMILY = Statement(
    select(pools.c.state).where(
        *_ON_MODEL, pools.c.family.is_(None), pools.c.lesson != WHOLE_MEMORY
    )
)
_PROMISING = Statement(
    select(pools.c.lesson)
    .where(*_ON_MODEL, pools.c.promise.is_not(None))
    .order_by(pools.c.promise.desc(), pools.c.lesson.desc())
    .limit(bindparam("limit"))
    .offset(bindparam("offset"))
)
_KEYS = Statement(
    select(pools.c.lesson, pools.c.model, pools.c.metric).where(*matching(pools, "project"))
)
_FORGET = Statement(delete(pools).where(*matching(pools, "project", *PoolKey._fields)))
_FORGET_PARTS = [
    Statement(delete(table).where(*matching(table, "project", *PoolKey._fields)))
    for table in (segment_rows, task_records)
]
_SAVE = upsert(pools, "family_score", "promise", "harm", "lean", "state")
_SAVE_SEGMENT = upsert(segment_rows, "state")
_unpack, _unpack_count, _unpack_segment = unpacker(Pool), unpacker(int), unpacker(SegmentEvidence)
_SAVE_RECORD, _unpack_record = upsert(task_records, "state"), unpacker(TaskRecord)
_BYTES_A_KEY = 100


class _Slot(Struct, eq=False, gc=False):
    """All that counting needs to have at hand for one pool, so that it is looked up only once."""

    key: PoolKey
    on: tuple[str, str]
    evidence: LessonEvidence
    family: HeldFamily | None
    in_family: bool
    outlook: str | None
    unsaved_segments: set[Segment] = set()
    unsaved_tasks: set[str] = set()


class StoredEvidence(EvidenceSource):
    """A count of verdicts is kept as a pool with no metric."""

    def __init__(self, reader: Reader, lessons: Lessons) -> None:
        self.reader, self.until = reader, reader.log.head.seq
        self._log, self._lessons = reader.log, lessons
        self.families = Families(reader.log)
        self.touched: set[PoolKey] = set()
        """Those whose action may have changed since the decisions last followed."""
        self.fresh_statements: list[tuple[int, Stated]] = []
        """This transaction's trials and verdicts that are in no block yet."""
        self._loaded: dict[str, LessonEvidence] = {}
        self._slots: dict[PoolKey, _Slot] = {}
        self._unsaved: dict[_Slot, None] = {}
        self._unsaved_verdicts: set[tuple[str, str]] = set()
        self._snapshots_due: set[str] = set()
        self._sizes: dict[tuple[str, ...], int] = {}
        self._bytes = 0

    @property
    def size(self) -> int:
        keys = len(self._loaded) + len(self._slots)
        return self._bytes + self.families.size + _BYTES_A_KEY * keys

    def of(self, lesson: str) -> LessonEvidence:
        if lesson not in self._loaded:
            self.load([lesson])
        return self._loaded[lesson]

    def load(self, lessons: Iterable[str]) -> None:
        if missing := {lesson for lesson in lessons if lesson not in self._loaded}:
            self._loaded.update({lesson: LessonEvidence() for lesson in missing})
            for lesson, model, metric, state in self._rows(_OF_LESSONS, lessons=listed(missing)):
                if metric:
                    self._loaded[lesson].pools[model, metric] = _unpack(state)
                else:
                    self._loaded[lesson].verdicts[model] = _unpack_count(state)
                self._weigh((lesson, model, metric), state)

    def load_segments(
        self,
        lessons: Iterable[str],
        on: tuple[str, str],
        segments: Collection[Segment] | None = None,
    ) -> None:
        lacking = {
            (lesson, ":".join(segment)): (pool, segment)
            for lesson in lessons
            if (pool := self.of(lesson).pools.get(on))
            for segment in (pool.all_segments() if segments is None else segments)
            if segment not in pool.segments and pool.has_segment(segment)
        }
        if lacking:
            ids, names = (listed(set(each)) for each in zip(*lacking, strict=True))
            rows = self._rows(_SEGMENTS, model=on[0], metric=on[1], lessons=ids, names=names)
            found = {(lesson, name): state for lesson, name, state in rows}
            for key, (pool, segment) in lacking.items():
                state = found.get(key)  # none, if all its outcomes are queued
                pool.segments[segment] = _unpack_segment(state) if state else SegmentEvidence()
                self._weigh((*key, *on), state or b"")

    def _load_records(self, lessons: Collection[str], task: str | None = None) -> None:
        """Fill these lessons' `audited` with one task's records, or with all."""
        statement = _ALL_RECORDS if task is None else _RECORDS_OF_TASK
        for lesson, *on, name, state in self._rows(statement, lessons=listed(lessons), task=task):
            if name not in (records := self._loaded[lesson].pools[tuple(on)].audited):
                records[name] = _unpack_record(state)
                self._weigh((lesson, *on, "", name), state)

    def family(self, key: FamilyKey) -> Family:
        return self.families[key].current()

    def best_of_family(self, key: FamilyKey) -> Pool:
        return self.pools_of(self.families.best(key, self))[key[1:]]

    def promising(self, model: str, metric: str, page: int) -> Iterator[list[str]]:
        """The lessons that could be `act`, strongest first, a page at a time."""
        self.flush()
        offset = 0
        while rows := self._rows(_PROMISING, model=model, metric=metric, limit=page, offset=offset):
            yield [lesson for (lesson,) in rows if lesson != WHOLE_MEMORY]
            if len(rows) < page:
                return
            offset, page = offset + page, page * 2

    def all_keys(self) -> list[PoolKey]:
        self.flush()
        return [PoolKey(*row) for row in self._rows(_KEYS)]

    def prepare(self, entries: Sequence[Entry]) -> None:
        """Read in a few queries all that `add` will need for these entries."""
        if lessons := {entry.key.lesson for entry in entries if entry.key not in self._slots}:
            self.load(lessons)
            self._lessons.load(lessons - {WHOLE_MEMORY})
        lacking = defaultdict[tuple[tuple[str, str], Segment], set[str]](set)
        for entry in entries:
            slot = self._slot(entry.key)
            if (pool := slot.evidence.pools.get(slot.on)) is not None:
                for segment in entry.place.segments:
                    if segment not in pool.segments and pool.has_segment(segment):
                        lacking[slot.on, segment].add(slot.key.lesson)
        # A segment at a time, since one query would look up every lesson with every segment.
        for (on, segment), ids in lacking.items():
            self.load_segments(ids, on, [segment])
        if entries and isinstance(pair := entries[0].fact, PairRun):
            self._load_records({entry.key.lesson for entry in entries}, pair.task)

    def add(self, entries: Sequence[Entry]) -> None:
        """Count the entries of one event, after `prepare`."""
        for entry in entries:
            slot, fact = self._slots[entry.key], entry.fact
            if isinstance(fact, STATEMENTS):
                if fact.verdict is not None:
                    self._unsaved_verdicts.add(slot.key[:2])
            elif isinstance(fact, PairRun):
                slot.unsaved_tasks.add(fact.task)
            self._add(entry, slot)

    def _slot(self, key: PoolKey) -> _Slot:
        if (slot := self._slots.get(key)) is None:
            evidence, on, family = self.of(key.lesson), key[1:], None
            if key.metric and key.lesson != WHOLE_MEMORY:
                family = self.families[FamilyKey(self._lessons[key.lesson].family, *on)]
            in_family = family is not None and family.key.name is not None
            seen = outlook(pool, in_family=in_family) if (pool := evidence.pools.get(on)) else None
            slot = self._slots[key] = _Slot(key, on, evidence, family, in_family, seen)
        return slot

    def _add(self, entry: Entry, slot: _Slot) -> None:
        evidence, lesson, at = slot.evidence, slot.key.lesson, entry.position[0]
        share = Tally() if (pool := evidence.pools.get(slot.on)) is None else pool.family_share
        before = share.sums
        piece = reduce(evidence, entry, self.reader.rulings)
        if replay.is_snapshot_due(lesson, at, evidence, pool := evidence.pools.get(slot.on)):
            self._snapshots_due.add(lesson)
        if pool is None:
            return
        self._unsaved[slot] = None
        slot.unsaved_segments.update(entry.place.segments)
        if (seen := outlook(pool, in_family=slot.in_family)) is None or seen != slot.outlook:
            slot.outlook = seen
            self.touched.add(slot.key)
        if has_retired := pool.retired_at == entry.position:
            for statement in _FORGET_PARTS:
                on = slot.key._asdict()
                self._log.session.execute(statement, project=self._log.project, **on)
        if piece is not None and slot.family is not None:
            if has_retired:
                self.families.swap(slot.family, share, Tally())
            else:
                after, kept = pool.family_share.sums, piece if slot.in_family else None
                move = Move(at, lesson, before, after, entry.fact.agent, kept)
                self.families.move(slot.family, move)

    def replace(self, replayed: Mapping[str, Progress]) -> None:
        """Put lessons that were worked out again in the place of what was stored of them."""
        self.flush()
        self._log.session.flush()
        self.load(replayed)
        self._lessons.load(replayed.keys() - {WHOLE_MEMORY})
        for lesson, progress in replayed.items():
            before, after = self._loaded[lesson], progress.evidence
            if progress.entries > replay.SPACING:
                self._snapshots_due.add(lesson)
            if before.verdicts != after.verdicts:
                for model in before.verdicts:
                    self._forget(PoolKey(lesson, model, ""))
                self._unsaved_verdicts.update((lesson, model) for model in after.verdicts)
            # In place, since slots hold this object.
            old_pools, before.pools, before.verdicts = before.pools, after.pools, after.verdicts
            for on in old_pools | after.pools:
                old, new = old_pools.get(on), after.pools.get(on)
                if not (old and new and _packed(old) == _packed(new)):
                    self._replace_pool(self._slot(PoolKey(lesson, *on)), old, new)
        self._log.session.flush()  # so that no new row goes out before the deletion of the old

    def _replace_pool(self, slot: _Slot, old: Pool | None, new: Pool | None) -> None:
        self.touched.add(slot.key)
        self._forget(slot.key)
        slot.outlook = outlook(new, in_family=slot.in_family) if new else None
        if new is not None:
            self._unsaved[slot] = None
            slot.unsaved_segments.update(new.segments)
            slot.unsaved_tasks.update(new.audited)
        if slot.family is not None:
            shares = (Tally() if pool is None else pool.family_share for pool in (old, new))
            self.families.swap(slot.family, *shares)

    def _forget(self, key: PoolKey) -> None:
        for statement in (_FORGET, *_FORGET_PARTS):
            self._log.session.add(statement, (self._log.project, *key))

    def end_event(self, seq: int) -> list[FamilyKey]:
        """Returns the families whose members' actions are due for review."""
        self.until = seq
        if seq % BLOCK == 0:
            from .columns import save_block  # which loads the mathematics of reports

            save_block(self.reader, seq, self.fresh_statements)
            self.fresh_statements = [each for each in self.fresh_statements if each[0] > seq]
        while self._snapshots_due:
            evidence = self._loaded[lesson := self._snapshots_due.pop()]
            for on in evidence.pools:
                self.load_segments([lesson], on)
            if any(pool.audits for pool in evidence.pools.values()):
                self._load_records([lesson])
            replay.save_snapshot(self._log, lesson, seq, evidence)
        return self.families.end_event(seq, self)

    def save(self) -> None:
        self.flush()
        self.families.save()
        self.fresh_statements = []

    def flush(self) -> None:
        """Hand the changed rows to the session, so that queries see them."""
        add, project = self._log.session.add, self._log.project
        for lesson, model in self._unsaved_verdicts:
            count = pack(self._loaded[lesson].verdicts[model])
            add(_SAVE, (project, lesson, model, "", *[None] * 5, count))
        for slot in self._unsaved:
            key, pool = slot.key, slot.evidence.pools[slot.on]
            self._weigh(key, state := _packed(pool))
            name = slot.family and slot.family.key.name
            add(_SAVE, (project, *key, name, *_ranks(pool, in_family=slot.in_family), state))
            while slot.unsaved_segments:
                if part := pool.segments.get(segment := slot.unsaved_segments.pop()):
                    name, state = ":".join(segment), pack(part)
                    self._weigh((key.lesson, name, *slot.on), state)
                    add(_SAVE_SEGMENT, (project, *key, name, state))
            while slot.unsaved_tasks:
                if record := pool.audited.get(task := slot.unsaved_tasks.pop()):
                    self._weigh((*key, "", task), state := pack(record))
                    add(_SAVE_RECORD, (project, *key, task, state))
        self._unsaved_verdicts.clear()
        self._unsaved.clear()

    def _weigh(self, key: tuple[str, ...], state: bytes) -> None:
        self._bytes += len(state) - self._sizes.get(key, 0)
        self._sizes[key] = len(state)

    def members(self, key: FamilyKey) -> Iterator[Pool]:
        self.flush()
        statement = _MEMBERS if key.name else _WITH_NO_FAMILY
        rows = self._rows(statement, family=key.name, model=key.model, metric=key.metric)
        return (_unpack(state) for (state,) in rows)

    def leaders(self, key: FamilyKey, limit: int) -> dict[str, float]:
        self.flush()
        on = {"family": key.name, "model": key.model, "metric": key.metric}
        return dict(self._rows(_LEADERS, limit=limit, **on))

    def _rows(self, statement: Statement, **parameters: object) -> list[Row]:
        return self._log.session.rows(statement, project=self._log.project, **parameters)


def _packed(pool: Pool) -> bytes:
    """Without the parts that have rows of their own."""
    return pack(structs.replace(pool, segments={}, audited={}))


def _ranks(pool: Pool, *, in_family: bool) -> tuple[float | None, ...]:
    """The columns from `family_score` to `lean`. None keeps a pool out of that index."""
    share = pool.family_share.sums
    is_harmful = pool.harms or (pool.retired_at and not pool.helps)
    return (
        share.score if in_family and share.weight > 0 else None,
        rank(pool, in_family=in_family),
        pool.e_harm if is_harmful else None,
        z if abs(z := pool.own.sums.z) > 1 else None,
    )
