"""What agents wrote and said about one lesson, and the events of the log, a page at a time."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from msgspec import structs

from lessonledger.wire.trials import Verdict
from memory_service.ledger.facts import LessonWritten, seq_of
from memory_service.ledger.log import Event
from memory_service.views import overview
from memory_service.views.evidence.columns import Records
from memory_service.views.lessons import LessonRecord
from memory_service.views.project import Views
from memory_service.views.rulings import Rulings


def writings(views: Views, rulings: Rulings, lesson: str, until: int) -> list[int]:
    """The events that wrote the lesson down. Each distinct wording comes before any repeat."""
    times = [views.lessons.times_written(wording) for wording in rulings.wordings(lesson)]
    ranked = [(seq != first, seq) for seqs in times for first in [min(seqs)] for seq in seqs]
    return [seq for _, seq in sorted(ranked) if seq <= until]


def verdicts(records: Records) -> tuple[list[int], Counter[Verdict]]:
    """The events that gave a verdict, newest first, and how often each word was given."""
    words = records.verdicts.labels["verdict"]
    return records.verdicts.seqs[::-1].tolist(), Counter(words.names[code] for code in words.codes)


def events_at(views: Views, seqs: Sequence[int]) -> list[Event]:
    return [views.log[seq] for seq in seqs]


def newest_events(views: Views, lesson: str | None, before: int, limit: int) -> list[Event]:
    log = views.log
    before = min(before or log.head.seq + 1, log.head.seq + 1)
    if lesson is not None:
        wordings = views.rulings.wordings(lesson)
        return events_at(views, overview.newest_mentions(log, wordings, before, limit))
    after = max(0, before - 1 - limit)
    records = islice(log.records(after, limit), max(0, before - 1 - after))
    return [Event.of(record) for record in records][::-1]


def as_it_was(views: Views, rulings: Rulings, record: LessonRecord, until: int) -> LessonRecord:
    """With the spelling, tags and reach that it had then, under the rulings of that time."""
    if until == views.log.head.seq:
        return record
    seqs = sorted(writings(views, rulings, record.id, until))
    written = [
        (event, event.fact)
        for event in events_at(views, seqs)
        if isinstance(event.fact, LessonWritten)
        and (event.seq == record.seq or event.seq not in rulings.retracted)
    ]
    is_guarded = rulings.approval_required is not None
    approved = max(rulings.approval_required or 0, rulings.approved.get(record.id, 0))
    facts = [f for e, f in written if not is_guarded or e.seq == record.seq or e.seq < approved]
    own = [(e, f) for e, f in written if f.wording == record.id]
    prose = [e.prose for e, f in own if e.seq == record.seq or f.restated][-1]
    then = structs.replace(record, text=prose.text or "", context=tuple(prose.context))
    return structs.replace(
        then,
        tags=list(dict.fromkeys([*then.headings, *(tag for fact in facts for tag in fact.tags)])),
        any_task=any(fact.any_task for fact in facts),
        incumbent=any(fact.incumbent for fact in facts),
        related={id: relation for id, relation in record.related.items() if seq_of(id) <= until},
        parent=record.parent if any(fact.parent for _, fact in own) else None,
        proposed=[],
    )
