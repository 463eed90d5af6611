"""The mean outcome of one stretch of episodes after another."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from memory_service.service.reports.progress import Stretch

from ..figures import Units, day, when
from .axis import round_values

_Z_90 = 1.645
_MARGIN = 0.12


class Point(NamedTuple):
    stretch: Stretch
    x: float
    y: float


class Trend:
    """Coordinates run from 0 to 100, rightwards and downwards. A rate has a band of 90%."""

    def __init__(self, stretches: Sequence[Stretch], units: Units) -> None:
        self.units, self.width = units, 100 / len(stretches)
        means = [each.totals.mean or 0.0 for each in stretches]
        ranges = [
            _wilson(mean, each.totals.tasks) if units.kind == "yes_no" else (mean, mean)
            for mean, each in zip(means, stretches, strict=True)
        ]
        low, high = min(low for low, _ in ranges), max(high for _, high in ranges)
        room = _MARGIN * (high - low) or _MARGIN * abs(high) or 1
        self._low, self._high = low - room, high + room
        if units.kind == "yes_no":
            self._low, self._high = max(self._low, 0), min(self._high, 1)
        self.points = [
            Point(each, round((place + 0.5) * self.width, 2), self._y(mean))
            for place, (each, mean) in enumerate(zip(stretches, means, strict=True))
        ]
        edges = [
            [f"{point.x},{self._y(end)}" for point, end in zip(self.points, ends, strict=True)]
            for ends in zip(*ranges, strict=True)
        ]
        self.line = "M" + " ".join(f"{point.x},{point.y}" for point in self.points)
        self.band = f"M{' '.join(edges[0] + edges[1][::-1])}Z"

    @property
    def ticks(self) -> list[tuple[float, str]]:
        suffix = "%" * (self.units.kind == "yes_no")
        return [
            (self._y(value), f"{value * self.units.scale:,.6g}{suffix}".replace("-", "−"))
            for value in round_values(self._low, self._high)
        ]

    @property
    def ends(self) -> tuple[str, str]:
        first, last = self.points[0].stretch.at, self.points[-1].stretch.at
        words = day if (last - first).days > 2 else when
        return words(first), words(last)

    def _y(self, value: float) -> float:
        return round(100 * (self._high - value) / (self._high - self._low), 2)


def _wilson(rate: float, tasks: float) -> tuple[float, float]:
    pull = _Z_90**2 / tasks
    spread = math.sqrt(max(rate * (1 - rate), 0) * pull + pull * pull / 4)
    return (rate + pull / 2 - spread) / (1 + pull), (rate + pull / 2 + spread) / (1 + pull)
