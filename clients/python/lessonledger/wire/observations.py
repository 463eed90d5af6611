"""Failures that were seen, grouped by signature."""

from typing import Annotated

from msgspec import Meta, Struct

from .common import (
    Conditions,
    Name,
    Operation,
    Page,
    PageSize,
    Request,
    Seq,
    Write,
    check_condition_keys,
    non_blank,
)


class NewObservation(Write, kw_only=True):
    names = ("agent",)
    model_names = ("model",)

    text: Annotated[str, Meta(min_length=1, max_length=100_000)]
    agent: Name
    model: Name
    conditions: Conditions = {}

    def check(self) -> None:
        non_blank("text", self.text)
        check_condition_keys("conditions", self.conditions)


class _OfKind(Struct, frozen=True, kw_only=True):
    kind: int | None = None
    """Its kind of failure, unless it is like no other."""


class Observed(_OfKind, frozen=True):
    signature: str
    count: int
    ripe: bool
    """Seen often enough to be worth a lesson."""
    seq: int


class Failure(Observed, frozen=True):
    """A signature, with the `seq` and the text of its first observation."""

    example: str


class ObservationQuery(Request, kw_only=True):
    ripe: bool | None = None
    limit: PageSize = 100
    after: Seq = 0


OBSERVE: Operation[NewObservation, Observed] = Operation(
    "observe", "POST", "/observations", NewObservation, Observed, "Record a failure"
)
LIST_OBSERVATIONS: Operation[ObservationQuery, Page[Failure]] = Operation(
    "list_observations",
    "GET",
    "/observations",
    ObservationQuery,
    Page[Failure],
    "The failures seen, one for each signature",
)
