"""Which lessons a correction makes stale, and replaying them without holding up other writers."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from msgspec import structs

from memory_service.ledger import facts
from memory_service.ledger.log import Log

from . import mentions
from .episodes import Repair
from .evidence.reader import Reader
from .evidence.replay import Progress, end_snapshots, last_snapshot
from .evidence.store import StoredEvidence
from .rulings import ANY, Changes

Stale = dict[str, int]
"""Lessons, each with the first event that may now count differently for it."""

ENTRIES_UNDER_THE_LOCK = 3_000
_ENTRIES_A_LESSON = 5
_MANY_RETRACTIONS = 500
_EVIDENCE = (
    facts.TrialRun | facts.VerdictGiven | facts.EpisodeOpened | facts.Closing | facts.Auditing
)


def stale_lessons(
    evidence: StoredEvidence, changes: Changes, repairs: Sequence[Repair], seq: int, stale: Stale
) -> None:
    """Add to `stale` what the correction of event `seq` changed."""
    log, rulings = evidence.reader.log, evidence.rulings

    def note(wordings: Iterable[str], since: int) -> None:
        for lesson in map(rulings.root, wordings):
            stale[lesson] = min(since, stale.get(lesson, since))

    firsts = [span.first for span in changes.spans] + [repair.first for repair in repairs]
    if len(changes.retractions) > _MANY_RETRACTIONS:
        firsts.append(min(changes.retractions))
    else:
        for event in map(log.__getitem__, changes.retractions):
            if isinstance(event.fact, _EVIDENCE):
                note(mentions.named_by(log, event), event.seq)
    if firsts:
        note(mentions.with_evidence_since(log, min(firsts)), min(firsts))
    for lesson in changes.joined:
        # Most merges are of a wording that has just arrived, and so changes no evidence.
        if (since := min(map(facts.seq_of, rulings.wordings(lesson)))) < seq - 1:
            note([lesson], since)
            stale[lesson] = 0
    stale.update(dict.fromkeys(changes.regrouped, 0))
    note(changes.regrouped | {wording for wording, _ in changes.retests if wording != ANY}, 0)
    models = {rulings.model(model) for wording, model in changes.retests if wording == ANY}
    if (models := models | changes.renamed_models) or changes.reread_metrics:
        keys = evidence.all_keys()
        note({k.lesson for k in keys if k.model in models or k.metric in changes.reread_metrics}, 0)


@dataclass
class HeadStart:
    """Lessons that were replayed outside the write lock, up to the event `seq`."""

    seq: int = 0
    repairs: Sequence[Repair] = ()
    lessons: dict[tuple[str, int], Progress] = field(default_factory=dict)


class LongReplayError(Exception):
    """A replay would hold the write lock too long. Roll back, call `head_start`, and try again."""

    def __init__(self, reader: Reader, stale: Stale) -> None:
        self._reader, self._stale = reader, dict(stale)
        self._seq = reader.log.committed.seq

    def head_start(self, log: Log) -> HeadStart:
        reader, seq = structs.replace(self._reader, log=log), self._seq
        found = HeadStart(seq, reader.repairs)
        for lesson, since in self._stale.items():
            progress = last_snapshot(log, lesson, min(since - 1, seq), seq)
            progress.advance(reader, lesson, seq)
            found.lessons[lesson, since] = progress
        return found


def replay(evidence: StoredEvidence, stale: Stale, seq: int, head_start: HeadStart | None) -> None:
    """With a `head_start`, even an empty one, it raises `LongReplayError` rather than take long."""
    reader, by_since = evidence.reader, defaultdict[int, list[str]](list)
    for lesson, since in stale.items():
        by_since[since].append(lesson)
    for since, lessons in by_since.items():
        end_snapshots(reader.log, lessons, since, seq)
    ready = head_start.lessons if head_start and head_start.repairs == reader.repairs else {}
    replayed, left = {}, None if head_start is None else ENTRIES_UNDER_THE_LOCK
    for lesson, since in stale.items():
        prepared = ready.pop((lesson, since), None)
        progress = replayed[lesson] = prepared or last_snapshot(reader.log, lesson, seq, seq)
        read = progress.entries - (0 if prepared else _ENTRIES_A_LESSON)
        progress.advance(reader, lesson, seq, left)
        if left is not None and (left := left - (progress.entries - read)) <= 0:
            raise LongReplayError(reader, stale)
    evidence.replace(replayed)
