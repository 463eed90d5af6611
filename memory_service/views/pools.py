"""The fold as it stands now, read from the database and written back once a transaction."""

from collections.abc import Iterable, Iterator

from sqlalchemy import bindparam, delete, insert, select, union

from memory_service.evidence.family import Family
from memory_service.evidence.gate import promise
from memory_service.evidence.pieces import Piece
from memory_service.evidence.pool import Pool
from memory_service.evidence.sums import Sums
from memory_service.ledger.facts import TrialRun
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Row, Statement, listed, matching, upsert

from . import waypoints
from .codec import pack, unpacker
from .entries import Entry
from .families import Families, FamilyKey
from .fold import Fold, PoolKey
from .lessons import Lessons
from .mentions import WHOLE_MEMORY
from .rulings import Rulings
from .tables import datasets, pools, verdicts
from .waypoints import Waypoint

_OF_LESSONS = Statement(
    select(pools.c.lesson, pools.c.model, pools.c.metric, pools.c.state).where(
        *matching(pools, "project"), Among(pools.c.lesson, "lessons")
    )
)
_ON_MODEL = matching(pools, "project", "model", "metric")
_IN_FAMILY = select(pools.c.state).where(
    *_ON_MODEL, *matching(pools, "family"), pools.c.family_score.is_not(None)
)
_MEMBERS = Statement(_IN_FAMILY)
_BEST_MEMBER = Statement(
    _IN_FAMILY.order_by(pools.c.family_score.desc(), pools.c.lesson.desc()).limit(1)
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
_ON_MODELS = Statement(
    union(
        *(
            select(table.c.lesson).where(
                *matching(table, "project"), Among(table.c.model, "models")
            )
            for table in (pools, verdicts)
        )
    )
)
_DATASET = Statement(
    select(datasets.c.seq).where(*matching(datasets, *datasets.primary_key.columns.keys()))
)
_VERDICTS = Statement(
    select(verdicts.c.model, verdicts.c["count"]).where(*matching(verdicts, "project", "lesson"))
)
_FORGET = [
    *(Statement(delete(t).where(*matching(t, "project", "lesson"))) for t in (pools, verdicts)),
    Statement(
        delete(datasets).where(
            *matching(datasets, "project", "lesson"), datasets.c.seq > bindparam("after")
        )
    ),
]
_SAVE = upsert(pools, "family_score", "promise", "harm", "state")
_ADD_DATASET = Statement(insert(datasets))
_ADD_VERDICTS = Statement(
    insert(verdicts),
    " ON CONFLICT (project, lesson, model) DO UPDATE SET count = verdicts.count + excluded.count",
)
_unpack = unpacker(Pool)
_BYTES_A_KEY = 100


class StoredPools(Fold):
    def __init__(self, log: Log, lessons: Lessons, rulings: Rulings) -> None:
        super().__init__(rulings)
        self._log = log
        self._lessons = lessons
        self._families = Families(log)
        self._family_keys: dict[PoolKey, FamilyKey] = {}
        self._loaded: dict[str, dict[tuple[str, str], Pool]] = {}
        self._share_before: dict[PoolKey, Sums] = {}
        self._verdict_counts: dict[str, dict[str, int]] = {}
        self.waypoints_due: set[str] = set()
        self._sizes: dict[tuple[str, str, str], int] = {}
        self._pool_bytes = 0

    @property
    def size(self) -> int:
        keys = len(self._loaded) + len(self._verdict_counts)
        return self._pool_bytes + self._families.size + _BYTES_A_KEY * keys

    def load(self, lessons: Iterable[str]) -> None:
        if missing := {lesson for lesson in lessons if lesson not in self._loaded}:
            self._loaded.update({lesson: {} for lesson in missing})
            for lesson, model, metric, state in self._rows(_OF_LESSONS, lessons=listed(missing)):
                self._loaded[lesson][model, metric] = _unpack(state)
                self._weigh((lesson, model, metric), state)

    def pools_of(self, lesson: str) -> dict[tuple[str, str], Pool]:
        if lesson not in self._loaded:
            self.load([lesson])
        return self._loaded[lesson]

    def verdict_count(self, lesson: str, model: str) -> int:
        return self._verdicts_of(lesson).get(model, 0)

    def family(self, key: FamilyKey) -> Family:
        self.save()
        return self._families.get(key)

    def best_of_family(self, key: FamilyKey) -> Pool:
        return next(self._members(key, _BEST_MEMBER))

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

    def lessons_on(self, models: Iterable[str]) -> set[str]:
        self.flush()
        return {lesson for (lesson,) in self._rows(_ON_MODELS, models=listed(models))}

    def first_on_dataset(self, key: PoolKey, dataset: str) -> int | None:
        if unsaved := super().first_on_dataset(key, dataset):
            return unsaved
        rows = self._rows(_DATASET, dataset=dataset, **key._asdict())
        return rows[0][0] if rows else None

    def add(self, entry: Entry) -> tuple[PoolKey, Piece] | None:
        if (added := super().add(entry)) is None:
            return None
        key, piece = added
        if waypoints.is_due(pool := self.pools[key]):
            self.waypoints_due.add(key.lesson)
        if (family := self._family_key(key)) is not None:
            if pool.retired_at == entry.position:
                self._families.recount(family)
            elif (tally := self._families.get(family).tally) is not None:
                shared = entry.fact.shared_control if isinstance(entry.fact, TrialRun) else 1
                tally.add(piece if shared == 1 else piece * (1 / shared), entry.fact.agent)
        return added

    def resume(self, lesson: str, waypoint: Waypoint) -> None:
        super().resume(lesson, waypoint)
        self._loaded[lesson] = waypoint.pools
        for on, pool in waypoint.pools.items():
            self._share_before[key := PoolKey(lesson, *on)] = Sums()
            if (family := self._family_key(key)) and (tally := self._families.get(family).tally):
                tally.absorb(pool.family_share)

    def refold(self, lesson: str, since: int, until: int) -> None:
        """Work a lesson out again, after a change in what its events from `since` count for."""
        log = self._log
        self.flush()
        for on, pool in self.pools_of(lesson).items():
            if family := self._family_key(PoolKey(lesson, *on)):
                self._families.take_out(family, share := pool.family_share)
                is_numeric = self.rulings.metrics[family.metric].kind == "numeric"
                # Subtracted log ratios leave zeros, which would outweigh all numeric evidence.
                if is_numeric and share.log_ratios is not None:
                    self._families.recount(family)
        waypoints.drop(log, [lesson], since)
        start = waypoints.last(log, lesson, until)
        for statement in _FORGET:
            log.session.execute(statement, project=log.project, lesson=lesson, after=start.seq)
        self._verdict_counts.pop(lesson, None)
        self.resume(lesson, start)
        if lesson not in self.rulings.merged_into:
            for entry in waypoints.entries_after(log, self.rulings, lesson, start, until):
                self.add(entry)

    def save_waypoints(self, seq: int, settled: int) -> None:
        for lesson in self.waypoints_due.difference(self.rulings.merged_into):
            waypoint = Waypoint(seq, settled, self.pools_of(lesson), self._verdicts_of(lesson))
            waypoints.save(self._log, lesson, waypoint)
        self.waypoints_due.clear()

    def save(self) -> None:
        self.flush()
        self._families.save(
            lambda key: self._members(key, _MEMBERS if key.name else _WITH_NO_FAMILY)
        )

    def _pool(self, key: PoolKey) -> Pool:
        """A pool that is about to change."""
        if key not in self.pools:
            known = self.pools_of(key.lesson)
            pool = self.pools[key] = known[key[1:]] = known.get(key[1:]) or Pool()
            self._share_before[key] = pool.family_share.sums
        return self.pools[key]

    def flush(self) -> None:
        """Hand the changed rows to the session, so that queries see them."""
        add, project = self._log.session.add, self._log.project
        for key, pool in self.pools.items():
            if (family := self._family_key(key)) is not None:
                self._families.member_moved(family, self._share_before[key], pool.family_share.sums)
            self._weigh(key, state := pack(pool))
            name = family and family.name
            add(_SAVE, (project, *key, name, *_ranks(pool, in_family=name is not None), state))
        for (key, dataset), seq in self.datasets.items():
            add(_ADD_DATASET, (project, *key, dataset, seq))
        for (lesson, model), count in self.verdicts.items():
            add(_ADD_VERDICTS, (project, lesson, model, count))
            self._verdict_counts.pop(lesson, None)
        for unsaved in (self.pools, self._share_before, self.datasets, self.verdicts):
            unsaved.clear()

    def _verdicts_of(self, lesson: str) -> dict[str, int]:
        self.flush()
        if lesson not in self._verdict_counts:
            self._verdict_counts[lesson] = dict(self._rows(_VERDICTS, lesson=lesson))
        return self._verdict_counts[lesson]

    def _weigh(self, key: tuple[str, str, str], state: bytes) -> None:
        self._pool_bytes += len(state) - self._sizes.get(key, 0)
        self._sizes[key] = len(state)

    def _family_key(self, key: PoolKey) -> FamilyKey | None:
        if key not in self._family_keys and key.lesson != WHOLE_MEMORY:
            family = self._lessons[key.lesson].family
            self._family_keys[key] = FamilyKey(family, key.model, key.metric)
        return self._family_keys.get(key)

    def _members(self, key: FamilyKey, statement: Statement) -> Iterator[Pool]:
        self.flush()
        rows = self._rows(statement, family=key.name, model=key.model, metric=key.metric)
        return (_unpack(state) for (state,) in rows)

    def _rows(self, statement: Statement, **parameters: object) -> list[Row]:
        return self._log.session.rows(statement, project=self._log.project, **parameters)


def _ranks(pool: Pool, *, in_family: bool) -> tuple[float | None, float | None, float | None]:
    """The columns `family_score`, `promise` and `harm`. None keeps a pool out of that index."""
    share = pool.family_share.sums
    is_harmful = pool.harms or (pool.retired_at and not pool.helps)
    return (
        share.score if in_family and share.weight > 0 else None,
        promise(pool, in_family=in_family),
        pool.e_harm if is_harmful else None,
    )
