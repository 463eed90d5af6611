"""What to expect of an outcome. Any forecast keeps a proof valid, and a good one hastens it."""

from collections.abc import Mapping, Sequence

from msgspec import Struct

from .profile import Segment
from .segments import LONGEST_VALUE, MOST_KEYS, MOST_VALUES, TOPIC, is_condition

_FROZEN_MEMORY = 200
_MEMORY = 200
_FEWEST_TO_LOG = 20
_FEWEST_TO_CLIP = 5
_MOST_DEVIATIONS = 8
_OFFSET_MEMORY, _OFFSET_SHRINKAGE = 60, 10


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
    is_yes_no: bool = True
    offsets: dict[str, dict[str, tuple[int, float]]] = {}
    """By partition and label: how many outcomes, and how far they lie from the mean."""

    def predict(
        self, segments: Sequence[Segment] = (), topics: Mapping[str, float] | None = None
    ) -> float | None:
        """None while it knows too little to beat the `Baseline`.

        `topics` are those that resemble the task's, each with the weight that its outcomes get.
        """
        if self.count < _FEWEST_TO_LOG:
            return None
        value = self.mean + self._offset(segments) + self._topic_offset(topics or {})
        return float(f"{min(max(value, 0.02), 0.98) if self.is_yes_no else value:.9g}")

    def observe(self, value: float, segments: Sequence[Segment] = ()) -> None:
        self.is_yes_no &= value in (0, 1)
        surprise = value - self.mean
        # One mistyped number must not spoil the next thousand forecasts.
        if self.count >= _FEWEST_TO_CLIP and self.deviation and value not in (0, 1):
            bound = _MOST_DEVIATIONS * self.deviation
            surprise = max(-bound, min(bound, surprise))
        if self.count:
            self.deviation += (abs(surprise) - self.deviation) / min(self.count, _MEMORY)
        if self.count >= _FEWEST_TO_CLIP:
            self._move_offsets(segments, surprise - self._offset(segments))
        self.count += 1
        self.mean += surprise / min(self.count, _MEMORY)

    def _offset(self, segments: Sequence[Segment]) -> float:
        return sum(self.offsets.get(name, {}).get(label, (0, 0.0))[1] for name, label in segments)

    def _topic_offset(self, topics: Mapping[str, float]) -> float:
        known, total, outcomes = self.offsets.get(TOPIC, {}), 0.0, 0.0
        for label, weight in topics.items():
            count, offset = known.get(label, (0, 0.0))
            count = min(count, _OFFSET_MEMORY)
            total += weight * offset * (count + _OFFSET_SHRINKAGE)
            outcomes += weight * count
        return total / (outcomes + _OFFSET_SHRINKAGE)

    def _move_offsets(self, segments: Sequence[Segment], error: float) -> None:
        for name, label in segments:
            labels = self.offsets.get(name, {})
            is_full = len(labels) >= MOST_VALUES or (not labels and len(self.offsets) > MOST_KEYS)
            if label in labels or not is_condition(name) or not (is_full or label[LONGEST_VALUE:]):
                count, offset = labels.get(label, (0, 0.0))
                step = error / (min(count + 1, _OFFSET_MEMORY) + _OFFSET_SHRINKAGE)
                self.offsets.setdefault(name, labels)[label] = count + 1, offset + step
