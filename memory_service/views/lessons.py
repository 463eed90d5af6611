"""The wordings that a project knows."""

import hashlib
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import msgspec
from msgspec import Struct
from sqlalchemy import Integer, Select, bindparam, insert, literal_column, select

from lessonledger.wire.common import Scalar
from lessonledger.wire.lessons import MOST_EXAMPLES, Lesson, Relation
from memory_service.ledger.chain import Record
from memory_service.ledger.facts import (
    FileImported,
    LessonCompared,
    LessonWritten,
    Prose,
    lesson_id,
)
from memory_service.ledger.log import RECORDS, Event, Log
from memory_service.ledger.masking import masked
from memory_service.ledger.sql import Among, Row, Statement, listed, matching, upsert
from memory_service.ledger.tables import events
from memory_service.similarity.passages import passages
from memory_service.similarity.wording import canonical

from . import scopes
from .codec import fingerprint
from .tables import lessons, wordings

GIST = 2_000
"""How much of a long rule or a skill is compared with other texts."""

_WHEEL = 2**32
_GOLDEN_STEP = 2_654_435_769
_PAGE = 256
_MOST_PASSAGES = 24
_BYTES_A_KEY = 50


class LessonRecord(Struct, array_like=True, gc=False):
    id: str
    text: str
    """Empty once redacted."""
    seq: int = 0
    at: int = 0
    agent: str = ""
    family: str | None = None
    tags: list[str] = []
    scope: dict[str, Scalar] = {}
    any_task: bool = False
    incumbent: bool = False
    metadata: dict[str, Any] = {}
    related: dict[str, Relation] = {}
    compared: bool = False
    context: tuple[str, ...] = ()
    """The headings and lead-ins over a rule. The same words elsewhere are another lesson."""
    place: tuple[int, ...] = ()
    """A rule's file, and its position there."""
    in_file: bool = False
    """Whether a file has held it. A revision has only its parent's place."""
    number: int | None = None
    skill: str | None = None
    files: str = ""
    """A digest of a skill's files, which stay in the log."""
    parent: str | None = None
    """The lesson that it revises."""
    lineage: str | None = None
    """The first of its ancestors."""
    examples: list[str] = []
    """Passages of the first tasks that this wording was said to be meant for."""
    proposed: list[str] = []
    """Wider use, such as `incumbent`, that a repeat asked for and that waits for approval."""
    prevents: int | None = None
    """The kind of failure that it is written against. The first that is named stays."""

    def as_lesson(self) -> Lesson:
        return Lesson(
            self.id, self.text, context=self.context, number=self.number, skill=self.skill
        )

    def is_version_of(self, other: "LessonRecord") -> bool:
        """Whether one revises the other, or both revise a third. Such are never given together."""
        if self.id == other.id or (self.in_file and other.in_file):
            return False  # a file's author may have brought an old rule back beside its successor
        return (
            (self.lineage or self.id) == (other.lineage or other.id)
            or self.id == other.parent
            or other.id == self.parent
        )

    @property
    def headings(self) -> list[str]:
        """The nearest heading, if any, which serves as a tag."""
        return [line[2:202] for line in self.context if line.startswith("# ")][-1:]


def _clockwise(query: Select[Any]) -> Statement:
    ahead = query.where(*matching(lessons, "project", "scope"), lessons.c.spot >= bindparam("spot"))
    return Statement(ahead.order_by(lessons.c.spot).limit(bindparam("limit")))


_STATES = select(lessons.c.state).where(*matching(lessons, "project"))
_BY_IDS = Statement(_STATES.where(Among(lessons.c.id, "ids")))
_BY_TEXTS = Statement(
    _STATES.add_columns(lessons.c.fingerprint).where(Among(lessons.c.fingerprint, "prints"))
)
_OF_FAMILY = Statement(_STATES.where(*matching(lessons, "family")))
_IN_SCOPES, _YES = Among(lessons.c.scope, "scopes"), literal_column("1", Integer)
_INCUMBENTS = Statement(_STATES.where(lessons.c.incumbent == _YES, _IN_SCOPES))
_ALL_INCUMBENTS = Statement(_STATES.where(lessons.c.incumbent == _YES))
_FOR_ANY_TASK = Statement(
    select(lessons.c.id).where(
        *matching(lessons, "project"), lessons.c.any_task == _YES, _IN_SCOPES
    )
)
_FIRST = Statement(
    select(lessons.c.seq).where(*matching(lessons, "project")).order_by(lessons.c.seq).limit(1)
)
_AFTER = Statement(
    _STATES.where(lessons.c.seq > bindparam("after")).order_by(lessons.c.seq).limit(_PAGE)
)
_WHEEL_OF_ALL = _clockwise(select(lessons.c.spot, lessons.c.seq))
_WHEEL_OF_FAMILY = _clockwise(
    select(lessons.c.spot, lessons.c.seq).where(*matching(lessons, "family"))
)
_WRITTEN = select(wordings.c.seq).where(*matching(wordings, "project", "lesson"))
_TIMES_WRITTEN = Statement(_WRITTEN)
_WRITINGS = Statement(RECORDS.where(*matching(events, "project"), events.c.seq.in_(_WRITTEN)))
_SAVE = upsert(lessons, "fingerprint", "incumbent", "any_task", "disputed", "changed", "state")
_ADD_WORDING = Statement(insert(wordings))
# JSON, because metadata may hold integers too large for MessagePack.
decode_record = msgspec.json.Decoder(LessonRecord).decode


class Lessons:
    def __init__(self, log: Log) -> None:
        self._log = log
        self._by_id: dict[str, LessonRecord | None] = {}
        self._by_text: dict[str, list[LessonRecord]] = {}
        self.size = 0

    def get(self, wording: str) -> LessonRecord | None:
        if wording not in self._by_id:
            self.load([wording])
        return self._by_id[wording]

    def __getitem__(self, wording: str) -> LessonRecord:
        if (record := self.get(wording)) is None:
            raise LookupError(f"The views of {self._log.project} lack {wording}; run rebuild")
        return record

    def load(self, ids: Iterable[str]) -> None:
        if missing := {wording for wording in ids if wording not in self._by_id}:
            self._query(_BY_IDS, ids=listed(missing))
            self._by_id.update(dict.fromkeys(missing.difference(self._by_id)))
            self.size += sum(map(len, missing)) + _BYTES_A_KEY * len(missing)

    def with_text(self, text: str) -> list[LessonRecord]:
        """The wordings that are this text, apart from spelling: at most one in each setting."""
        if (key := _text_key(text)) not in self._by_text:
            self.load_texts([text])
        return self._by_text[key]

    def same(
        self, text: str, scope: Mapping[str, Scalar], context: Sequence[str] = (), files: str = ""
    ) -> LessonRecord | None:
        """The wording that is this text in exactly this scope and context, with these files."""
        setting = (scopes.label(scope), context_key(context), files)
        for record in self.with_text(text):
            if (scopes.label(record.scope), context_key(record.context), record.files) == setting:
                return record
        return None

    def load_texts(self, texts: Iterable[str]) -> None:
        if missing := set(map(_text_key, texts)).difference(self._by_text):
            self._by_text.update({each: [] for each in missing})
            self.size += _BYTES_A_KEY * len(missing)
            for state, found in self._rows(_BY_TEXTS, prints=listed(missing)):
                self._by_text[found].append(self._keep(state))

    def after(self, seq: int) -> Iterator[list[LessonRecord]]:
        """All wordings in the order they came, a page at a time."""
        while page := self._query(_AFTER, after=seq):
            yield page
            seq = page[-1].seq

    def of_family(self, family: str | None) -> list[LessonRecord]:
        if family is None:
            return [record for page in self.after(0) for record in page if record.family is None]
        return sorted(self._query(_OF_FAMILY, family=family), key=lambda record: record.seq)

    def incumbents(self, scope_labels: Sequence[str]) -> list[LessonRecord]:
        found = self._query(_INCUMBENTS, scopes=listed(scope_labels))
        return sorted(found, key=lambda record: record.seq)

    def all_incumbents(self) -> list[LessonRecord]:
        return self._query(_ALL_INCUMBENTS)

    def for_any_task(self, scope_labels: Sequence[str]) -> list[str]:
        return [id for (id,) in self._rows(_FOR_ANY_TASK, scopes=listed(scope_labels))]

    def exist(self) -> bool:
        return bool(self._rows(_FIRST))

    def window(self, turn: int, size: int, labels: Sequence[str], family: str | None) -> list[str]:
        """A sample of `size` wordings that rotates with each turn, at a constant cost.

        Each wording has a fixed position on a ring. The sample starts at a pointer that advances by
        the golden angle, which covers the ring evenly.
        """
        statement = _WHEEL_OF_ALL if family is None else _WHEEL_OF_FAMILY
        pointer = _spot(turn)
        found: set[Row] = set()
        for scope in labels:
            ahead = self._rows(statement, scope=scope, family=family, spot=pointer, limit=size)
            found.update(ahead)
            if rest := size - len(ahead):
                found.update(self._rows(statement, scope=scope, family=family, spot=0, limit=rest))
        nearest = sorted(found, key=lambda row: (row[0] - pointer) % _WHEEL)[:size]
        return [lesson_id(seq) for seq in sorted(seq for _, seq in nearest)]

    def times_written(self, wording: str) -> list[int]:
        return [seq for (seq,) in self._rows(_TIMES_WRITTEN, lesson=wording)]

    def writings(self, wording: str) -> list[Event]:
        return [Event.of(Record(*row)) for row in self._rows(_WRITINGS, lesson=wording)]

    def examples(self, group: Sequence[str], retracted: Container[int]) -> list[str]:
        """The first few tasks that any of these wordings was said to be meant for."""
        written = sorted(chain.from_iterable(map(self.writings, group)))
        tasks = (task for e in written if e.seq not in retracted for task in e.prose.examples)
        return list(dict.fromkeys(tasks))[:MOST_EXAMPLES]

    def add(self, event: Event, fact: LessonWritten, *, may_widen: bool) -> None:
        project, text = self._log.project, event.prose.text or ""
        written = {"project": project, "lesson": fact.wording, "seq": event.seq}
        self._log.session.add(_ADD_WORDING, written)
        if fact.wording == lesson_id(event.seq):
            record = self._by_id[fact.wording] = LessonRecord(
                id=fact.wording,
                seq=event.seq,
                at=event.at,
                text=text,
                agent=fact.agent,
                family=fact.family,
                tags=list(dict.fromkeys(fact.tags)),
                scope=fact.scope,
                any_task=fact.any_task,
                incumbent=fact.incumbent,
                metadata=event.prose.metadata,
                related=fact.related,
                compared=fact.compared,
                skill=event.prose.skill,
                files=files_digest(event.prose),
                prevents=fact.prevents,
            )
            _set_context(record, event.prose.context)
            record.examples = _passages(event.prose.examples)
            if (same_text := self._by_text.get(_text_key(text))) is not None:
                same_text.append(record)
            self._save(record, event.seq)
        elif fact.restated:
            record = self[fact.wording]
            record.text, record.metadata = text, event.prose.metadata or record.metadata
            _set_context(record, event.prose.context)
            self._by_text.clear()
            self._save(record, event.seq)
        if may_widen and event.prose.examples and fact.wording != lesson_id(event.seq):
            record = self[fact.wording]
            self._set_examples(record, [*record.examples, *event.prose.examples], event.seq)
        if fact.parent:
            self._descend(self[fact.wording], self[fact.parent], event.seq)
        for wording in {fact.wording, fact.lesson} - {lesson_id(event.seq)} if may_widen else ():
            self._widen(self[wording], fact, event.seq)

    def would_add(self, lesson: str, repeat: Event) -> list[str]:
        """The ways in which a repeat would widen where a lesson is given, such as `incumbent`."""
        record, fact = self[lesson], repeat.fact
        assert isinstance(fact, LessonWritten)
        has_examples = set(_passages(repeat.prose.examples)) <= set(record.examples)
        return [
            *["incumbent"] * (fact.incumbent and not record.incumbent),
            *["any_task"] * (fact.any_task and not record.any_task),
            *["examples"] * (not has_examples),
            *["prevents"] * bool(fact.prevents and not record.prevents),
            *(f"tag:{tag}" for tag in fact.tags if tag not in record.tags),
        ]

    def arrange(self, event: Event, fact: FileImported) -> None:
        self.load(fact.wordings)
        first = dict(reversed([(id, index) for index, id in enumerate(fact.wordings)]))
        for id, index in first.items():
            record, place = self[id], ((fact.file, index), fact.numbers[index])
            if (record.place, record.number) != place or not record.in_file:
                (record.place, record.number), record.in_file = place, True
                self._save(record, event.seq)

    def relate(self, event: Event, fact: LessonCompared) -> None:
        record = self[fact.lesson]
        record.related = record.related | fact.related
        record.compared = True
        self._save(record, event.seq)

    def blank(self, wording: str, seq: int) -> None:
        record = self[wording]
        record.text, record.metadata, record.skill, record.files = "", {}, None, ""
        record.examples = []
        _set_context(record, ())
        self._by_text.clear()
        self._save(record, seq)

    def merge(self, lesson: str, into: str, seq: int) -> None:
        self._widen(self[into], self[lesson], seq)

    def reconsider(
        self,
        group: Sequence[str],
        retracted: Container[int],
        seq: int,
        awaits_approval: Callable[[Event], bool],
    ) -> None:
        """Work out the first wording's tags and reach again, from what still stands of them all."""
        record = self[group[0]]
        written = sorted(chain.from_iterable(map(self.writings, group)))
        events = [each for each in written if each.seq == record.seq or each.seq not in retracted]
        standing = [
            (event.fact, event.prose)
            for event in events
            if isinstance(event.fact, LessonWritten) and not awaits_approval(event)
        ]
        self._set_reach(record, [fact for fact, _ in standing], seq)
        own = (prose.examples for fact, prose in standing if fact.wording == record.id)
        self._set_examples(record, chain.from_iterable(own), seq)
        asked = (self.would_add(record.id, each) for each in filter(awaits_approval, events))
        if (proposed := list(dict.fromkeys(chain.from_iterable(asked)))) != record.proposed:
            record.proposed = proposed
            self._save(record, seq)

    def _set_examples(self, record: LessonRecord, tasks: Iterable[str], seq: int) -> None:
        if (examples := _passages(tasks)) != record.examples:
            record.examples = examples
            self._save(record, seq)

    def _descend(self, record: LessonRecord, parent: LessonRecord, seq: int) -> None:
        """Make a record a revision of `parent`. An old version that returns keeps its ancestors."""
        if record.parent is None and not record.is_version_of(parent):
            record.parent, record.lineage = parent.id, parent.lineage or parent.id
            if not record.place:
                record.place, record.number = parent.place, parent.number
            self._save(record, seq)

    def _widen(self, record: LessonRecord, repeat: LessonWritten | LessonRecord, seq: int) -> None:
        """A repeat can add tags and reach, but not a family: that would let winners be picked."""
        self._set_reach(record, [record, repeat], seq)

    def _set_reach(
        self, record: LessonRecord, sources: Sequence[LessonWritten | LessonRecord], seq: int
    ) -> None:
        reach = (
            list(dict.fromkeys(chain(record.headings, *(each.tags for each in sources)))),
            any(each.any_task for each in sources),
            any(each.incumbent for each in sources),
            next((each.prevents for each in sources if each.prevents), None),
        )
        if reach != (record.tags, record.any_task, record.incumbent, record.prevents):
            record.tags, record.any_task, record.incumbent, record.prevents = reach
            self._save(record, seq)

    def _save(self, record: LessonRecord, changed: int) -> None:
        state = msgspec.json.encode(record)
        row = {
            "project": self._log.project,
            "id": record.id,
            "seq": record.seq,
            "fingerprint": _text_key(record.text) if record.text else None,
            "scope": scopes.label(record.scope),
            "family": record.family,
            "spot": _spot(record.seq),
            "incumbent": 1 if record.incumbent else None,
            "any_task": 1 if record.any_task else None,
            "disputed": 1 if record.proposed or "contradicts" in record.related.values() else None,
            "changed": changed,
            "state": state,
        }
        self.size += len(state)
        self._log.session.add(_SAVE, row)

    def _rows(self, statement: Statement, **parameters: object) -> list[Row]:
        return self._log.session.rows(statement, project=self._log.project, **parameters)

    def _query(self, statement: Statement, **parameters: object) -> list[LessonRecord]:
        return [self._keep(state) for (state,) in self._rows(statement, **parameters)]

    def _keep(self, state: bytes) -> LessonRecord:
        record = decode_record(state)
        if (kept := self._by_id.get(record.id)) is None:
            kept = self._by_id[record.id] = record
            self.size += len(state)
        return kept


def _passages(tasks: Iterable[str]) -> list[str]:
    """Each is matched alone, so that instructions shared by all tasks hide nothing."""
    return list(dict.fromkeys(chain.from_iterable(map(passages, tasks))))[:_MOST_PASSAGES]


def context_key(context: Sequence[str]) -> tuple[str, ...]:
    return tuple(map(_text_key, context))


def files_digest(prose: Prose) -> str:
    """Of files as the log holds them, with their secrets masked. Line endings do not count."""
    if not (prose.files or prose.binaries):
        return ""
    texts = {name: text.lstrip("\ufeff").splitlines() for name, text in prose.files.items()}
    content = msgspec.json.encode((texts, prose.binaries), order="sorted")
    return hashlib.sha256(content).hexdigest()[:32]


def _set_context(record: LessonRecord, context: Sequence[str]) -> None:
    """The tag of a heading is made here, and not logged, so that it goes with a redaction."""
    others = [tag for tag in record.tags if tag not in record.headings]
    record.context = tuple(context)
    record.tags = list(dict.fromkeys([*record.headings, *others]))


@lru_cache(maxsize=2_048)
def _text_key(text: str) -> str:
    """Equal for texts that differ only in spelling."""
    return fingerprint(canonical(masked(text)))


def _spot(number: int) -> int:
    return number * _GOLDEN_STEP % _WHEEL
