"""The receiver table: each lesson on each model, and whether the models really differ."""

import heapq
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import combinations
from typing import Literal

import numpy as np

from lessonledger.wire.reports import Cell, Difference, ReceiverRow, ReceiverTable
from memory_service.evidence import gate, meta
from memory_service.views.lessons import LessonRecord

from ..deciding import Decider
from .gathering import Body
from .shapes import effect_fields, fields_of

# Pairs grow as the square of this, so only the models with the most evidence are compared.
MOST_COMPARED = 12

Contrast = tuple[str, str, meta.Difference]


class Column:
    """One model and metric: its evidence, and the gate's word on each of its lessons."""

    def __init__(self, decider: Decider, body: Body) -> None:
        self.decider = decider
        self.body = body
        decider.views.lessons.load(body.lessons)
        decider.evidence.load(body.lessons)
        self.lessons: list[LessonRecord] = [decider.views.lessons[id] for id in body.lessons]
        self.cases = [decider.case(lesson) for lesson in self.lessons]
        if len(self.cases) > 1:
            gate.weigh_beliefs(self.cases)
        totals, self._episodes = body.totals(body.by_lesson)
        self.totals = dict(zip(body.lessons, totals.each(), strict=True))

    @cached_property
    def cells(self) -> dict[str, Cell]:
        count, metric = len(self.lessons), self.decider.metric
        trials = np.bincount(self.body.by_lesson.trials, minlength=count).tolist()
        episodes = [0] * count if self._episodes is None else self._episodes.episodes.tolist()
        discoveries, cells = self._discoveries(), {}
        for place, (lesson, total) in enumerate(self.totals.items()):
            case = self.cases[place]
            judgement = self.decider.judge(self.lessons[place])
            cells[lesson] = Cell(
                **effect_fields(total, metric),
                model=self.decider.model,
                action=judgement.action,
                basis=judgement.basis,
                trials=trials[place],
                episodes=episodes[place],
                control_mean=total.control_mean,
                e_benefit=case.pool.e_benefit,
                e_harm=case.pool.e_harm,
                discovery=discoveries[place],
            )
        return cells

    def _discoveries(self) -> list[Literal["benefit", "harm"] | None]:
        """A lesson looked at alone is not one among many, whatever the project holds."""
        if len(self.cases) == 1:
            return [None]
        benefits = meta.e_bh([case.pool.e_benefit for case in self.cases])
        harms = meta.e_bh([case.pool.e_harm for case in self.cases])
        flags = zip(benefits, harms, strict=True)
        return ["harm" if harm else "benefit" if benefit else None for benefit, harm in flags]


def receiver_table(columns: Sequence[Column]) -> ReceiverTable:
    """For the columns of one metric."""
    lessons = {lesson.id: lesson for column in columns for lesson in column.lessons}
    contrasts: dict[str, list[Contrast]] = {}
    overall: list[Contrast] = []
    if len(columns) > 1:
        contrasts = {
            id: _contrasts({c.decider.model: c.totals[id] for c in columns if id in c.totals})
            for id in lessons
        }
        overall = _overall(columns)
    tests = sum(map(len, contrasts.values()))
    rows = [
        ReceiverRow(
            lesson=lesson.id,
            text=lesson.text,
            cells=[column.cells[lesson.id] for column in columns if lesson.id in column.cells],
            differences=_differences(contrasts.get(lesson.id, ()), tests),
        )
        for lesson in sorted(lessons.values(), key=lambda lesson: lesson.seq)
    ]
    return ReceiverTable(
        metric=columns[0].decider.metric.name,
        models=[column.decider.model for column in columns],
        rows=rows,
        differences=_differences(overall, len(overall)),
    )


def _overall(columns: Sequence[Column]) -> list[Contrast]:
    """Only like with like: two models that tested the same lessons, or lessons of one family."""
    tested: dict[str, object] = {}
    for column in columns:
        family, *others = {lesson.family for lesson in column.lessons}
        tested[column.decider.model] = family if family and not others else column.totals.keys()
    wholes = {c.decider.model: c.body.totals(c.body.whole)[0].each()[0] for c in columns}
    return [each for each in _contrasts(wholes) if tested[each[0]] == tested[each[1]]]


def _contrasts(totals: Mapping[str, meta.Total]) -> list[Contrast]:
    models = sorted(heapq.nlargest(MOST_COMPARED, totals, key=lambda model: totals[model].weight))
    return [
        (model, other, found)
        for model, other in combinations(models, 2)
        if (found := meta.contrast(totals[model], totals[other]))
    ]


def _differences(contrasts: Sequence[Contrast], tests: int) -> list[Difference]:
    return [
        Difference(
            **fields_of(found),
            model=model,
            other=other,
            p=found.p,
            adjusted_p=found.p and min(1.0, found.p * tests),
        )
        for model, other, found in contrasts
    ]
