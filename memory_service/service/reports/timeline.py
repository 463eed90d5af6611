"""One lesson through time: what `as_of` answers, at the moments that matter."""

import heapq
from datetime import datetime
from typing import NamedTuple

from lessonledger.wire.common import Action
from lessonledger.wire.decisions import Basis
from memory_service.evidence.effect import Interval, interval
from memory_service.ledger.log import as_datetime
from memory_service.views import overview
from memory_service.views.evidence.reader import PoolKey
from memory_service.views.project import Views

from ..decisions.decider import Decider

_SAMPLES = 100
_MOST_CORRECTIONS = 100
_PROJECT_WIDE = ("alias", "retest", "metric", "quarantine", "set_aside", "require_approval")


class Moment(NamedTuple):
    seq: int
    at: datetime
    action: Action
    basis: Basis | None
    effect: Interval
    trials: int
    episodes: int


def timeline(views: Views, lesson: str, on: tuple[str, str], until: int) -> list[Moment]:
    """Every change of action, and a sample of the moments at which the evidence moved."""
    log, first = views.log, views.lessons[lesson].seq
    wordings = views.rulings.wordings(lesson)
    span = range(first, until + 1)
    seqs = [
        first,
        until,
        *overview.newest_rulings(log, wordings, _PROJECT_WIDE, span, _MOST_CORRECTIONS),
    ]
    heapq.heapify(seqs)
    moments: list[Moment] = []
    evidence, followed, done = None, set[PoolKey](), 0
    while seqs:
        if not done < (seq := heapq.heappop(seqs)) <= until:
            continue
        evidence, done = views.evidence_as_of(seq, evidence), seq
        decider = Decider(views, *on, until=seq, evidence=evidence)
        record = views.lessons[decider.rulings.root(lesson)]
        # After a merge or an alias, the answer is another's.
        if (key := PoolKey(record.id, decider.model, on[1])) not in followed:
            followed.add(key)
            seqs += [change.seq for change in views.decisions.changes_of(key)]
            seqs += overview.sample_of_history(log, views.rulings.wordings(record.id), _SAMPLES)
            seqs += overview.newest_rulings(log, [record.id], (), span, _MOST_CORRECTIONS)
            heapq.heapify(seqs)
        judgement, pool = decider.judge(record), decider.case(record).pool
        effect = interval(pool.own, decrease=decider.metric.goal == "decrease")
        found = (*judgement[:2], effect, pool.trials, pool.episodes)
        if not moments or found != moments[-1][2:]:
            moments.append(Moment(seq, as_datetime(log[seq].at), *found))
    return moments
