"""The evidence as it stands now: rows read on need, and written back once a transaction."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import structs
from sqlalchemy import bindparam, delete, select

from memory_service.evidence.family import Family
from memory_service.evidence.gate import plain_action, rank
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
from .families import Families, FamilyKey, Move
from .reader import BLOCK, Entry, PoolKey, Reader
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


class StoredEvidence(EvidenceSource):
    """A count of verdicts is kept as a pool with no metric."""

    def __init__(self, reader: Reader, lessons: Lessons) -> None:
        self.reader, self.until = reader, reader.log.head.seq
        self._log, self._lessons = reader.log, lessons
        self.families = Families(reader.log, self._members, self._leaders)
        self.touched: set[PoolKey] = set()
        """Those whose action may have changed since the decisions last followed."""
        self._loaded: dict[str, LessonEvidence] = {}
        self._unsaved = defaultdict[PoolKey, set[Segment]](set)
        self._unsaved_tasks = defaultdict[PoolKey, set[str]](set)
        self._snapshots_due: set[str] = set()
        self._sizes: dict[tuple[str, ...], int] = {}
        self._bytes = 0

    @property
    def size(self) -> int:
        return self._bytes + self.families.size + _BYTES_A_KEY * len(self._loaded)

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
        return self.families.get(key)

    def best_of_family(self, key: FamilyKey) -> Pool:
        (best,) = self._leaders(key, 1)
        return self.pools_of(best)[key[1:]]

    def family_key(self, key: PoolKey) -> FamilyKey | None:
        if key.lesson == WHOLE_MEMORY:
            return None
        return FamilyKey(self._lessons[key.lesson].family, key.model, key.metric)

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

    def add(self, entries: Sequence[Entry]) -> None:
        """Count the entries of one trial or episode."""
        lessons = {entry.key.lesson for entry in entries}
        self.load(lessons)
        self._lessons.load(lessons - {WHOLE_MEMORY})
        if segments := {each for entry in entries for each in entry.place.segments}:
            for on in {entry.key[1:] for entry in entries}:
                self.load_segments(lessons, on, segments)
        if entries and isinstance(pair := entries[0].fact, PairRun):
            self._load_records(lessons, pair.task)
        for entry in entries:
            self._add(entry)

    def _add(self, entry: Entry) -> None:
        key, at = entry.key, entry.position[0]
        evidence, on = self._loaded[key.lesson], key[1:]
        share = pool.family_share if (pool := evidence.pools.get(on)) else Tally()
        in_family = (family := self.family_key(key)) is not None and family.name is not None
        before, action = share.sums, pool and plain_action(pool, in_family=in_family)
        piece = reduce(evidence, entry, self.rulings)
        if replay.is_snapshot_due(key.lesson, at, evidence, pool := evidence.pools.get(on)):
            self._snapshots_due.add(key.lesson)
        if getattr(entry.fact, "verdict", None):
            self._unsaved[key._replace(metric="")] = set()
        if pool is None:
            return
        self._unsaved[key].update(entry.place.segments)
        if isinstance(entry.fact, PairRun):
            self._unsaved_tasks[key].add(entry.fact.task)
        if action is None or action != plain_action(pool, in_family=in_family):
            self.touched.add(key)
        if has_retired := pool.retired_at == entry.position:
            for statement in _FORGET_PARTS:
                self._log.session.execute(statement, project=self._log.project, **key._asdict())
        if piece is not None and family is not None:
            if has_retired:
                self.families.swap(family, share, Tally())
            else:
                after, kept = pool.family_share.sums, piece if family.name else None
                move = Move(at, key.lesson, before, after, entry.fact.agent, kept)
                self.families.move(family, move)

    def replace(self, replayed: Mapping[str, Progress]) -> None:
        """Put lessons that were worked out again in the place of what was stored of them."""
        self.flush()
        self._log.session.flush()
        self.load(replayed)
        self._lessons.load(replayed.keys() - {WHOLE_MEMORY})
        for lesson, progress in replayed.items():
            before, after = self._loaded[lesson], progress.evidence
            self._loaded[lesson] = after
            if progress.entries > replay.SPACING:
                self._snapshots_due.add(lesson)
            if before.verdicts != after.verdicts:
                for model in before.verdicts:
                    self._forget(PoolKey(lesson, model, ""))
                self._unsaved.update(
                    (PoolKey(lesson, model, ""), set()) for model in after.verdicts
                )
            for on in before.pools | after.pools:
                old, new = before.pools.get(on), after.pools.get(on)
                if not (old and new and _packed(old) == _packed(new)):
                    self._replace_pool(PoolKey(lesson, *on), old, new)
        self._log.session.flush()  # so that no new row goes out before the deletion of the old

    def _replace_pool(self, key: PoolKey, old: Pool | None, new: Pool | None) -> None:
        self.touched.add(key)
        self._forget(key)
        if new is not None:
            self._unsaved[key].update(new.segments)
            self._unsaved_tasks[key].update(new.audited)
        if family := self.family_key(key):
            shares = (Tally() if pool is None else pool.family_share for pool in (old, new))
            self.families.swap(family, *shares)

    def _forget(self, key: PoolKey) -> None:
        for statement in (_FORGET, *_FORGET_PARTS):
            self._log.session.add(statement, (self._log.project, *key))

    def end_event(self, seq: int) -> list[FamilyKey]:
        """Returns the families whose members' actions are due for review."""
        self.until = seq
        if seq % BLOCK == 0:
            from .columns import save_block  # which loads the mathematics of reports

            save_block(self.reader, seq)
        while self._snapshots_due:
            evidence = self._loaded[lesson := self._snapshots_due.pop()]
            for on in evidence.pools:
                self.load_segments([lesson], on)
            if any(pool.audits for pool in evidence.pools.values()):
                self._load_records([lesson])
            replay.save_snapshot(self._log, lesson, seq, evidence)
        return list(self.families.end_event(seq))

    def save(self) -> None:
        self.flush()
        self.families.save()

    def flush(self) -> None:
        """Hand the changed rows to the session, so that queries see them."""
        add, project = self._log.session.add, self._log.project
        for key, segments in self._unsaved.items():
            evidence = self._loaded[key.lesson]
            if not key.metric:
                add(
                    _SAVE,
                    (project, *key, *[None] * 5, pack(evidence.verdicts[key.model])),
                )
                continue
            pool, family = evidence.pools[key[1:]], self.family_key(key)
            self._weigh(key, state := _packed(pool))
            name = family and family.name
            add(_SAVE, (project, *key, name, *_ranks(pool, in_family=name is not None), state))
            for segment in segments & pool.segments.keys():
                name, state = ":".join(segment), pack(pool.segments[segment])
                self._weigh((key.lesson, name, *key[1:]), state)
                add(_SAVE_SEGMENT, (project, *key, name, state))
            for task in self._unsaved_tasks.pop(key, set()) & pool.audited.keys():
                self._weigh((*key, "", task), state := pack(pool.audited[task]))
                add(_SAVE_RECORD, (project, *key, task, state))
        self._unsaved.clear()

    def _weigh(self, key: tuple[str, ...], state: bytes) -> None:
        self._bytes += len(state) - self._sizes.get(key, 0)
        self._sizes[key] = len(state)

    def _members(self, key: FamilyKey) -> Iterator[Pool]:
        self.flush()
        statement = _MEMBERS if key.name else _WITH_NO_FAMILY
        rows = self._rows(statement, family=key.name, model=key.model, metric=key.metric)
        return (_unpack(state) for (state,) in rows)

    def _leaders(self, key: FamilyKey, limit: int) -> dict[str, float]:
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
