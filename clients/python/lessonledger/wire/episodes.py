"""Tasks for which the service chooses the lessons at random."""

from datetime import datetime
from typing import TYPE_CHECKING, Annotated, Literal

from msgspec import Meta, Struct

from .common import (
    Conditions,
    Goal,
    Id,
    LongText,
    Name,
    Note,
    Number,
    Operation,
    Page,
    PageSize,
    Receipt,
    Request,
    Seq,
    ShortName,
    Write,
    check_condition_keys,
    parse_moment,
)
from .decisions import Situated
from .lessons import Lesson

MaxChars = Annotated[int, Meta(ge=0, le=10**7)]
Value = Number | bool
if TYPE_CHECKING:
    Unit = str  # which it is, once its request is built
else:
    Unit = Name | Annotated[int, Meta(ge=-(10**18), le=10**18)]


class NewEpisode(Write, kw_only=True):
    names = ("agent", "metric", "family")
    model_names = ("model",)

    agent: Name
    model: Name
    task: LongText | None = None
    unit: Unit | None = None
    """A ticket, user or conversation. Every call that names it gets the same episode."""
    metric: ShortName = "success"
    goal: Goal | None = None
    conditions: Conditions = {}
    family: ShortName | None = None
    lessons: Annotated[list[Id], Meta(max_length=1_000)] | None = None
    limit: Annotated[int, Meta(ge=0, le=1_000)] = 20
    max_chars: MaxChars | None = None
    """The longest prompt. By default, 4,000 more than the pinned and incumbent lessons take."""
    holdout: Annotated[float, Meta(ge=0, le=1)] = 0.0

    def check(self) -> None:
        check_condition_keys("conditions", self.conditions)
        if self.unit is not None:
            self.unit = str(self.unit)


class Playbook(Struct, frozen=True):
    lessons: list[Lesson]
    prompt: str
    """The lessons as a block to add to a prompt; empty if there are none."""


class OpenedEpisode(Playbook, frozen=True):
    id: str
    topic: int | None
    """None with no task, or no encoder to read it."""


class Candidate(Struct, frozen=True):
    lesson: str
    chance: float
    given: bool


class EpisodeDetail(OpenedEpisode, frozen=True, kw_only=True):
    at: datetime
    agent: str
    model: str
    metric: str
    task: str | None
    unit: str | None
    conditions: Conditions
    candidates: list[Candidate]
    held_out: bool
    status: Literal["open", "reported", "expired", "discarded"]
    value: float | None
    also: dict[str, float]
    failure: str | None = None
    failure_kind: int | None = None


class Outcome(Write, kw_only=True):
    value: Value | None = None
    failed: bool = False
    """In place of a value: the agent crashed, which counts as the metric's worst value."""
    also: Annotated[dict[ShortName, Value], Meta(max_length=32)] = {}
    failure: LongText | None = None
    """What went wrong: an error, a grader's comment or a diff. Ignored on a yes/no success."""

    def check(self) -> None:
        if (self.value is not None) == self.failed:
            raise ValueError("Give either `value` or `failed`")
        for name in self.also:
            if name != name.strip():
                raise ValueError(f"The metric {name!r} in `also` has spaces around it")


class Discard(Write, kw_only=True):
    reason: Annotated[Note, Meta(min_length=1)]


Ending = Literal["passed", "failed", "crashed", "expired", "open", "discarded"]


class EpisodeQuery(Request, kw_only=True):
    names = ("metric",)
    model_names = ("model",)

    unit: Name | None = None
    """Finds its one episode, whatever else is asked."""
    model: Name | None = None
    metric: ShortName | None = None
    lesson: Id | None = None
    """Those that were given this lesson, or from which a coin withheld it."""
    given: bool | None = None
    outcome: Ending | None = None
    """A yes/no metric's good value has `passed`. Its other value has `failed`, as has a crash."""
    topic: Seq | None = None
    failure: Seq | None = None
    """The id of a kind of failure."""
    since: ShortName | None = None
    until: ShortName | None = None
    """When they began. Each is a time or an event's `seq`, and is included."""
    newest_first: bool = False
    limit: PageSize = 100
    after: Id | None = None

    def check(self) -> None:
        if self.given is not None and self.lesson is None:
            raise ValueError("`given` needs a `lesson`")
        for field in ("since", "until"):
            if (moment := getattr(self, field)) is not None:
                parse_moment(moment, field)


class PlaybookQuery(Situated, kw_only=True):
    names = ("metric", "family")

    family: ShortName | None = None
    max_chars: MaxChars | None = None


OPEN_EPISODE: Operation[NewEpisode, OpenedEpisode] = Operation(
    "open_episode", "POST", "/episodes", NewEpisode, OpenedEpisode, "Get lessons for one task"
)
REPORT_OUTCOME: Operation[Outcome, Receipt] = Operation(
    "report_outcome", "POST", "/episodes/{id}/outcome", Outcome, Receipt, "Say how the task went"
)
DISCARD_EPISODE: Operation[Discard, Receipt] = Operation(
    "discard_episode",
    "POST",
    "/episodes/{id}/discard",
    Discard,
    Receipt,
    "Count an episode for nothing, after a fault that was not the agent's",
)
GET_EPISODE: Operation[Request, EpisodeDetail] = Operation(
    "get_episode", "GET", "/episodes/{id}", Request, EpisodeDetail, "An episode and its outcome"
)
LIST_EPISODES: Operation[EpisodeQuery, Page[EpisodeDetail]] = Operation(
    "list_episodes",
    "GET",
    "/episodes",
    EpisodeQuery,
    Page[EpisodeDetail],
    "List episodes, or find one by its unit",
)
GET_PLAYBOOK: Operation[PlaybookQuery, Playbook] = Operation(
    "get_playbook",
    "GET",
    "/playbook",
    PlaybookQuery,
    Playbook,
    "What to follow now on this model, with no experiment",
)
