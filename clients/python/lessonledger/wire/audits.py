"""Audits: a fixed set of tasks, each run in pairs that mirror one another."""

from datetime import datetime
from typing import Annotated

from msgspec import Meta, Struct

from .common import (
    MAX_PAGE,
    Action,
    Goal,
    Id,
    LessonText,
    Name,
    Number,
    Operation,
    Page,
    PageSize,
    Request,
    Seq,
    ShortName,
    Write,
    non_blank,
)
from .decisions import Effect
from .lessons import Lesson
from .metrics import Kind

MAX_RULES = 1_000
MAX_METRICS = 32
MAX_DOCUMENT = 1_000_000

Count = Annotated[int, Meta(ge=0, le=10**9)]
Label = Annotated[str, Meta(max_length=500)]
Wordings = Annotated[list[Id], Meta(max_length=MAX_RULES)]


class AuditedRule(
    Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True
):
    """A lesson that the project knows, and its place in the audited document."""

    lesson: Id | None = None
    text: LessonText | None = None
    line: Count | None = None
    last_line: Count | None = None
    tokens: Count | None = None
    keep: bool = False
    """Given in every run, and never proposed for cutting."""

    def __post_init__(self) -> None:
        if (self.lesson is None) == (self.text is None):
            raise ValueError("Give either `lesson` or `text`")


class NewAudit(Write, kw_only=True):
    names = ("agent", "metric")
    model_names = ("model",)

    agent: Name
    model: Name
    metric: ShortName = "success"
    goal: Goal | None = None
    guardrails: Annotated[dict[ShortName, Goal], Meta(max_length=MAX_METRICS)] = {}
    """Declares these metrics as guardrails."""
    name: Label = ""
    against: Label | None = None
    """Names an older version. The audit then compares the two, and judges no single rule."""
    tasks: Count
    rules: Annotated[list[AuditedRule], Meta(max_length=MAX_RULES)] = []
    document: Annotated[str, Meta(max_length=MAX_DOCUMENT)] | None = None
    """The audited file, or with `against`, its diff."""

    def check(self) -> None:
        for name in self.guardrails:
            non_blank("guardrails", name)


class NewPair(Write, kw_only=True):
    task: Annotated[str, Meta(pattern="^[0-9a-f]{16,64}$")]
    """A digest that is the same in every audit of this task, so that it counts as one task."""
    label: Label = ""
    """What people call the task."""
    first: Wordings = []
    second: Wordings = []
    """The lessons that only that run was given. A fair coin must have placed each."""
    outcomes: Annotated[
        dict[ShortName, tuple[Number, Number]], Meta(min_length=1, max_length=MAX_METRICS + 2)
    ]
    revisit: bool = False
    """Whether the task was chosen because of its earlier outcomes."""
    comparison: bool = False
    """The first run had the new version of the whole document, and the second the old."""

    def check(self) -> None:
        coins = self.first + self.second
        if len(set(coins)) < len(coins):
            raise ValueError("A lesson is named twice in `first` and `second`")
        if self.comparison and coins:
            raise ValueError("A `comparison` has no `first` or `second`")
        for name in self.outcomes:
            if non_blank("outcomes", name) != name.strip():
                raise ValueError(f"The metric {name!r} of `outcomes` has spaces around its name")


class NewPairs(Request, kw_only=True):
    names = ("agent",)

    agent: Name
    pairs: Annotated[list[NewPair], Meta(max_length=MAX_PAGE)]


class AuditEnding(Write, kw_only=True):
    names = ("agent",)

    agent: Name
    runs: Count
    cut: Annotated[list[Count], Meta(max_length=MAX_RULES)] = []
    """The places in `rules` of those that the proposed version leaves out."""
    problem: Annotated[str, Meta(max_length=10_000)] | None = None
    """Why it stopped before it could show anything."""


class RuleState(Struct, frozen=True):
    """What the next pair needs to know of a rule."""

    lesson: str
    """Rules that say the same thing have one lesson, and must share a coin."""
    action: Action
    given: bool | None
    """Whether it belongs in both runs or in neither. None while that is open."""
    fixed: bool
    """Whether a person decided that, so that it gets no coin at all."""
    negligible: bool
    """Whether a useful effect is ruled out in both directions."""


class OpenedAudit(Struct, frozen=True):
    id: str
    metric: str
    goal: Goal
    rules: list[Lesson]
    """Each in the wording that was asked for, and with that wording's id."""
    states: list[RuleState]


class MetricEffect(Struct, frozen=True):
    """The effect on a further metric, such as tokens."""

    metric: str
    kind: Kind | None
    goal: Goal | None
    effect: Effect
    breached: bool
    """Whether it is a guardrail on which harm is proven."""


class TaskEffect(Struct, frozen=True):
    """One task's pairs in this audit, by which of the two runs did better."""

    task: str
    label: str
    wins: int
    losses: int
    pairs: int


class RuleVerdict(Struct, frozen=True, kw_only=True):
    lesson: str
    wording: str
    text: str
    context: tuple[str, ...]
    line: int | None
    last_line: int | None
    tokens: int
    """Estimated, at four bytes each."""
    kept: bool
    cut: bool
    """Whether the proposed version leaves it out."""
    action: Action
    effect: Effect
    reason: str
    """These three are `should_act`'s, and so rest on all the evidence in the ledger."""
    also: list[MetricEffect]
    pairs: int
    helped: list[TaskEffect]
    harmed: list[TaskEffect]
    """The tasks on which it won, or lost, clearly more often. The clearest come first."""
    lean: int
    """Its wins less its losses, over all of this audit's pairs."""
    more_runs: int | None
    """For an undecided rule that leans one way, about how many more runs would settle it."""
    twins: list[int]
    """The places of other rules that say much the same. Each can make the other look weak."""


class Comparison(Struct, frozen=True, kw_only=True):
    """The new version of the whole document against the old."""

    action: Action
    """`act` if it is proven better, `avoid` if worse, `inert` if any difference is negligible."""
    effect: Effect
    also: list[MetricEffect]
    pairs: int
    tasks: int
    helped: list[TaskEffect]
    harmed: list[TaskEffect]

    @property
    def harms(self) -> bool:
        return self.action == "avoid" or any(each.breached for each in self.also)


class AuditSummary(Struct, frozen=True, kw_only=True):
    id: str
    at: datetime
    agent: str
    model: str
    metric: str
    name: str
    against: str | None
    tasks: int
    runs: int
    finished: bool
    problem: str | None


class Audit(AuditSummary, frozen=True, kw_only=True):
    kind: Kind | None
    goal: Goal | None
    tasks_run: int
    rules: list[RuleVerdict]
    comparison: Comparison | None
    """The proposed version against the original, or the new one against `against`."""
    document: str | None


class RecordedPair(Struct, frozen=True, kw_only=True):
    seq: int
    task: str
    label: str
    first: list[str]
    second: list[str]
    outcomes: dict[str, tuple[float, float]]
    comparison: bool


class AuditQuery(Request, kw_only=True):
    limit: PageSize = 100
    after: Seq = 0


class PairQuery(AuditQuery, kw_only=True):
    audit: Id


OPEN_AUDIT: Operation[NewAudit, OpenedAudit] = Operation(
    "open_audit", "POST", "/audits", NewAudit, OpenedAudit, "Begin an audit of some lessons"
)
RECORD_PAIRS: Operation[NewPairs, list[RuleState]] = Operation(
    "record_pairs",
    "POST",
    "/audits/{id}/pairs",
    NewPairs,
    list[RuleState],
    "Record an audit's pairs in the order in which they began, and learn what is still open",
)
FINISH_AUDIT: Operation[AuditEnding, Audit] = Operation(
    "finish_audit", "POST", "/audits/{id}/end", AuditEnding, Audit, "End an audit"
)
GET_AUDIT: Operation[Request, Audit] = Operation(
    "get_audit", "GET", "/audits/{id}", Request, Audit, "An audit, with a verdict on each rule"
)
LIST_AUDITS: Operation[AuditQuery, Page[AuditSummary]] = Operation(
    "list_audits", "GET", "/audits", AuditQuery, Page[AuditSummary], "The audits, oldest first"
)
LIST_PAIRS: Operation[PairQuery, Page[RecordedPair]] = Operation(
    "list_pairs", "GET", "/pairs", PairQuery, Page[RecordedPair], "An audit's pairs"
)
