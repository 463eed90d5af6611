"""Numbers and decisions as people read them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime
from typing import Protocol

from lessonledger.wire.common import Goal, Scalar, as_term
from lessonledger.wire.metrics import Kind
from memory_service.evidence.effect import Interval
from memory_service.evidence.meta import SMALLEST_P, format_p
from memory_service.evidence.reasons import counted

NONE = "–"
ACTIONS = {"act": "Follow", "avoid": "Avoid", "trial": "Keep testing", "inert": "No benefit"}
MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
BASES = {
    "own": "on its own evidence",
    "target": "a bet on the failure that it prevents",
    "family": "a bet on its family",
    "recent": "retired by later results",
    "pinned": "pinned",
    "archived": "archived",
}


class Ranged(Protocol):
    @property
    def estimate(self) -> float | None: ...
    @property
    def low(self) -> float | None: ...
    @property
    def high(self) -> float | None: ...


@dataclass(frozen=True)
class Units:
    """A yes/no metric is shown in percentage points, any other in its own units."""

    kind: Kind | None
    goal: Goal | None

    @property
    def scale(self) -> int:
        return 100 if self.kind == "yes_no" else 1

    @property
    def name(self) -> str:
        return "points" if self.kind == "yes_no" else ""

    def effect(self, value: float | None) -> str:
        if value is None:
            return NONE
        sign = "+" if value > 0 else ""
        return sign + number(value * self.scale, 2 if self.kind == "yes_no" else 3)

    def range(self, found: Ranged | None) -> str:
        if found is None or found.low is None:
            return NONE
        return f"{self.effect(found.low)} to {self.effect(found.high)}"

    def level(self, value: float | None) -> str:
        if value is None:
            return NONE
        return f"{number(100 * value, 2)}%" if self.kind == "yes_no" else number(value)

    def benefit(self, value: float) -> float:
        return -value if self.goal == "decrease" else value

    def as_benefit(self, found: Ranged) -> Interval:
        if self.goal != "decrease":
            return Interval(found.estimate, found.low, found.high)
        return Interval(*(end and -end for end in (found.estimate, found.high, found.low)))

    def tone(self, found: Ranged) -> str:
        """Which side of zero a whole interval is on, as good or bad for the goal."""
        if found.low is None or found.high is None or self.goal is None:
            return "open"
        worst, best = sorted((self.benefit(found.low), self.benefit(found.high)))
        return "good" if worst > 0 else "bad" if best < 0 else "open"


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant figures, so that nothing but zero prints as 0."""
    size = abs(value)
    if size == 0:
        return "0"
    if not 1e-4 <= size < 1e9:
        return f"{value:.{digits - 1}e}".replace("-", "−")
    decimals = max(digits - 1 - math.floor(math.log10(size)), 1 if size < 99.95 else 0)
    return f"{value:,.{decimals}f}".replace("-", "−")


def share(fraction: float) -> str:
    return f"{fraction:.1%}" if fraction >= 0.0005 else "<0.1%"


def p_value(p: float | None) -> str:
    if p is None:
        return NONE
    # The least p-value is only a bound, and so is any multiple of it.
    return "< 1e-290" if SMALLEST_P < p < 1e-290 else format_p(p)


def e_value(e: float) -> str:
    return f"{e:.1e}" if e >= 1e6 or e < 0.01 else number(e, 2)


def sources(trials: int, episodes: int) -> str:
    kinds = ((trials, "trial"), (episodes, "episode"))
    return " and ".join(counted(count, noun) for count, noun in kinds if count) or "no evidence yet"


def conditions(given: Mapping[str, Scalar]) -> str:
    return ", ".join(f"{key}: {as_term(value)}" for key, value in given.items())


def cut(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"


def compact(count: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e4, "k")):
        if count >= size:
            return f"{count / (1e3 if suffix == 'k' else size):,.1f}".removesuffix(".0") + suffix
    return f"{count:,.0f}"


def chance(probability: float) -> str:
    """A probability as a percentage, never shown as 0% or 100%."""
    return "over 99%" if probability > 0.99 else f"{max(probability, 0.01):.0%}"


def day(at: date) -> str:
    return f"{at.day} {MONTHS[at.month - 1]} {at.year}"


def when(at: datetime) -> str:
    return f"{day(at)}, {at:%H:%M}"
