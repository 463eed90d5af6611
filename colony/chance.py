"""A run's random choices."""

from random import Random


def stream(seed: int, *purpose: object) -> Random:
    """Each choice has its own random stream, so that none depends on where a run was stopped."""
    return Random(repr((seed, *purpose)))
