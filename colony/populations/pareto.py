"""The agents that no other beats on accuracy, tokens, time and code length all at once."""

from collections.abc import Iterable

from colony.parts import Child


def rank(child: Child) -> tuple[float, ...]:
    """A sort key that puts the most accurate first, then the cheapest, then the shortest."""
    return -child.score, child.evaluation.details.get("tokens", 0), len(child.candidate.source)


def front(children: Iterable[Child], *, timed: bool) -> list[Child]:
    """The front, best first. Selection leaves time out, since that never repeats exactly."""

    def costs(child: Child) -> tuple[float, ...]:
        return *rank(child), child.evaluation.details.get("seconds", 0) if timed else 0

    unbeaten: dict[tuple[float, ...], Child] = {}
    # In this order, whoever beats a child comes before it.
    for child in sorted(children, key=costs):
        own = costs(child)
        if not any(all(a <= b for a, b in zip(other, own, strict=True)) for other in unbeaten):
            unbeaten[own] = child
    return list(unbeaten.values())
