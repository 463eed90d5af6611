"""Should I act on this yet?"""

from typing import Annotated, ClassVar, Literal

from msgspec import Meta, Struct

from .common import (
    Action,
    Goal,
    Id,
    LessonText,
    LongText,
    Name,
    Operation,
    Page,
    PageSize,
    Request,
    ShortName,
    Where,
    exactly_one,
    non_blank,
    parse_moment,
    parse_where,
)

Basis = Literal["own", "target", "family", "recent", "pinned", "archived"]


class Effect(Struct, frozen=True):
    """Treated minus control, with a 90% interval that holds however often one looks."""

    estimate: float | None
    low: float | None
    high: float | None


class Evidence(Struct, frozen=True):
    trials: int
    episodes: int
    treated: int
    control: int
    agents: int
    verdicts: int
    e_benefit: float
    e_harm: float


class Segment(Struct, frozen=True, kw_only=True):
    """A part of the tasks, in which a lesson's effect is proven or strongly believed."""

    partition: str
    """`topic`, `nearness`, or a condition's key."""
    label: str
    """The topic's label, how near the tasks are to the lesson, or the condition's value."""
    topic: int | None
    """The topic's id, if it is one."""
    action: Action
    """`act` or `avoid` if that is proven there, and otherwise `trial`."""
    belief: float
    effect: Effect


class FailureEffect(Struct, frozen=True, kw_only=True):
    """A kind of failure that a lesson prevents or causes."""

    kind: int | None
    """None for all the failures that had no text."""
    label: str
    effect: Literal["prevents", "causes"]
    proven: bool
    is_target: bool
    given: int
    """How many such failures came with the lesson."""
    withheld: int


class OtherModel(Struct, frozen=True):
    model: str
    action: Action


class Waiting(Struct, frozen=True):
    """Outcomes that cannot count until an earlier episode is reported or expires."""

    outcomes: int
    on: str


class Decision(Struct, frozen=True, kw_only=True):
    lesson: str | None
    text: str
    context: tuple[str, ...] = ()
    """The headings and lead-in over it, if it is a rule from a file."""
    model: str
    metric: str
    goal: Goal | None
    action: Action
    basis: Basis | None
    reason: str
    effect: Effect
    belief: float
    """The probability that it helps where the question was asked, or on average. It is no proof."""
    segments: list[Segment]
    """Those that are proven or lean strongly, proofs first."""
    failures: list[FailureEffect] = []
    """Those that it is proven to prevent or cause, and any that seem to undo its target."""
    evidence: Evidence
    more_tasks: int | None
    """For an undecided lesson, roughly how many more tasks a decision would take.

    None if most of its evidence is from audits, whose result gives `more_runs` instead.
    """
    waiting: Waiting | None
    other_models: list[OtherModel]
    seq: int
    """The last event that the answer reflects. Ask with it as `as_of` to get it again."""

    def __bool__(self) -> bool:
        return self.action == "act"


class ModelQuery(Request, kw_only=True):
    names: ClassVar[tuple[str, ...]] = ("metric",)
    model_names = ("model",)

    model: Name
    metric: ShortName | None = None
    strict: bool = False
    """Act only on a lesson's own proof, and never on its target or its family."""


class SlicedQuery(ModelQuery, kw_only=True):
    where: Where = []
    as_of: ShortName | None = None

    def check(self) -> None:
        parse_where(self.where)
        if self.as_of is not None:
            parse_moment(self.as_of)


class Situated(ModelQuery, kw_only=True):
    where: Where = []
    task: LongText | None = None
    """Answer for tasks like this one."""
    topic: Annotated[int, Meta(ge=1, le=10**9)] | None = None
    """Answer for the tasks of this topic."""

    def check(self) -> None:
        parse_where(self.where)
        if self.task is not None and self.topic is not None:
            raise ValueError("Give `task` or `topic`, not both")


class Question(Situated, kw_only=True):
    as_of: ShortName | None = None
    lesson: Id | None = None
    text: LessonText | None = None

    def check(self) -> None:
        super().check()
        if self.as_of is not None:
            parse_moment(self.as_of)
        exactly_one(self, "lesson", "text")
        if self.text is not None:
            non_blank("text", self.text)


class DecisionQuery(ModelQuery, kw_only=True):
    names = ("metric", "family")

    action: Action | None = None
    family: ShortName | None = None
    limit: PageSize = 100
    after: Id | None = None


DECIDE: Operation[Question, Decision] = Operation(
    "decide", "GET", "/decision", Question, Decision, "Should this model act on this lesson?"
)
LIST_DECISIONS: Operation[DecisionQuery, Page[Decision]] = Operation(
    "list_decisions",
    "GET",
    "/decisions",
    DecisionQuery,
    Page[Decision],
    "The decision on every lesson, for one model",
)
MEASURE_GAIN: Operation[SlicedQuery, Decision] = Operation(
    "measure_gain",
    "GET",
    "/gain",
    SlicedQuery,
    Decision,
    "Does the memory as a whole help? The evidence of episodes with a holdout",
)
