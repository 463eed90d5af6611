"""One project's log, as one transaction sees it."""

import bisect
import time
from collections.abc import Iterable, Iterator
from contextvars import ContextVar
from datetime import UTC, datetime, timedelta
from itertools import pairwise
from typing import NamedTuple

import msgspec
from msgspec import structs
from sqlalchemy import Text, bindparam, case, func, insert, null, select, union_all, update

from lessonledger.errors import ConflictError
from lessonledger.wire.common import Write

from . import chain, labels, tables
from .chain import Head, Record
from .facts import Fact, Prose, episode_id, kind_of
from .masking import masked
from .sql import Among, Row, Session, Statement, listed, matching, tick, upsert
from .tables import events, heads, repeats, texts

_EPOCH = datetime.fromtimestamp(0, UTC)
_PAGE = 2_000
_EVENT_COLUMNS = len(events.c)
NO_PROSE = Prose()
CLOCK_TOLERANCE = 300_000_000
"""In microseconds. Time in the log stands still for a smaller step back, and follows a larger."""
# Stored hashes were made with exactly these.
_LEFT_OUT_OF_REPEATS = ("text", "note", "reason", "task", "signature", "metadata")

# Subqueries, since with no statistics PostgreSQL may join by reading all texts for each event.
_ITS_TEXT = (texts.c.project == events.c.project, texts.c.seq == events.c.seq)
_ITS_LABELS = (
    select(tables.labels.c.content)
    .where(tables.labels.c.project == events.c.project, tables.labels.c.seq == events.c.seq)
    .scalar_subquery()
)
_JOINED = func.substr(events.c.body, 1, func.length(events.c.body) - 1, type_=Text).concat(
    "," + func.substr(_ITS_LABELS, 2, type_=Text)
)
FACT = func.coalesce(case((events.c.labels_hash.is_not(None), _JOINED)), events.c.body)
"""What to select for `decode_fact`: `labels.joined`, in SQL."""
RECORDS = select(
    *events.c,
    *(
        case((events.c.text_hash.is_not(None), select(column).where(*_ITS_TEXT).scalar_subquery()))
        for column in (texts.c.salt, texts.c.prose)
    ),
    case((events.c.labels_hash.is_not(None), _ITS_LABELS)),
)
_IN_PROJECT = RECORDS.where(*matching(events, "project"))
_ONE = Statement(_IN_PROJECT.where(*matching(events, "seq")))
_AFTER = Statement(
    _IN_PROJECT.where(events.c.seq > bindparam("after"))
    .order_by(events.c.seq)
    .limit(bindparam("limit"))
)
# Asks for nothing outside the index on keys, or SQLite would scan the project instead.
_WITH_KEYS = Statement(
    union_all(
        *(
            select(table.c.key, table.c.seq, repeat_hash).where(
                *matching(table, "project"), Among(table.c.key, "keys")
            )
            for table, repeat_hash in ((events, null()), (repeats, repeats.c.request_hash))
        )
    ),
    flushes=False,  # `Log` remembers the keys that it adds
)
_HEAD = Statement(select(heads.c.seq, heads.c.at, heads.c.hash).where(*matching(heads, "project")))
_HEADED = Statement(select(heads.c.project))
_NEXT_PROJECT = Statement(
    select(events.c.project)
    .where(events.c.project > bindparam("after"))
    .order_by(events.c.project)
    .limit(1)
)
_ADD_EVENT = Statement(insert(events))
_ADD_REPEAT = Statement(insert(repeats))
_ADD_TEXT = Statement(insert(texts))
_BLANK = Statement(
    update(texts)
    .where(texts.c.project == bindparam("name"), texts.c.seq == bindparam("event"))
    .values(salt=null(), prose=null())
)
_ADD_LABELS = Statement(insert(tables.labels))
_RELABEL = Statement(
    update(tables.labels)
    .where(tables.labels.c.project == bindparam("name"), tables.labels.c.seq == bindparam("event"))
    .values(content=bindparam("new"))
)
_REPEATS = Statement(select(repeats.c.key, repeats.c.seq).where(*matching(repeats, "project")))
_FORGET_REPEAT = upsert(repeats, "request_hash")
_MOVE_HEAD = upsert(heads, "seq", "at", "hash")

decode_fact = msgspec.json.Decoder[Fact](Fact).decode
_decode_prose = msgspec.json.Decoder(Prose).decode
_encode = msgspec.json.Encoder().encode
_encode_sorted = msgspec.json.Encoder(order="deterministic").encode
simulated_time = ContextVar("simulated_time", default=0)
"""Set by the demo, which plays a month in a moment."""


class Event(NamedTuple):
    seq: int
    at: int
    fact: Fact
    prose: Prose
    key: str | None
    hash: str

    @classmethod
    def of(cls, record: Record) -> "Event":
        prose = NO_PROSE if record.prose is None else _decode_prose(record.prose)
        fact = decode_fact(labels.joined(record.body, record.labels))
        return cls(record.seq, record.at, fact, prose, record.key, record.hash)


class Bookmark(NamedTuple):
    """How far something that is kept in memory has followed a log."""

    seq: int = 0
    hash: str = ""
    made: int = 0


def now() -> int:
    return simulated_time.get() or time.time_ns() // 1_000


def as_datetime(at: int) -> datetime:
    return _EPOCH + timedelta(microseconds=at)


def project_names(session: Session) -> list[str]:
    """Looks in the events too, so that `verify` meets a project whose head was deleted."""
    names = {name for (name,) in session.rows(_HEADED)}
    name = ""
    while row := session.first(_NEXT_PROJECT, after=name):
        names.add(name := row[0])
    return sorted(names)


class Log:
    def __init__(self, session: Session, project: str, head: Head | None = None) -> None:
        self.session = session
        self.project = project
        self.head = self._saved_head = head or Head(*session.first(_HEAD, project=project) or ())
        self._keyed: dict[str, tuple[int, str | None] | None] = {}
        self._last_read: Event | None = None

    def suspend(self) -> None:
        """Forget all but the head, to go on in a later `session` that finds it unmoved."""
        self._keyed, self._last_read = {}, None

    def append(
        self, fact: Fact, prose: Prose = NO_PROSE, request: Write | None = None, *about: str
    ) -> Event:
        """Add an event. `request`, and any ids that it is `about`, are what a retry must match."""
        key = None if request is None else request.key
        salt = text = text_hash = request_hash = None
        bare, beside = labels.split(fact)
        if prose is not NO_PROSE and prose != NO_PROSE:
            prose = Prose(**masked(structs.asdict(prose)))
            salt, encoded = labels.new_salt(), _encode(prose)
            text, text_hash = encoded.decode(), chain.salted_hash(salt, encoded)
        if request is not None and key is not None:
            request_hash = _request_hash(salt or beside, request, about)
        head, at = self.head, now()
        if 0 < head.at - at < CLOCK_TOLERANCE:
            at = head.at
        seq, body, labels_hash = head.seq + 1, _encode(bare).decode(), chain.hash_of_labels(beside)
        fields = (self.project, seq, at, kind_of(fact), body, key, request_hash, text_hash)
        hash = chain.link(head.hash, fields, labels_hash)
        self.put((*fields, hash, labels_hash, salt, text, beside))
        if key is not None:
            self._keyed[key] = (seq, None)
        return Event(seq, at, fact, prose, key, hash)

    def put(self, record: Row) -> None:
        """Store the fields of a `Record` that is already hashed."""
        _, seq, at, _, _, _, _, text_hash, hash, _, salt, prose, beside = record
        add = self.session.add
        add(_ADD_EVENT, record[:_EVENT_COLUMNS])
        if text_hash is not None:
            add(_ADD_TEXT, (self.project, seq, salt, prose))
        if beside is not None:
            add(_ADD_LABELS, (self.project, seq, beside))
        self.head = Head(seq, at, hash)

    def blank(self, seq: int) -> None:
        self.session.execute(_BLANK, name=self.project, event=seq)
        self._last_read = None

    def relabel(self, new: dict[int, str]) -> dict[int, str]:
        """Replace some events' labels, and give the hashes that a redaction must record."""
        for seq, content in new.items():
            self.session.add(_RELABEL, {"name": self.project, "event": seq, "new": content})
        for key, seq in self.session.rows(_REPEATS, project=self.project) if new else ():
            if seq in new:  # its hash has no salt, and would confirm a guess at the old labels
                self.session.add(_FORGET_REPEAT, (self.project, key, seq, ""))
        self._last_read = None
        return {seq: str(chain.hash_of_labels(content)) for seq, content in new.items()}

    def save(self) -> None:
        if self.head != self._saved_head:
            self.session.add(_MOVE_HEAD, (self.project, *self.head))
            self._saved_head = self.head

    def load_keys(self, requests: Iterable[Write]) -> None:
        keys = [r.key for r in requests if r.key is not None and r.key not in self._keyed]
        if keys:
            self._keyed.update(dict.fromkeys(keys))
            rows = self.session.rows(_WITH_KEYS, project=self.project, keys=listed(keys))
            self._keyed.update({key: (seq, repeat_hash) for key, seq, repeat_hash in rows})

    def has_key(self, request: Write) -> bool:
        """Whether an event has this request's key, whatever its body was."""
        self.load_keys([request])
        return request.key is not None and self._keyed[request.key] is not None

    def already_written(self, request: Write, *about: str) -> Event | None:
        """The event that an earlier try at this request made, if there was one."""
        if request.key is None:
            return None
        if request.key not in self._keyed:
            self.load_keys([request])
        if (known := self._keyed[request.key]) is None:
            return None
        seq, repeat_hash = known
        record = Record(*self.session.rows(_ONE, project=self.project, seq=seq)[0])
        if repeat_hash is not None:
            matches = repeat_hash in ("", _repeat_hash(request, about))
        else:
            # A redaction destroys the salt, so that the text cannot be guessed from this hash.
            redacted = record.text_hash is not None and record.prose is None
            redacted |= chain.hash_of_labels(record.labels) != record.labels_hash
            salt = record.salt or record.labels
            matches = redacted or record.request_hash == _request_hash(salt, request, about)
        if not matches:
            raise ConflictError(
                f"`key` {request.key!r} was used for a different request (event {record.seq})"
            )
        return Event.of(record)

    def repeat(self, seq: int, request: Write, *about: str) -> int:
        """Answer a write that would change nothing with an earlier event, now and on any retry."""
        if request.key is not None:
            known = self._keyed[request.key] = (seq, _repeat_hash(request, about))
            self.session.add(_ADD_REPEAT, (self.project, request.key, *known))
        return seq

    def get(self, seq: int) -> Event | None:
        if self._last_read is None or self._last_read.seq != seq:
            row = self.session.first(_ONE, project=self.project, seq=seq)
            self._last_read = None if row is None else Event.of(Record(*row))
        return self._last_read

    def __getitem__(self, seq: int) -> Event:
        if (event := self.get(seq)) is None:
            raise LookupError(f"Event {seq} of {self.project} is missing; run verify")
        return event

    def episode_id(self, seq: int) -> str:
        return episode_id(seq, getattr(self[seq].fact, "check", None))

    def bookmark(self) -> Bookmark:
        return Bookmark(self.head.seq, self.head.hash, tick())

    def has_lost(self, bookmark: Bookmark) -> bool:
        """Whether the store was replaced, so that what was learnt up to the bookmark is void."""
        if bookmark.seq > self.head.seq:
            # Another thread may have read a later snapshot, but only since this one began.
            return bookmark.made < self.session.began
        if bookmark.seq in (0, self.head.seq):
            return bookmark.hash not in ("", self.head.hash)
        return self[bookmark.seq].hash != bookmark.hash

    def records(self, after: int = 0, page: int = _PAGE) -> Iterator[Record]:
        while rows := self.session.rows(_AFTER, project=self.project, after=after, limit=page):
            records = [Record(*row) for row in rows]
            yield from records
            after = records[-1].seq

    def seq_at(self, moment: int | datetime, rewinds: Iterable[int] = ()) -> int:
        """The last event at or before a `seq` or a time. Time went back after each rewind."""
        if isinstance(moment, int):
            return min(moment, self.head.seq)
        at = (moment - _EPOCH) // timedelta(microseconds=1)
        if at >= self.head.at:
            return self.head.seq
        found = []
        for start, end in pairwise([0, *rewinds, self.head.seq]):
            seq = bisect.bisect(range(end + 1), at, start + 1, key=lambda seq: self[seq].at) - 1
            if seq > start:
                found.append((self[seq].at, seq))
        return max(found, default=(0, 0))[1]

    @property
    def committed(self) -> Head:
        """Where the log ended before this transaction."""
        return self._saved_head


def _repeat_hash(request: Write, about: tuple[str, ...]) -> str:
    """Leaves out free text, since there is no salt here for a redaction to destroy."""
    fields = msgspec.to_builtins(request) | dict.fromkeys(_LEFT_OUT_OF_REPEATS)
    return chain.salted_hash(None, _encode_sorted((fields, *about)))[:32]


def _request_hash(salt: str | None, request: Write, about: tuple[str, ...]) -> str:
    return chain.salted_hash(salt, _encode_sorted((request, *about)))[:32]
