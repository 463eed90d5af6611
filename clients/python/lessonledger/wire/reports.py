"""The evidence pooled, for a lesson, a family or a project.

Effects are treated minus control, in the metric's own units. Intervals are 95% and hold at a
sample size fixed in advance, except in `AnyTime`. What does not apply is None.
"""

from typing import Literal

from msgspec import Struct

from .common import (
    Action,
    Goal,
    Id,
    LessonText,
    Name,
    Operation,
    PageSize,
    Request,
    Scalar,
    ShortName,
    Where,
    non_blank,
    parse_moment,
    parse_where,
)
from .decisions import Basis, Segment
from .lessons import Lesson
from .metrics import Kind


class Estimate(Struct, frozen=True, kw_only=True, gc=False):
    estimate: float | None
    se: float | None
    low: float | None
    high: float | None


class RandomEffects(Estimate, frozen=True, kw_only=True):
    """REML with the Knapp-Hartung factor floored at 1. `i2` is a fraction."""

    tau2: float
    i2: float
    q: float
    prediction_low: float
    prediction_high: float


class Clustered(Estimate, frozen=True, kw_only=True):
    """A t interval over the agents' own effects, in which each agent counts once."""

    p: float | None
    agents: int
    positive: int
    negative: int


class EpisodeEffect(Estimate, frozen=True, kw_only=True):
    """The average effect of giving one lesson. An episode is one task, however many it tested."""

    count: int
    given: int
    withheld: int
    """`given` and `withheld` count coins: one for each lesson under test in each episode."""
    control_mean: float | None


class AnyTime(Struct, frozen=True, kw_only=True):
    """What the gate holds. Its 90% interval and its e-values are valid however often one looks."""

    estimate: float | None
    low: float | None
    high: float | None
    e_benefit: float
    e_harm: float


class Subgroup(Estimate, frozen=True, kw_only=True):
    """The size-weighted effect of the trials with one label, and beside it that of the episodes."""

    label: str | None
    """None for the evidence that lacks the condition."""
    text: str | None
    """With `by=lesson`, the lesson's text."""
    p: float | None
    trials: int
    treated: int
    control: int
    control_mean: float | None
    episodes: EpisodeEffect | None


class TrialRow(Struct, frozen=True, kw_only=True):
    """One trial as it was observed. `weight` is its share of `size_weighted`, and so on."""

    seq: int
    lesson: str
    text: str
    agent: str
    conditions: dict[str, Scalar]
    treated: int
    control: int
    treated_mean: float
    control_mean: float
    estimate: float
    low: float | None
    high: float | None
    weight: float
    common_weight: float | None
    random_weight: float | None


class Remainder(Estimate, frozen=True, kw_only=True):
    """The trials beyond `limit`, pooled."""

    trials: int
    weight: float


class Period(Struct, frozen=True, kw_only=True):
    first: str
    last: str
    checked: int
    flagged: int


class SplitCheck(Struct, frozen=True, kw_only=True):
    """Of the trials with a `planned_share`, how many missed it at p < 0.001."""

    checked: int
    flagged: int
    p: float
    broken: bool
    worst_period: Period | None
    """Where the flagged trials crowd together, by the day on which they were run."""


class Rejection(Struct, frozen=True, kw_only=True):
    """A lesson that the pool supports, though the last word of these agents was against it."""

    lesson: str
    text: str
    basis: Basis | None
    estimate: float | None
    rejected_by: list[str]
    judged_by: int


class Group(Struct, frozen=True, kw_only=True):
    """One model and one metric."""

    model: str
    metric: str
    goal: Goal | None
    kind: Kind | None
    action: Action | None
    """That of the lesson or the family. None for a mix of lessons that is not one family."""
    basis: Basis | None
    reason: str
    any_time: AnyTime | None
    segments: list[Segment]
    """For one lesson, the parts of the tasks in which its effect is proven or strongly believed."""
    lessons: int
    lesson: Lesson | None
    """The lesson, if all the evidence is on one."""
    trials: int
    agents: int
    treated: int
    control: int
    treated_mean: float | None
    control_mean: float | None
    size_weighted: Estimate | None
    """Trials weighted by n₁n₀/n, as in the gate. For yes/no trials it is `mantel_haenszel`."""
    favours: Literal["treated", "control"] | None
    mantel_haenszel: Estimate | None
    cmh_p: float | None
    common_effect: Estimate | None
    random_effects: RandomEffects | None
    clustered: Clustered | None
    episodes: EpisodeEffect | None
    breakdown: list[Subgroup] | None
    forest: list[TrialRow]
    remainder: Remainder | None
    split: SplitCheck | None
    rejected_alone: list[Rejection]
    warnings: list[str]


class Cell(Estimate, frozen=True, kw_only=True):
    """One lesson on one model, with its trials and episodes together."""

    model: str
    action: Action
    basis: Basis | None
    trials: int
    episodes: int
    control_mean: float | None
    e_benefit: float
    e_harm: float
    discovery: Literal["benefit", "harm"] | None
    """Flagged by e-BH at a false discovery rate of 5%, among the report's lessons on this model."""


class Difference(Estimate, frozen=True, kw_only=True):
    """The effect on `model` minus the effect on `other`."""

    model: str
    other: str
    p: float | None
    adjusted_p: float | None
    """Bonferroni's, for all the comparisons of this kind in the report."""


class ReceiverRow(Struct, frozen=True, kw_only=True, gc=False):
    lesson: str
    text: str
    cells: list[Cell]
    differences: list[Difference]


class ReceiverTable(Struct, frozen=True, kw_only=True):
    """Lessons by models, on one metric."""

    metric: str
    models: list[str]
    rows: list[ReceiverRow]
    differences: list[Difference]
    """Over all lessons, between models that tested the same ones or the same family."""


class Report(Struct, frozen=True, kw_only=True):
    groups: list[Group]
    receivers: list[ReceiverTable]
    project: str
    lesson: Lesson | None
    family: str | None
    where: list[str]
    by: str | None
    seq: int
    """The last event that the report reflects. Ask with it as `as_of` to get it again."""
    intervals: dict[str, list[str]]
    """The fields that hold at `any_time`, and those that hold only at a `fixed_sample` size."""


class ReportQuery(Request, kw_only=True):
    names = ("family", "metric")
    model_names = ("model",)

    lesson: Id | None = None
    text: LessonText | None = None
    family: ShortName | None = None
    model: Name | None = None
    metric: ShortName | None = None
    """By default every metric, each in groups of its own."""
    where: Where = []
    by: ShortName | None = None
    """`agent`, `lesson`, or the key of a condition."""
    as_of: ShortName | None = None
    limit: PageSize = 40
    """How many trials a group's `forest` lists: the largest ones. All are pooled."""

    def check(self) -> None:
        parse_where(self.where)
        if self.as_of is not None:
            parse_moment(self.as_of)
        if self.text is not None:
            non_blank("text", self.text)
        if sum(each is not None for each in (self.lesson, self.text, self.family)) > 1:
            raise ValueError("Give at most one of `lesson`, `text` and `family`")


POOL_EVIDENCE: Operation[ReportQuery, Report] = Operation(
    "pool_evidence",
    "GET",
    "/reports/pooled",
    ReportQuery,
    Report,
    "A meta-analysis of a lesson, a family or the project, for each model and metric",
)
