"""What agents wrote and said about one lesson, and the events of the log, a page at a time."""

from collections.abc import Sequence
from itertools import islice

from lessonledger.wire.trials import Verdict
from memory_service.ledger.facts import EpisodeOpened
from memory_service.ledger.log import Event
from memory_service.views import overview
from memory_service.views.project import Views
from memory_service.views.records import entries_of
from memory_service.views.rulings import Rulings


def writings(views: Views, rulings: Rulings, lesson: str, until: int) -> list[int]:
    """The events that wrote the lesson down. Each distinct wording comes before any repeat."""
    times = [views.lessons.times_written(wording) for wording in rulings.wordings(lesson)]
    ranked = [(seq != first, seq) for seqs in times for first in [min(seqs)] for seq in seqs]
    return [seq for _, seq in sorted(ranked) if seq <= until]


def verdicts(views: Views, rulings: Rulings, lesson: str, until: int) -> list[tuple[int, Verdict]]:
    """The event and the word of each verdict that stands, newest first."""
    entries = entries_of(views.log, set(rulings.wordings(lesson)), rulings.retracted, until)
    return [
        (entry.seq, entry.fact.verdict)
        for entry in entries
        if not isinstance(entry.fact, EpisodeOpened) and entry.fact.verdict
    ][::-1]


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
