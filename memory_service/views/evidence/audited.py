"""Audits as reports show them: one paired trial for each audit, lesson and metric.

A task belongs to the audit that first ran it. Later audits only make its effect more exact.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from statistics import fmean, stdev
from typing import Any

from memory_service.evidence.pairs import TaskRecord
from memory_service.ledger.facts import Arm, AuditOpened, Paired, PairRun, TrialRun, audit_id

from .. import audits
from .reader import Entry, PoolKey, Reader

_Task = tuple[PoolKey, bool, str]


def as_trials(
    reader: Reader, wordings: Collection[str] | None, until: int
) -> list[tuple[int, TrialRun]]:
    """The audits' results as trials, each with the `seq` of its first pair."""
    records: dict[_Task, TaskRecord] = {}
    rows = defaultdict[tuple[PoolKey, bool, int], list[tuple[Entry, _Task]]](list)
    lessons = None if wordings is None else set(map(reader.rulings.root, wordings))
    for seq, pair in _pairs(reader, wordings, until):
        for entry in reader.pair(seq, pair):
            if entry.outcomes and (lessons is None or entry.key.lesson in lessons):
                if (task := (entry.key, entry.is_superseded, pair.task)) not in records:
                    rows[entry.key, entry.is_superseded, pair.audit].append((entry, task))
                before = records.get(task, TaskRecord())
                records[task] = before.after(*entry.outcomes, revisit=pair.revisit)
    trials = []
    for (key, _, audit), tasks in rows.items():
        first = tasks[0][0]
        assert isinstance(first.fact, PairRun)
        is_numeric = reader.rulings.metrics[key.metric].kind == "numeric"
        if result := (_means if is_numeric else _paired)([records[task] for _, task in tasks]):
            result |= {"agent": first.fact.agent, "model": first.fact.model, "metric": key.metric}
            wording = reader.sides(first.fact)[key.lesson][0]
            trial = TrialRun(lesson=wording, dataset=audit_id(audit), **result)
            trials.append((first.position[1], trial))
    return trials


def _pairs(
    reader: Reader, wordings: Collection[str] | None, until: int
) -> Iterator[tuple[int, PairRun]]:
    log, seqs = reader.log, list[int]()
    for event in audits.opened(log):
        assert isinstance(event.fact, AuditOpened)
        if wordings is None or any(rule.wording in wordings for rule in event.fact.rules):
            seqs += (seq for seq in audits.pair_seqs(log, event.seq) if seq <= until)
    for seq in sorted(seqs):
        if seq not in reader.rulings.retracted and isinstance(pair := log[seq].fact, PairRun):
            yield seq, pair


def _paired(records: Sequence[TaskRecord]) -> dict[str, Any]:
    """The 2×2 table of a paired trial. A task whose runs varied is split between its cells."""
    better = sum(max(record.effect, 0) for record in records)
    worse = sum(max(-record.effect, 0) for record in records)
    both = sum((1 - abs(record.effect)) * record.first for record in records)
    return {"paired": Paired(better, worse, both, max(len(records) - better - worse - both, 0))}


def _means(records: Sequence[TaskRecord]) -> dict[str, Any]:
    """Two arms whose difference has the spread that the tasks' effects have."""
    if len(records) < 2:
        return {}
    effects, level = [each.effect for each in records], fmean(each.first for each in records)
    sd, total = stdev(effects) / 2**0.5, len(records)
    return {
        "treated": Arm(mean=level, sd=sd, total=total),
        "control": Arm(mean=level - fmean(effects), sd=sd, total=total),
    }
