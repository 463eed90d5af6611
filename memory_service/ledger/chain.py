"""Events as they are stored and hashed."""

from collections.abc import Iterable
from hashlib import sha256
from typing import NamedTuple

import msgspec

from . import labels
from .facts import Redacted


class Head(NamedTuple):
    seq: int = 0
    at: int = 0
    hash: str = ""


class Record(NamedTuple):
    """A row of `events` with its rows of `texts` and `labels`."""

    project: str
    seq: int
    at: int
    """Microseconds since 1970. Less than the event before only if a clock was put far back."""
    kind: str
    body: str
    key: str | None
    request_hash: str | None
    text_hash: str | None
    hash: str
    labels_hash: str | None
    salt: str | None
    prose: str | None
    labels: str | None


_CHAINED_FIELDS = Record._fields.index("hash")
_encode = msgspec.json.Encoder().encode


def link(previous_hash: str, fields: tuple[object, ...], labels_hash: str | None) -> str:
    """The hash of an event: of the one before it, of its fields up to `hash`, and of any labels."""
    chained = [previous_hash, *fields[:_CHAINED_FIELDS]]
    if labels_hash is not None:
        chained.append(labels_hash)
    return sha256(_encode(chained)).hexdigest()


def hash_of_labels(stored: str | None) -> str | None:
    """No salt is added here, because stored labels already include one."""
    return None if stored is None else sha256(stored.encode()).hexdigest()


def salted_hash(salt: str | None, content: bytes) -> str:
    return sha256((salt or "").encode() + content).hexdigest()


def check(records: Iterable[Record], claimed: Head) -> tuple[Head, str | None]:
    """The last sound event of a chain, and what is wrong after it, if anything."""
    sound, unexplained = Head(), _Erasures()
    for record in records:
        if problem := _fault(record, sound):
            return sound, problem
        sound = Head(record.seq, record.at, record.hash)
        unexplained.follow(record)
    if unexplained.texts:
        seq = min(unexplained.texts)
        return sound, f"the text of event {seq} was removed with no record of it"
    if unexplained.labels:
        seq = min(unexplained.labels)
        return sound, f"the labels of event {seq} were changed with no record of it"
    if sound.seq < claimed.seq:
        return sound, f"the log ends at event {sound.seq}, but {claimed.seq} were written"
    if sound != claimed:
        return sound, f"the log ends at event {sound.seq}, which is not the last one written"
    return sound, None


class _Erasures:
    """Texts and labels that changed after they were logged, until a redaction explains it."""

    def __init__(self) -> None:
        self.texts: set[int] = set()
        self.labels: dict[int, str | None] = {}

    def follow(self, record: Record) -> None:
        if record.text_hash is not None and record.prose is None:
            self.texts.add(record.seq)
        if (found := hash_of_labels(record.labels)) != record.labels_hash:
            self.labels[record.seq] = found if _are_only_labels(record.labels) else None
        if record.kind == "redact":
            redaction = msgspec.json.decode(record.body, type=Redacted)
            self.texts.difference_update(redaction.events)
            for seq, _ in redaction.labels.items() & self.labels.items():
                del self.labels[seq]


def _are_only_labels(stored: str | None) -> bool:
    """Labels are merged into their fact, so any other field here could forge a measurement."""
    try:
        labels.decode(stored or "")
    except msgspec.DecodeError:
        return False
    return True


def _fault(record: Record, previous: Head) -> str | None:
    if record.seq != previous.seq + 1:
        return f"event {previous.seq + 1} is missing"
    if record.hash != link(previous.hash, record, record.labels_hash):
        return f"event {record.seq} was edited or moved"
    text = record.prose
    if text is not None and salted_hash(record.salt, text.encode()) != record.text_hash:
        return f"the text of event {record.seq} was edited"
    return None
