"""One lesson's evidence and decision through time, by running the gate over the log again."""

from collections.abc import Iterator
from datetime import datetime
from itertools import groupby, pairwise
from typing import NamedTuple

from lessonledger.wire.common import Action
from lessonledger.wire.decisions import Basis
from memory_service.evidence.effect import Interval, interval
from memory_service.evidence.family import Family
from memory_service.evidence.gate import Case, Judgement, Kin, judge
from memory_service.evidence.pool import Pool
from memory_service.ledger import facts
from memory_service.ledger.log import as_datetime
from memory_service.views import overview
from memory_service.views.entries import Entry
from memory_service.views.project import Views
from memory_service.views.rulings import Rulings

from ..decisions.decider import Decider
from .replay import Replay

# Most corrections mean folding everything again, so only the latest ones are replayed.
_MOST_CORRECTIONS = 12
_MOST_STOPS = 240
_MOST_CHECKS = 500
# A stop may sum the whole family, and one that is large gets fewer.
_RELATIVES_SUMMED = 30_000
_NO_KIN = Kin(None, Family, Pool)
_PROJECT_WIDE = ("alias", "retest", "metric", "quarantine")
_LEAVE_EVIDENCE_ALONE = (facts.Pinned, facts.Archived, facts.Approved, facts.RuledDistinct)


class Moment(NamedTuple):
    seq: int
    at: datetime
    action: Action
    basis: Basis | None
    effect: Interval
    trials: int
    episodes: int


class _Period(NamedTuple):
    """From one correction until the next, with the rulings in force at its end."""

    seqs: range
    rulings: Rulings


def timeline(views: Views, lesson: str, on: tuple[str, str], until: int) -> list[Moment]:
    """The moments at which its evidence or its decision moved; a sample of them, if many."""
    moments: list[Moment] = []
    for periods in _foldable_together(views, _periods(views, lesson, until)):
        replay = Replay(views, periods[-1].rulings, lesson, on[0], periods[-1].seqs[-1])
        for seqs, rulings in periods:
            replay.rulings = rulings
            stops = max(_MOST_STOPS * len(seqs) // until, 40)
            stops = min(stops, max(_RELATIVES_SUMMED // len(replay.wordings), 4))
            for seq in _advance(replay, seqs, stops):
                moment = _moment(views, replay, on, seq)
                if not moments or moment[2:] != moments[-1][2:]:
                    moments.append(moment)
    return moments


def _periods(views: Views, lesson: str, until: int) -> list[_Period]:
    first, wordings = views.lessons[lesson].seq, views.rulings.wordings(lesson)
    corrections = overview.newest_rulings(
        views.log, wordings, _PROJECT_WIDE, range(first, until + 1), _MOST_CORRECTIONS
    )
    return [
        _Period(range(start, stop), _rulings_at(views, stop - 1))
        for start, stop in pairwise([first, *reversed(corrections), until + 1])
    ]


def _rulings_at(views: Views, seq: int) -> Rulings:
    return views.evidence_as_of(seq if seq < views.log.head.seq else None).rulings


def _foldable_together(views: Views, periods: list[_Period]) -> list[list[_Period]]:
    """A pin, or a new metric, leaves the meaning of all earlier evidence as it was."""
    groups = [periods[:1]]
    for before, period in pairwise(periods):
        fact = views.log[period.seqs[0]].fact
        is_new = isinstance(fact, facts.MetricDeclared) and fact.name not in before.rulings.metrics
        if is_new or isinstance(fact, _LEAVE_EVIDENCE_ALONE):
            groups[-1].append(period)
        else:
            groups.append([period])
    return groups


def _advance(replay: Replay, seqs: range, stops: int) -> Iterator[int]:
    """Pauses at the start, where the lesson's own evidence turns, and about `stops` times more."""
    for entry in replay.take_until(seqs[0]):
        replay.add(entry)
    yield seqs[0]
    entries = replay.take_until(seqs[-1])
    own = [_entered(entry) for entry in entries if entry.wording in replay.own_wordings]
    marked = _sample(own, stops) | _sample(list(map(_entered, entries)), stops)
    checked, alone = _sample(own, _MOST_CHECKS), _alone(replay)
    pools, proofs = replay.pools_of(replay.lesson.id).values(), None
    for seq, together in groupby(entries, _entered):
        for entry in together:
            replay.add(entry)
        before, proofs = proofs, [(pool.helps, pool.harms, pool.retired_at) for pool in pools]
        if seq in marked:
            alone = _alone(replay)
            yield seq
        elif (seq in checked or proofs != before) and alone != (alone := _alone(replay)):
            yield seq


def _entered(entry: Entry) -> int:
    return entry.position[0]


def _alone(replay: Replay) -> list[Judgement]:
    """What each of the lesson's pools says with no family to lean on, which is quick to ask."""
    cases = [Case(pool, _NO_KIN) for pool in replay.pools_of(replay.lesson.id).values()]
    for case in cases:
        case.belief = 0.0
    return [judge(case, strict=True) for case in cases]


def _moment(views: Views, replay: Replay, on: tuple[str, str], seq: int) -> Moment:
    decider = Decider(views, *on, until=seq, evidence=replay)
    judgement, pool = decider.judge(replay.lesson), decider.case(replay.lesson).pool
    effect = interval(pool.own, decrease=decider.metric.goal == "decrease")
    at = as_datetime(views.log[seq].at)
    return Moment(seq, at, *judgement[:2], effect, pool.trials, pool.episodes)


def _sample(seqs: list[int], most: int) -> set[int]:
    """Evenly spaced, and always with the last."""
    seqs = list(dict.fromkeys(seqs))
    return set(seqs[:: -(len(seqs) // (most + 1) + 1)])
