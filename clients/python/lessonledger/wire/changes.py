"""Being told when a decision changes."""

from datetime import datetime

from msgspec import Struct

from .common import Action, Name, Operation, Page, PageSize, Request, Seq, ShortName, parse_time


class Change(Struct, frozen=True, kw_only=True):
    """One lesson's action on one model and metric became another."""

    seq: int
    """The event that did it. One event can make several changes."""
    at: datetime
    cause: str
    """That event's kind, such as `outcome`, `trial` or `pin`."""
    lesson: str
    """Its id, or `memory` for all the lessons together, which a holdout measures."""
    text: str
    """With its headings, if it is a rule from a file."""
    model: str
    metric: str
    before: Action
    after: Action


class ChangeQuery(Request, kw_only=True):
    names = ("metric",)
    model_names = ("model",)

    after: Seq = 0
    since: ShortName | None = None
    """A date or a time. Earlier changes are left out."""
    model: Name | None = None
    metric: ShortName | None = None
    limit: PageSize = 100
    """A page ends with all the changes of its last event, so it may hold more than this."""

    def check(self) -> None:
        if self.since is not None:
            parse_time("since", self.since)


LIST_CHANGES: Operation[ChangeQuery, Page[Change]] = Operation(
    "list_changes",
    "GET",
    "/changes",
    ChangeQuery,
    Page[Change],
    "Every change of a lesson's action, in order",
)
