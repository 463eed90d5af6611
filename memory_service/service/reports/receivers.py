"""The receiver table: each lesson on each model, and whether the models really differ."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from lessonledger.wire.reports import Cell, Difference, ReceiverRow, ReceiverTable
from memory_service.evidence import gate, meta
from memory_service.evidence.pool import Pool
from memory_service.views.evidence.reader import PoolKey
from memory_service.views.lessons import LessonRecord

from ..decisions.decider import Decider
from ..decisions.situation import Situation
from .body import Body
from .conversions import effects_on

# Pairs grow as the square of this, so only the models with the most evidence are compared.
_MOST_COMPARED = 12
_BELIEFS_AT_ONCE = 1_000

Pair = tuple[int, int]


class Receiver:
    """One model and metric: its evidence, and the gate's word on each of its lessons."""

    def __init__(self, decider: Decider, body: Body, where: Mapping[str, str]) -> None:
        self.decider = decider
        self.body = body
        self._where = where
        ids, lessons = body.by_lesson.names, decider.views.lessons
        lessons.load(ids)
        decider.evidence.load(ids)
        self.lessons = [lessons[id] for id in ids]
        self.cases = list(map(decider.case, self.lessons))
        self.totals = body.totals(body.by_lesson)
        if len(ids) > 1:
            _weigh_beliefs(self.cases)

    @cached_property
    def cells(self) -> list[Cell]:
        """One for each of `lessons`."""
        body, count = self.body, len(self.lessons)
        episodes = body.episode_totals(body.by_lesson)
        judgements, grounds, pools = zip(*map(self._judged, self.lessons), strict=True)
        rows = zip(
            effects_on(self.decider.metric, self.totals),
            judgements,
            np.bincount(body.by_lesson.codes[: len(body.seqs)], minlength=count).tolist(),
            episodes.episodes.tolist() if episodes else [0] * count,
            self.totals.control_means(),
            grounds,
            _discoveries(pools),
            strict=True,
        )
        return [
            Cell(
                estimate=estimate,
                se=se,
                low=low,
                high=high,
                model=self.decider.model,
                action=judgement.action,
                basis=judgement.basis,
                trials=trials,
                episodes=tasks,
                control_mean=mean,
                e_benefit=pool.e_benefit,
                e_harm=pool.e_harm,
                discovery=flag,
            )
            for (estimate, se, low, high), judgement, trials, tasks, mean, pool, flag in rows
        ]

    def _judged(self, lesson: LessonRecord) -> tuple[gate.Judgement, Pool, Pool]:
        """The decision under the report's conditions, what it rests on, and the evidence there."""
        decider, whole = self.decider, self.decider.case(lesson).pool
        if not self._where:
            return decider.judge(lesson), whole, whole
        decision = decider.decide(lesson, Situation(self._where), alone=True)
        key = PoolKey(lesson.id, decider.model, decider.metric.name)
        part, _ = decider.evidence.where(key, self._where)
        grounds = Pool(e_benefit=decision.evidence.e_benefit, e_harm=decision.evidence.e_harm)
        return gate.Judgement(decision.action, decision.basis), grounds, part


def _discoveries(pools: Sequence[Pool]) -> list[Literal["benefit", "harm"] | None]:
    """A report on a single lesson needs no correction for multiple testing."""
    if len(pools) == 1:
        return [None]
    benefits = meta.e_bh([pool.e_benefit for pool in pools])
    harms = meta.e_bh([pool.e_harm for pool in pools])
    flags = zip(benefits, harms, strict=True)
    return ["harm" if harm else "benefit" if benefit else None for benefit, harm in flags]


def _weigh_beliefs(cases: list[gate.Case]) -> None:
    """Ahead of judging them, for those whose answer can turn on it."""
    open_cases = [case for case in cases if not (case.pool.helps or case.pool.harms)]
    for start in range(0, len(open_cases), _BELIEFS_AT_ONCE):
        gate.weigh_beliefs(open_cases[start : start + _BELIEFS_AT_ONCE])


def receiver_table(receivers: Sequence[Receiver]) -> ReceiverTable:
    """For the receivers of one metric, in the order of their models' names."""
    cells = [cell for receiver in receivers for cell in receiver.cells]
    lessons = [lesson for receiver in receivers for lesson in receiver.lessons]
    places = defaultdict(list)
    for place, lesson in enumerate(lessons):
        places[lesson.seq].append(place)
    rows = {
        seq: ReceiverRow(
            lesson=lessons[own[0]].id,
            text=lessons[own[0]].text,
            cells=[cells[place] for place in own],
            differences=[],
        )
        for seq, own in sorted(places.items())
    }
    models = [receiver.decider.model for receiver in receivers]
    overall = []
    if len(receivers) > 1:
        totals = meta.Totals.joined(receiver.totals for receiver in receivers)
        pairs = list(_pairs(totals, places.values()))
        found = _differences(totals, [cell.model for cell in cells], pairs)
        for (place, _), difference in zip(pairs, found, strict=True):
            rows[lessons[place].seq].differences.append(difference)
        overall = _overall(receivers, models)
    metric = receivers[0].decider.metric.name
    return ReceiverTable(
        metric=metric, models=models, rows=list(rows.values()), differences=overall
    )


def _overall(receivers: Sequence[Receiver], models: list[str]) -> list[Difference]:
    """Only like with like: two models that tested the same lessons, or lessons of one family."""
    tested: list[object] = []
    for receiver in receivers:
        family, *others = {lesson.family for lesson in receiver.lessons}
        tested.append(family if family and not others else set(receiver.body.by_lesson.names))
    totals = meta.Totals.joined(receiver.body.totals(receiver.body.whole) for receiver in receivers)
    pairs = _pairs(totals, [range(len(receivers))])
    return _differences(totals, models, [(a, b) for a, b in pairs if tested[a] == tested[b]])


def _pairs(totals: meta.Totals, groups: Iterable[Sequence[int]]) -> Iterator[Pair]:
    """Within each group of places in `totals`, the pairs to compare."""
    weight = totals.weight.tolist().__getitem__
    for group in groups:
        places = list(filter(weight, group))
        if len(places) > _MOST_COMPARED:
            places = sorted(heapq.nlargest(_MOST_COMPARED, places, key=weight))
        yield from combinations(places, 2)


def _differences(totals: meta.Totals, models: list[str], pairs: list[Pair]) -> list[Difference]:
    first, second = np.array(pairs, np.intp).reshape(-1, 2).T
    found = meta.contrasts(totals[first], totals[second])
    return [
        Difference(
            estimate=estimate,
            se=se,
            low=low,
            high=high,
            model=models[one],
            other=models[other],
            p=p,
            adjusted_p=p and min(1.0, p * len(pairs)),
        )
        for (one, other), ((estimate, se, low, high), p) in zip(pairs, found, strict=True)
    ]
