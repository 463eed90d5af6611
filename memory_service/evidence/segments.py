"""Parts of the tasks for which a lesson's evidence is summed, as well as overall."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import Struct, field

from .profile import Segment
from .tally import Tally

# A condition's key cannot hold a colon, so these partitions clash with none.
TOPIC = ":topic"
NEARNESS = ":nearness"

MOST_KEYS = 8
MOST_VALUES = 32
LONGEST_VALUE = 200

NEARNESS_SHARES = {"nearest": 0.4, "near": 0.4, "far": 0.1, "farthest": 0.1}
"""How the bands share their partition's chance of a false proof."""
_BANDS, _BAND_EDGES = ("farthest", "far", "near", "nearest"), (10, 50, 90)


class SegmentEvidence(Struct, array_like=True, gc=False):
    own: Tally = field(default_factory=Tally)
    trials: int = 0
    episodes: int = 0


class Placement(NamedTuple):
    """Where a trial or a coin falls."""

    segments: Sequence[Segment] = ()
    nearness: float = 0.0


NOWHERE = Placement()


def placement(
    conditions: Iterable[Segment], topic: int | None = None, nearness: int | None = None
) -> Placement:
    segments = list(conditions)
    if topic is not None:
        segments.append((TOPIC, str(topic)))
    if nearness is not None:
        segments.append((NEARNESS, _BANDS[bisect_left(_BAND_EDGES, nearness)]))
    return Placement(segments, (nearness or 0) / 100)


def is_condition(partition: str) -> bool:
    return partition[0] != ":"
