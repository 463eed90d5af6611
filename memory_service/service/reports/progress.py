"""Is the memory helping? How the tasks have gone, and how much of that the lessons added."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from lessonledger.wire.common import Action
from memory_service.evidence import gain
from memory_service.evidence.effect import Interval, interval
from memory_service.ledger.log import as_datetime
from memory_service.views.activity import BLOCK, Grouping, Totals
from memory_service.views.decisions import WHOLE

from ..decisions.decider import Decider

_MOST_STEPS = 600
_MOST_STRETCHES = 24
_FEWEST_IN_A_STRETCH = 50
_BYTES_A_TOKEN = 4


class Stretch(NamedTuple):
    """Some consecutive episodes, from the event `first` to `last`."""

    first: int
    last: int
    at: datetime
    totals: Totals


class Gain(NamedTuple):
    measured: bool
    """By a holdout. Otherwise it is estimated from the coins of the lessons under test."""
    effect: Interval
    episodes: int
    action: Action | None = None


class Progress(NamedTuple):
    totals: Totals
    stretches: list[Stretch]
    gain: Gain | None
    """None while it is too early to tell."""

    @property
    def tokens(self) -> float:
        return self.totals.size / _BYTES_A_TOKEN


def progress(decider: Decider) -> Progress:
    views, models = decider.views, decider.rulings.model_names(decider.model)
    stride = views.log.head.seq // (BLOCK * _MOST_STEPS) + 1
    steps = views.activity.sums("block", models, decider.metric.name, stride)
    totals = Totals.of(steps.values())
    size = max(totals.tasks / _MOST_STRETCHES, _FEWEST_IN_A_STRETCH)
    stretches = []
    for run in _runs(steps, size):
        first = max(run[0] * stride * BLOCK, 1)
        last = min((run[-1] + 1) * stride * BLOCK - 1, views.log.head.seq)
        at = as_datetime(views.log[(first + last) // 2].at)
        stretches.append(Stretch(first, last, at, Totals.of(map(steps.__getitem__, run))))
    return Progress(totals, stretches, _gain(decider, totals))


def totals_by(decider: Decider, kind: Grouping) -> dict[int, Totals]:
    """Of each topic, or each kind of failure. Commonest first."""
    models = decider.rulings.model_names(decider.model)
    found = decider.views.activity.sums(kind, models, decider.metric.name)
    return dict(sorted(((k, v) for k, v in found.items() if k), key=lambda pair: -pair[1].tasks))


def _runs(steps: dict[int, Totals], size: float) -> Iterator[list[int]]:
    """Consecutive steps with about so many tasks. A short remainder joins the run before it."""
    run: list[int] = []
    tasks, left = 0.0, sum(each.tasks for each in steps.values())
    for step, totals in steps.items():
        run.append(step)
        tasks, left = tasks + totals.tasks, left - totals.tasks
        if not left or (tasks >= size and left >= size / 2):
            yield run
            run, tasks = [], 0.0


def _gain(decider: Decider, totals: Totals) -> Gain | None:
    """A holdout's answer, as soon as it is the sharper of the two."""
    rate = None if decider.is_numeric else totals.mean
    estimate = gain.estimate(totals.terms, totals.tasks, rate)
    holdout, action = decider.case(WHOLE).pool, decider.judge(WHOLE).action
    if holdout.own.sums.has_enough or action != "trial":
        effect = interval(holdout.own, decrease=decider.metric.goal == "decrease")
        is_sharper = (
            holdout.own.sums.weight * gain.relative_error(totals.terms, totals.tasks) ** 2 > 1
        )
        if estimate is None or is_sharper or action != "trial":
            return Gain(True, effect, holdout.episodes, action)
    return estimate and Gain(False, estimate, round(totals.tasks))
