"""An axis of effects, with zero always on it."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from memory_service.evidence.effect import Interval

from ..figures import Ranged, Units

if TYPE_CHECKING:
    from memory_service.service.reports.lesson_list import Line

_MOST_STEPS = 6
_MARGIN = 0.04
# Beyond these the arithmetic of a step would overflow or lose its digits.
_LEAST_SPAN = 1e-290


class Axis:
    def __init__(self, units: Units, shown: Iterable[Ranged | None]) -> None:
        ends = (end for each in shown if each for end in (each.low, each.estimate, each.high))
        values = [0.0, *(end for end in ends if end is not None)]
        low, high = min(values), max(values)
        if high - low < _LEAST_SPAN:
            low, high = -0.1, 0.1
        # Room on both sides of zero, so that it reads as a divide and not as an edge.
        low, high = min(low, -0.12 * high), max(high, -0.12 * low)
        self.units = units
        self.low, self.high = low - _MARGIN * (high - low), high + _MARGIN * (high - low)

    def at(self, value: float) -> float:
        """A value's position from 0 to 100. A value beyond the axis is put at its end."""
        return round(min(100, max(0, 100 * (value - self.low) / (self.high - self.low))), 2)

    @cached_property
    def ticks(self) -> list[tuple[float, str]]:
        return [(self.at(value), self._label(value)) for value in round_values(self.low, self.high)]

    def _label(self, value: float) -> str:
        return f"{value * self.units.scale:+,.6g}".replace("-", "−") if value else "0"


def round_values(low: float, high: float) -> list[float]:
    least = (high - low) / _MOST_STEPS
    power = 10.0 ** math.floor(math.log10(least))
    step = next(power * each for each in (1, 2, 5, 10) if power * each >= least * 0.999)
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


def lines_axis(units: Units, lists: "Iterable[Sequence[Line]]", shown: int | None) -> Axis:
    """One axis for the first lessons of each list. An undecided one's interval may run off it."""
    lines = [line for each in lists for line in each[:shown]]
    decided = [line.effect for line in lines if line.basis == "own" or line.is_harmful_pin]
    centres = (Interval(line.effect.estimate, None, None) for line in lines)
    return Axis(units, [*decided, *centres] if decided else [line.effect for line in lines])
