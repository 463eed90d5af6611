"""Comparisons that an agent ran itself, and its opinions."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .common import (
    MAX_BATCH,
    Conditions,
    Goal,
    Id,
    LessonText,
    Name,
    Note,
    Number,
    Operation,
    Receipt,
    ShortName,
    Write,
    check_condition_keys,
    exactly_one,
    non_blank,
    parse_time,
)

MAX_ARM = 10**9

Count = Annotated[int, Meta(ge=0, le=MAX_ARM)]
Share = Count | Annotated[float, Meta(ge=0, le=MAX_ARM)]
Verdict = Literal["helped", "hurt", "no_effect"]


class Arm(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """`count` yeses of `total` tasks, or the `mean` and `sd` of `total` numbers."""

    count: Count | None = None
    mean: Number | None = None
    sd: Annotated[float, Meta(ge=0, le=1e18)] | None = None
    total: Annotated[int, Meta(ge=1, le=MAX_ARM)]

    def __post_init__(self) -> None:
        if self.count is None:
            if self.mean is None or self.sd is None:
                raise ValueError("An arm needs `count`, or `mean` and `sd`")
            if self.total < 2:
                raise ValueError("An arm with an `sd` needs a `total` of 2 or more")
        elif self.mean is not None or self.sd is not None:
            raise ValueError("An arm takes `count`, or `mean` and `sd`, but not both")
        elif self.count > self.total:
            raise ValueError(f"`count` ({self.count}) is more than `total` ({self.total})")


class Paired(Struct, frozen=True, forbid_unknown_fields=True):
    """Tasks run both with and without the lesson, counted by which runs came out yes.

    A task that was run several times counts once, in shares: one that passed 70% of its runs with
    the lesson and 50% without adds 0.2 to `treated_only`, 0.5 to `both` and 0.3 to `neither`.
    """

    treated_only: Share
    control_only: Share
    both: Share
    neither: Share

    def __post_init__(self) -> None:
        if not 1 <= self.tasks <= MAX_ARM:
            raise ValueError(f"`paired` must add up to between 1 and {MAX_ARM:,} tasks")
        if abs(self._sum - self.tasks) > 1e-4:
            raise ValueError("`paired` must add up to a whole number of tasks")

    @property
    def tasks(self) -> int:
        return round(self._sum)

    @property
    def _sum(self) -> float:
        return self.treated_only + self.control_only + self.both + self.neither


class NewTrial(Write, kw_only=True):
    names = ("agent", "metric", "family", "dataset")
    model_names = ("model",)

    lesson: Id | None = None
    text: LessonText | None = None
    family: ShortName | None = None
    """The family of the lesson that `text` remembers, if it is new."""
    agent: Name
    model: Name
    treated: Arm | None = None
    control: Arm | None = None
    paired: Paired | None = None
    metric: ShortName = "success"
    goal: Goal | None = None
    conditions: Conditions = {}
    verdict: Verdict | None = None
    note: Note | None = None
    dataset: Name | None = None
    """Only the first trial on a dataset counts, for each lesson, model and metric."""
    shared_control: Annotated[int, Meta(ge=1, le=10**6)] = 1
    """How many trials used this same control group."""
    planned_share: Annotated[float, Meta(gt=0, lt=1)] | None = None
    """The share of tasks that were meant to be treated. Reports check that it was kept."""
    at: ShortName | None = None
    """When the trial was run, in ISO 8601."""

    def check(self) -> None:
        exactly_one(self, "lesson", "text")
        exactly_one(self, "treated", "paired")
        exactly_one(self, "control", "paired")
        if self.treated and self.control and self.is_numeric != (self.control.count is None):
            raise ValueError("`treated` and `control` must both be counts or both be means")
        if self.text is not None:
            non_blank("text", self.text)
        elif self.family is not None:
            raise ValueError("`family` goes with `text`: a known lesson keeps its family")
        check_condition_keys("conditions", self.conditions)
        if self.at is not None:
            parse_time("at", self.at)

    @property
    def is_numeric(self) -> bool:
        return self.treated is not None and self.treated.count is None


class TrialReceipt(Receipt, frozen=True):
    lesson: str
    counted: bool
    """False if an earlier trial had already used this `dataset`."""


class NewVerdict(Write, kw_only=True):
    names = ("agent",)
    model_names = ("model",)

    lesson: Id | None = None
    text: LessonText | None = None
    agent: Name
    model: Name
    verdict: Verdict
    note: Note | None = None
    conditions: Conditions = {}

    def check(self) -> None:
        exactly_one(self, "lesson", "text")
        if self.text is not None:
            non_blank("text", self.text)
        check_condition_keys("conditions", self.conditions)


NewTrials = NewTrial | Annotated[list[NewTrial], Meta(max_length=MAX_BATCH)]

RECORD_TRIALS: Operation[NewTrials, TrialReceipt | list[TrialReceipt]] = Operation(
    "record_trials",
    "POST",
    "/trials",
    NewTrials,
    TrialReceipt | list[TrialReceipt],
    "Record a randomised or paired comparison, or an array of them",
)
RECORD_VERDICT: Operation[NewVerdict, Receipt] = Operation(
    "record_verdict",
    "POST",
    "/verdicts",
    NewVerdict,
    Receipt,
    "Record an opinion, which is kept but never opens the gate",
)
