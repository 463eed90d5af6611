"""Agreeing which of many agents puts a ripe failure into words."""

from msgspec import Struct

from .common import Name, Operation, Seq, Write


class Claim(Write, kw_only=True):
    names = ("agent",)

    agent: Name
    observation: Seq
    """The `seq` of the agent's own sighting."""
    release: bool = False
    """Give the claim up, so that the next agent need not wait for it to lapse."""


class Claimed(Struct, frozen=True):
    lesson_key: str | None
    """The `key` to remember the lesson with. None if that is done, or another agent is doing it."""


CLAIM_FAILURE: Operation[Claim, Claimed] = Operation(
    "claim_failure",
    "POST",
    "/claims",
    Claim,
    Claimed,
    "Become the one agent that distils a ripe failure, for ten minutes",
)
