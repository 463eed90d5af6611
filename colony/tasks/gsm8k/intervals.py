"""95% intervals for shares of questions. Each is the estimate, then its two ends."""

import math
from collections import Counter
from collections.abc import Sequence
from statistics import NormalDist
from typing import Final

Interval = tuple[float, float, float]

_Z: Final = NormalDist().inv_cdf(0.975)


def wilson(right: int, asked: int) -> Interval:
    share, pull = right / asked, _Z**2 / asked
    centre = (share + pull / 2) / (1 + pull)
    margin = math.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return share, max(0.0, centre - margin), min(1.0, centre + margin)


def paired_difference(first: Sequence[bool | None], second: Sequence[bool | None]) -> Interval:
    """Bonett and Price's: Wald's interval, with one disagreement added each way."""
    leads = Counter(bool(a) - bool(b) for a, b in zip(first, second, strict=True))
    size = len(first) + 2
    ahead, behind = (leads[1] + 1) / size, (leads[-1] + 1) / size
    centre = ahead - behind
    margin = _Z * math.sqrt((ahead + behind - centre**2) / size)
    gain = (leads[1] - leads[-1]) / len(first)
    return gain, max(-1.0, centre - margin), min(1.0, centre + margin)
