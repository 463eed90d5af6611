"""What a client keeps, so that it can go on while the service is away."""

from msgspec import Struct

from .common import Name, Operation, Request, Scalar, ShortName
from .lessons import Lesson


class StandingQuery(Request, kw_only=True):
    names = ("metric",)
    model_names = ("model",)

    model: Name | None = None
    metric: ShortName | None = None


class StandingLesson(Lesson, frozen=True):
    scope: dict[str, Scalar]
    line: str
    """The lesson as a prompt shows it."""
    avoid: bool
    """Proven harmful on the model that was named."""


class Standing(Struct, frozen=True):
    lessons: list[StandingLesson]
    heading: str
    """What comes before the lines in a prompt."""
    seq: int
    hash: str
    """Of the last event, `seq`. No other store has that event."""
    agent: str | None = None
    """The one that the caller's token is bound to, if any."""
    origin: str | None = None
    """The hash of the first event, which a store shares with its backups."""
    corrected: int = 0
    """The last pin, archive or retraction. A prompt from before it may be out of date."""


GET_STANDING: Operation[StandingQuery, Standing] = Operation(
    "get_standing",
    "GET",
    "/standing",
    StandingQuery,
    Standing,
    "The pinned and incumbent lessons of every scope, to keep for an outage",
)
