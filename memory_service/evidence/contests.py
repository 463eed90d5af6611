"""Which of a lesson's versions is the better, going by the tasks that they vied for.

Each version's own coins compare it with no lesson, and that arm is small once it is trusted. So
versions are compared directly, by their outcomes when given. This proves nothing.
"""

import math
from collections.abc import Sequence

from msgspec import Struct
from scipy.special import ndtr

CLEAR = 3.0
"""The z at which a version has lost."""
_FEWEST_TASKS = 10
_WHILE_OPEN, _ONCE_LOST = 0.15, 0.02


class Form(Struct, array_like=True, gc=False):
    """How far outcomes lay above their forecasts, when it was given in place of another version."""

    count: int = 0
    total: float = 0.0
    squares: float = 0.0

    def add(self, residual: float, times: int = 1) -> None:
        self.count += times
        self.total += times * residual
        self.squares += times * residual * residual

    def lead_over(self, other: "Form") -> float:
        """As a z."""
        if min(self.count, other.count) < _FEWEST_TASKS:
            return 0.0
        variance = (self.squares + other.squares) / (self.count * other.count)
        gap = self.total / self.count - other.total / other.count
        return gap / math.sqrt(variance) if variance > 0 else 0.0


def has_lost(form: Form, others: Sequence[Form]) -> bool:
    return any(form.lead_over(other) <= -CLEAR for other in others)


def shares(forms: Sequence[Form], wishes: Sequence[float]) -> list[float]:
    """Weights for the one place that versions have: about each one's chance of being the best."""
    leads = [min(form.lead_over(other) for other in forms if other is not form) for form in forms]
    floors = [_ONCE_LOST if lead <= -CLEAR else _WHILE_OPEN for lead in leads]
    return [
        wish * max(float(ndtr(lead)), floor)
        for wish, lead, floor in zip(wishes, leads, floors, strict=True)
    ]
