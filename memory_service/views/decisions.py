"""Each lesson's action on each model and metric, and the feed of changes to them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from sqlalchemy import delete, func, insert, select

from lessonledger.wire.common import Action
from memory_service.evidence import gate
from memory_service.evidence.gate import Case, Judgement, Kin
from memory_service.evidence.pool import Pool
from memory_service.ledger.log import Log
from memory_service.ledger.sql import Among, Row, Statement, listed, matching, upsert

from .evidence.families import FamilyKey
from .evidence.reader import PoolKey
from .evidence.replay import EvidenceSource
from .evidence.store import StoredEvidence
from .lessons import LessonRecord, Lessons
from .mentions import WHOLE_MEMORY
from .tables import changes, decisions

WHOLE = LessonRecord(id=WHOLE_MEMORY, text="All lessons but the pinned ones, together.")


class Judge:
    """Gathers what the gate needs to know of a lesson, on one model and metric, and asks it."""

    def __init__(
        self, evidence: EvidenceSource, model: str, metric: str, *, strict: bool = False
    ) -> None:
        self.evidence, self.rulings, self.strict = evidence, evidence.rulings, strict
        self.model = self.rulings.model(model)
        self._on = self.model, metric
        self._guardrails = [each.name for each in self.rulings.metrics.values() if each.guardrail]
        self._kin: dict[str | None, Kin] = {}
        self._cases: dict[str, Case] = {}
        self._judgements: dict[str, Judgement] = {}

    def kin(self, family: str | None) -> Kin:
        if family not in self._kin:
            key, evidence = FamilyKey(family, *self._on), self.evidence
            self._kin[family] = Kin(
                family, lambda: evidence.family(key), lambda: evidence.best_of_family(key)
            )
        return self._kin[family]

    def case(self, lesson: LessonRecord) -> Case:
        if (case := self._cases.get(id := lesson.id)) is None:
            pools, rulings = self.evidence.pools_of(id), self.rulings
            pool, kin = pools.get(self._on) or Pool(), self.kin(lesson.family)
            case = self._cases[id] = Case(pool, kin, id in rulings.pinned, id in rulings.archived)
            for name in self._guardrails:
                if (guard := pools.get((self.model, name))) and guard.harms:
                    case.harmed_guardrail = name
                    break
        return case

    def judge(self, lesson: LessonRecord) -> Judgement:
        if self.rulings.awaits_approval(lesson):
            return Judgement("trial")
        if lesson.id not in self._judgements:
            self._judgements[lesson.id] = gate.judge(self.case(lesson), strict=self.strict)
        return self._judgements[lesson.id]


class Change(NamedTuple):
    seq: int
    lesson: str
    model: str
    metric: str
    before: Action
    after: Action


_KEY = [decisions.c[name] for name in PoolKey._fields]
_OF_LESSONS = Statement(
    select(*_KEY, decisions.c.action, decisions.c.family).where(
        *matching(decisions, "project"), Among(decisions.c.lesson, "lessons")
    )
)
_ON = matching(decisions, "project", "model", "metric")
_TURNING_ON = Statement(
    select(decisions.c.lesson).where(
        *_ON, *matching(decisions, "family"), decisions.c.family.is_not(None)
    )
)
_ACTIONS = Statement(select(decisions.c.lesson, decisions.c.action).where(*_ON))
_COUNTS = Statement(
    select(decisions.c.action, func.count())
    .where(*_ON, decisions.c.lesson != WHOLE_MEMORY)
    .group_by(decisions.c.action)
)
_CHANGES = select(*(changes.c[name] for name in Change._fields)).where(
    *matching(changes, "project")
)
_CHANGES_OF = Statement(
    _CHANGES.where(*matching(changes, *PoolKey._fields)).order_by(changes.c.seq)
)
_SAVE = upsert(decisions, "action", "family")
_FORGET = Statement(delete(decisions).where(*matching(decisions, "project", *PoolKey._fields)))
_ADD_CHANGE = Statement(insert(changes))
_BYTES_A_LESSON = 100


class Decisions:
    """A row for each pool. Its `family` is set only while relatives could change its action."""

    def __init__(self, log: Log, lessons: Lessons, evidence: StoredEvidence) -> None:
        self._log, self._lessons, self._evidence = log, lessons, evidence
        self._last: dict[str, dict[tuple[str, str], tuple[Action, str | None]]] = {}
        self._turning_on: dict[FamilyKey, set[str]] = {}

    @property
    def size(self) -> int:
        return _BYTES_A_LESSON * len(self._last)

    def actions(self, model: str, metric: str) -> dict[str, Action]:
        return dict(self._rows(_ACTIONS, model=model, metric=metric))

    def counts(self, model: str, metric: str) -> dict[Action, int]:
        return dict(self._rows(_COUNTS, model=model, metric=metric))

    def changes_of(self, key: PoolKey) -> list[Change]:
        return [Change(*row) for row in self._rows(_CHANGES_OF, **key._asdict())]

    def load(self, lessons: Iterable[str]) -> None:
        if missing := {lesson for lesson in lessons if lesson not in self._last}:
            self._last.update({lesson: {} for lesson in missing})
            for lesson, model, metric, action, family in self._rows(
                _OF_LESSONS, lessons=listed(missing)
            ):
                self._last[lesson][model, metric] = action, family

    def follow(self, seq: int, families: Iterable[FamilyKey]) -> None:
        """Judge again the pools that an event touched, and those that turn on these families."""
        evidence, metrics = self._evidence, self._evidence.rulings.metrics
        touched, evidence.touched = evidence.touched, set()
        lessons = defaultdict[tuple[str, str], set[str]](set)
        for family in families:
            if members := self._to_review(family):
                lessons[family[1:]].update(members)
        for lesson, model, metric in touched:
            lessons[model, metric].add(lesson)
            for on in evidence.pools_of(lesson) if metrics[metric].guardrail else ():
                if on[0] == model:
                    lessons[on].add(lesson)
        for on, ids in lessons.items():
            self._judge(seq, on, ids)

    def _judge(self, seq: int, on: tuple[str, str], ids: set[str]) -> None:
        self.load(ids)
        self._evidence.load(ids)
        self._lessons.load(ids - {WHOLE_MEMORY})
        judge = Judge(self._evidence, *on)
        records = [WHOLE if id == WHOLE_MEMORY else self._lessons[id] for id in ids]
        turning = {
            each.id: each.family or ""
            for each in records
            if gate.turns_on_family(judge.case(each).pool, in_family=each.family is not None)
        }
        cases = (judge.case(each) for each in records if each.id in turning)
        gate.weigh_beliefs([c for c in cases if c.kin.proven or gate.is_negligible(c.pool.own)])
        for record in records:
            key, last = PoolKey(record.id, *on), self._last[record.id]
            is_gone = record.id in judge.rulings.merged_into or judge.model != key.model
            now = judge.judge(record).action, turning.get(record.id)
            before = last[on][0] if on in last else self._first_action(judge, record, key, seq)
            if before != now[0] and not is_gone:
                self._log.session.add(_ADD_CHANGE, (self._log.project, seq, *key, before, now[0]))
            has_pool = on in self._evidence.pools_of(record.id)
            if last.get(on) != now or not has_pool:
                self._keep(key, FamilyKey(record.family, *on), now if has_pool else None)

    def _keep(self, key: PoolKey, family: FamilyKey, now: tuple[Action, str | None] | None) -> None:
        members = self._turning_on.get(family, set())
        members.discard(key.lesson)
        if now is None:
            self._last[key.lesson].pop(key[1:], None)
            self._log.session.execute(_FORGET, project=self._log.project, **key._asdict())
            return
        self._last[key.lesson][key[1:]] = now
        self._log.session.add(_SAVE, (self._log.project, *key, *now))
        if now[1] is not None:
            members.add(key.lesson)

    def _first_action(self, judge: Judge, record: LessonRecord, key: PoolKey, seq: int) -> Action:
        """The action that a new pool starts from, for the feed of changes.

        A pool that a correction has brought back starts from the last action that it had.
        """
        if seq == judge.rulings.last_event and (earlier := self.changes_of(key)):
            return earlier[-1].after
        case = judge.case(record)
        return gate.judge(Case(Pool(), case.kin, case.pinned, case.archived)).action

    def _to_review(self, family: FamilyKey) -> set[str]:
        """Unless a family is proven, a member on trial can only become inert."""
        members, on = self._members_turning_on(family), family[1:]
        if not members or family.name is None or Judge(self._evidence, *on).kin(family.name).proven:
            return members
        self.load(members)
        self._evidence.load(members)
        return {
            id
            for id in members
            if self._last[id][on][0] != "trial"
            or ((pool := self._evidence.pools_of(id).get(on)) and gate.is_negligible(pool.own))
        }

    def _members_turning_on(self, family: FamilyKey) -> set[str]:
        if family not in self._turning_on:
            on = {"family": family.name or "", "model": family.model, "metric": family.metric}
            self._turning_on[family] = {lesson for (lesson,) in self._rows(_TURNING_ON, **on)}
        return self._turning_on[family]

    def _rows(self, statement: Statement, **parameters: object) -> list[Row]:
        return self._log.session.rows(statement, project=self._log.project, **parameters)
