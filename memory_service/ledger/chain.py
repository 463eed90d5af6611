"""Events as they are stored and hashed."""

import hashlib
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from .facts import Redacted


class Head(NamedTuple):
    seq: int = 0
    at: int = 0
    hash: str = ""


class Record(NamedTuple):
    """A row of `events` with its row of `texts`."""

    project: str
    seq: int
    at: int
    """Microseconds since 1970. Never less than the event before."""
    kind: str
    body: str
    key: str | None
    request_hash: str | None
    text_hash: str | None
    hash: str
    salt: str | None
    prose: str | None


_CHAINED_FIELDS = Record._fields.index("hash")


def link(previous_hash: str, fields: tuple[object, ...]) -> str:
    """The hash of an event: of the one before it, and of its own fields up to `hash`."""
    chained = msgspec.json.encode((previous_hash, *fields[:_CHAINED_FIELDS]))
    return hashlib.sha256(chained).hexdigest()


def salted_hash(salt: str | None, content: bytes) -> str:
    return hashlib.sha256((salt or "").encode() + content).hexdigest()


def check(records: Iterable[Record], claimed: Head) -> tuple[Head, str | None]:
    """The last sound event of a chain, and what is wrong after it, if anything."""
    sound, blank = Head(), set[int]()
    for record in records:
        if problem := _fault(record, sound):
            return sound, problem
        sound = Head(record.seq, record.at, record.hash)
        if record.text_hash is not None and record.prose is None:
            blank.add(record.seq)
        if record.kind == "redact":
            blank.difference_update(msgspec.json.decode(record.body, type=Redacted).events)
    if blank:
        return sound, f"the text of event {min(blank)} was removed with no record of it"
    if sound.seq < claimed.seq:
        return sound, f"the log ends at event {sound.seq}, but {claimed.seq} were written"
    if sound != claimed:
        return sound, f"the log ends at event {sound.seq}, which is not the last one written"
    return sound, None


def _fault(record: Record, previous: Head) -> str | None:
    if record.seq != previous.seq + 1:
        return f"event {previous.seq + 1} is missing"
    if record.hash != link(previous.hash, record):
        return f"event {record.seq} was edited or moved"
    text = record.prose
    if text is not None and salted_hash(record.salt, text.encode()) != record.text_hash:
        return f"the text of event {record.seq} was edited"
    return None
