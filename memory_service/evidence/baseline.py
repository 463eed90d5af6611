"""What to expect of an outcome. Any forecast keeps a proof valid, and a good one hastens it."""

from msgspec import Struct

_FROZEN_MEMORY = 200
_MEMORY = 200
_FEWEST_TO_LOG = 20
_FEWEST_TO_CLIP = 5
_MOST_DEVIATIONS = 8


class Baseline(Struct, array_like=True):
    """The running mean for episodes that logged no forecast, in the order in which they began.

    Past answers rest on this rule, so it is part of the stored format and must never change.
    """

    count: int = 0
    mean: float | None = None

    def observe(self, value: float) -> float:
        """Take in an outcome, and return what was expected of it (itself, for the first)."""
        expected = value if self.mean is None else self.mean
        self.count += 1
        self.mean = expected + (value - expected) / min(self.count, _FROZEN_MEMORY)
        return expected


class Forecast(Struct, array_like=True):
    """Follows outcomes as they arrive. What it says is logged, so it is free to change."""

    count: int = 0
    mean: float = 0.0
    deviation: float = 0.0

    def predict(self) -> float | None:
        """None while it knows too little to beat the `Baseline`."""
        return float(f"{self.mean:.9g}") if self.count >= _FEWEST_TO_LOG else None

    def observe(self, value: float) -> None:
        surprise = value - self.mean
        # One mistyped number must not spoil the next thousand forecasts.
        if self.count >= _FEWEST_TO_CLIP and self.deviation and value not in (0, 1):
            bound = _MOST_DEVIATIONS * self.deviation
            surprise = max(-bound, min(bound, surprise))
        if self.count:
            self.deviation += (abs(surprise) - self.deviation) / min(self.count, _MEMORY)
        self.count += 1
        self.mean += surprise / min(self.count, _MEMORY)
