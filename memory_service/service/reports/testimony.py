"""What agents wrote and said about one lesson, and the events of the log, a page at a time."""

from collections import Counter
from collections.abc import Sequence
from itertools import islice

from lessonledger.wire.trials import Verdict
from memory_service.ledger.log import Event
from memory_service.views import overview
from memory_service.views.evidence.columns import Records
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
