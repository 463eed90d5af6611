"""The five numbers that add up across evidence, and what follows from them alone."""

import math
import operator

from msgspec import Struct
from msgspec.structs import astuple

ENOUGH_PER_ARM = 20
# The any-time interval is tuned to be tightest at about this much weight.
_TUNING_WEIGHT = 25


class Sums(Struct, frozen=True, array_like=True, gc=False):
    """Score, variance, weight and arm sizes. A positive score means benefit."""

    score: float = 0.0
    variance: float = 0.0
    weight: float = 0.0
    treated: float = 0.0
    control: float = 0.0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(
            self.score + other.score,
            self.variance + other.variance,
            self.weight + other.weight,
            self.treated + other.treated,
            self.control + other.control,
        )

    def __sub__(self, other: "Sums") -> "Sums":
        return Sums(
            self.score - other.score,
            self.variance - other.variance,
            self.weight - other.weight,
            self.treated - other.treated,
            self.control - other.control,
        )

    def __mul__(self, factor: float) -> "Sums":
        return Sums(
            self.score * factor,
            self.variance * factor,
            self.weight * factor,
            self.treated * factor,
            self.control * factor,
        )

    @property
    def has_spread(self) -> bool:
        return self.weight > 0 and self.variance / self.weight > 0

    @property
    def tasks(self) -> float:
        return self.treated + self.control

    @property
    def is_empty(self) -> bool:
        """True also for the rounding that is left when all has been taken out again."""
        return self.treated + self.control < 1e-6

    @property
    def smaller_arm(self) -> float:
        return min(self.treated, self.control)

    @property
    def has_enough(self) -> bool:
        return self.treated >= ENOUGH_PER_ARM and self.control >= ENOUGH_PER_ARM

    @property
    def benefit(self) -> float:
        """The estimated effect in the metric's units, signed so that positive is good."""
        return self.score / self.weight if self.weight > 0 else 0.0

    @property
    def z(self) -> float:
        return self.score / math.sqrt(self.variance) if self.has_spread else 0.0

    @property
    def sd(self) -> float:
        """The standard deviation of one outcome."""
        return math.sqrt(self.variance / self.weight) if self.has_spread else 0.0

    @property
    def margin(self) -> float:
        """Half the width of a 90% interval that holds at all times at once. Needs spread."""
        padded = self.weight + _TUNING_WEIGHT
        return self.sd * math.sqrt(padded * math.log(100 * padded / _TUNING_WEIGHT)) / self.weight


class ByTask(Struct, frozen=True, array_like=True, gc=False):
    """What `Sums` leave out about tasks that audits ran many times, and count there once."""

    score: float = 0.0
    variance: float = 0.0
    """Added to those of `Sums`, these two make each task's wins less losses one observation."""
    pairs: float = 0.0
    tasks: float = 0.0
    share: float = 0.0
    """These tasks' part of the score in `Sums`."""
    level: float = 0.0
    squared_level: float = 0.0
    """Of one outcome for each task. Pairing cancels their spread, which `Sums` thus never see."""

    def __add__(self, other: "ByTask") -> "ByTask":
        return ByTask(*map(operator.add, astuple(self), astuple(other)))

    def __sub__(self, other: "ByTask") -> "ByTask":
        return ByTask(*map(operator.sub, astuple(self), astuple(other)))

    def __mul__(self, factor: float) -> "ByTask":
        return ByTask(*(each * factor for each in astuple(self)))

    @property
    def is_empty(self) -> bool:
        return self.tasks < 1e-6

    @property
    def spread(self) -> float:
        """The variance of one outcome."""
        return (
            0.0 if self.is_empty else (self.squared_level - self.level**2 / self.tasks) / self.tasks
        )
