"""The estimate and its any-time interval as evidence came in, over a strip of the decisions."""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

from memory_service.service.reports.timeline import Moment

from ..figures import Units
from .axis import Axis


class Span(NamedTuple):
    """A stretch with one decision, which `moment` began."""

    moment: Moment
    start: float
    width: float


class History:
    """Coordinates run from 0 to 100, rightwards and downwards. Each moment is one step."""

    def __init__(self, moments: Sequence[Moment], units: Units) -> None:
        self.moments = moments
        known = [moment.effect for moment in moments if moment.effect.estimate is not None]
        # The first intervals are vast, and may run off the chart.
        self.axis = Axis(units, known[len(known) // 8 :])
        self._step = 100 / len(moments)

    def y(self, value: float) -> float:
        return round(100 - self.axis.at(value), 2)

    @property
    def line(self) -> str:
        return " ".join("M" + " ".join(run) for run in self._runs("estimate"))

    @property
    def band(self) -> str:
        edges = zip(self._runs("low"), self._runs("high"), strict=True)
        return " ".join(f"M{' '.join(low + high[::-1])}Z" for low, high in edges)

    @property
    def spans(self) -> list[Span]:
        spans, place = [], 0
        for _, same in groupby(self.moments, lambda moment: (moment.action, moment.basis)):
            first, *rest = same
            start, width = place * self._step, (1 + len(rest)) * self._step
            spans.append(Span(first, round(start, 2), round(width, 2)))
            place += 1 + len(rest)
        return spans

    def _runs(self, field: str) -> list[list[str]]:
        """The corners of a stepped line, which breaks where there is no value."""
        runs: list[list[str]] = [[]]
        for place, moment in enumerate(self.moments):
            if (value := getattr(moment.effect, field)) is None:
                runs.append([])
            else:
                runs[-1] += (f"{x * self._step:.2f},{self.y(value)}" for x in (place, place + 1))
        return [run for run in runs if run]
