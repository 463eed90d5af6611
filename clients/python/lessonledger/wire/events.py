"""The log, and checks on it."""

from typing import Any

from msgspec import Struct

from .common import Id, Operation, Page, PageSize, Request, Seq

Event = dict[str, Any]
"""`seq`, `at`, `kind` and `agent`, and the fields of that kind."""


class EventQuery(Request, kw_only=True):
    after: Seq = 0
    lesson: Id | None = None
    limit: PageSize = 100


class Verification(Struct, frozen=True):
    project: str
    events: int
    hash: str
    """Of the last sound event. Kept elsewhere, it vouches for everything before it."""
    problem: str | None


LIST_EVENTS: Operation[EventQuery, Page[Event]] = Operation(
    "list_events", "GET", "/events", EventQuery, Page[Event], "The log, whole and in order"
)
VERIFY: Operation[Request, Verification] = Operation(
    "verify", "GET", "/verify", Request, Verification, "Check the hash chain"
)
LIST_PROJECTS: Operation[Request, Page[str]] = Operation(
    "list_projects", "GET", "/projects", Request, Page[str], "All projects", in_project=False
)
