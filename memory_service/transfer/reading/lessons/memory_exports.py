"""Lessons from the JSON that mem0 and Kayba ACE write."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import UTC, datetime, timedelta
from itertools import islice
from typing import Any

from lessonledger.wire.common import parse_time

from ..results import ReadError, Reading, quoted, read_each
from ..tables.records import Record
from ..trials.conditions import condition_value
from .entries import ForeignLesson, read_lessons

_MEM0_DEFAULT_PAGE = 20
_MEM0_HISTORY = ("id", "created_at", "updated_at", "user_id", "agent_id", "run_id", "metadata")
_MEM0_OWNERS = ("user_id", "agent_id", "app_id")
_KAYBA_HISTORY = ("id", "issue", "created_at", "updated_at")
_KAYBA_COUNTERS = ("helpful", "harmful", "neutral", "used")


def read_export(found: Iterator[Record], defaults: Mapping[str, str]) -> Reading | None:
    """The lessons of either tool's export, or None if the JSON is something else."""
    records = list(islice(found, 2))
    first = records[0][1] if records else None
    if not isinstance(first, dict):
        return None
    if "memory" in first and "id" in first and not any("treated" in name for name in first):
        return _mem0([*records, *found], {}, defaults)
    if isinstance(first.get("results"), list):
        pages = [_object(*record) for record in (*records, *found)]
        memories = [memory for page in pages for memory in page.get("results") or ()]
        results = [(f"result {number}", memory) for number, memory in enumerate(memories, 1)]
        return _mem0(results, pages[-1], defaults)
    for name in ("skills", "bullets"):
        if len(records) == 1 and isinstance(first.get(name), dict):
            return _kayba(first[name], defaults)
    return None


def _object(place: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ReadError(f"{place}: {quoted(value)} is not an object. Export the file again.")
    return value


def _text(place: str, fields: dict[str, Any], *names: str) -> str:
    for name in names:
        if isinstance(value := fields.get(name), str) and value.strip():
            return value
    raise ReadError(
        f"{place}: there is no text in {' or '.join(names)}. Add it, or delete the entry."
    )


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _mem0(records: list[Record], page: dict[str, Any], defaults: Mapping[str, str]) -> Reading:
    warnings = []
    total = page.get("count")
    if page.get("next") or (isinstance(total, int) and total > len(records)):
        warnings.append("This is one page of a longer export. Import the other pages too.")
    elif len(records) == _MEM0_DEFAULT_PAGE and total is None:
        warnings.append(
            f"The file holds exactly {_MEM0_DEFAULT_PAGE} memories, which is all that mem0's "
            "get_all returns unless it is asked for more. Some may be missing."
        )
    entries = read_each(records, _mem0_entry)
    if expired := sum(entry.has_expired for entry in entries):
        warnings.append(f"Memories that have expired were left out: {expired:,}.")
    if owners := sorted({name for entry in entries for name in entry.scope}):
        warnings.append(
            f"A memory is given only in episodes whose conditions name its {' and '.join(owners)}."
        )
    return read_lessons("mem0", entries, defaults, warnings)


def _mem0_entry(record: Record) -> ForeignLesson:
    place, fields = record[0], _object(*record)
    history = {name: fields.get(name) for name in _MEM0_HISTORY}
    entry = ForeignLesson(
        place, _text(place, fields, "memory"), _listed(fields.get("categories")), history
    )
    # One run's memory is still its user's, in any later run.
    entry.scope = _owners(fields, _MEM0_OWNERS) or _owners(fields, ("run_id",))
    entry.has_expired = _has_expired(place, _field(fields, "expiration_date"))
    return entry


def _owners(fields: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: owner for name in names if (owner := _field(fields, name)) not in (None, "")}


def _field(fields: dict[str, Any], name: str) -> Any:
    """The TypeScript client writes `userId`, and some versions keep a field in the metadata."""
    first, _, second = name.partition("_")
    holders = (each for each in (fields, fields.get("metadata")) if isinstance(each, dict))
    values = (each.get(key) for each in holders for key in (name, first + second.title()))
    return next((value for value in values if value is not None), None)


def _has_expired(place: str, expiry: Any) -> bool:
    """As in mem0, a date lasts through its own day, in UTC."""
    if expiry in (None, ""):
        return False
    try:
        last = parse_time("expiration_date", str(expiry))
    except ValueError as problem:
        raise ReadError(f"{place}: {problem}. Correct it, or delete the entry.") from None
    return last <= datetime.now(UTC) - timedelta(days=len(str(expiry)) == len("2027-01-31"))


def _kayba(skills: dict[str, Any], defaults: Mapping[str, str]) -> Reading:
    records = [(f"entry {quoted(name)}", skill) for name, skill in skills.items()]
    entries = [entry for entry in read_each(records, _kayba_entry) if entry]
    removed = len(records) - len(entries)
    warnings = [f"Entries marked as removed were left out: {removed:,}."] if removed else []
    return read_lessons("Kayba ACE", entries, defaults, warnings)


def _kayba_entry(record: Record) -> ForeignLesson | None:
    place, fields = record[0], _object(*record)
    if fields.get("status") == "invalid" or fields.get("active") in (False, "false"):
        return None
    history = {name: fields.get(name) for name in _KAYBA_HISTORY}
    for name in _KAYBA_COUNTERS:
        votes = fields.get(name, fields.get(f"{name}_count"))
        history[name] = None if votes is None else condition_value(str(votes))
    tags = [fields.get("section"), *_listed(fields.get("keywords"))]
    return ForeignLesson(place, _text(place, fields, "content", "insight", "issue"), tags, history)
