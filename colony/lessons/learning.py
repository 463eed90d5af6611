"""From a failure to a lesson: observe it, and once it is ripe, have a model put it into words."""

from collections.abc import Callable

from msgspec import Struct

from lessonledger import Lesson, Memory
from lessonledger.wire.observations import Observed


class Learned(Struct, frozen=True):
    signature: str
    lesson: Lesson | None = None


def ripe_again(seen: Observed) -> bool:
    """At the 5th, 20th, 80th… sighting.

    Of many agents, just one sees each count. And a failure that goes on gets another lesson, in
    case the first was wrong.
    """
    return seen.ripe and any(seen.count == 5 * 4**power for power in range(16))


def learn(
    memory: Memory,
    failure: str,
    distil: Callable[[], str],
    *,
    family: str,
    key: str,
    due: Callable[[Observed], bool] = ripe_again,
) -> Learned:
    """Safe to repeat with the same `key`, if `distil` repeats itself. It may return nothing."""
    seen = memory.observe(failure, key=f"{key}/observed")
    if not (due(seen) and (text := distil())):
        return Learned(seen.signature)
    about = {"failure": seen.signature}
    kept = memory.remember(text, family=family, any_task=True, metadata=about, key=f"{key}/kept")
    return Learned(seen.signature, Lesson(kept.id, kept.text))
