"""What is measured, and which way is good."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from .common import Goal, Name, Number, Operation, Page, Request, ShortName, Write

Kind = Literal["yes_no", "numeric"]
SELF_GRADED = "self_graded_"
"""Begins the name of a metric whose outcomes the agent judged for itself."""


class MetricDeclaration(Write, kw_only=True):
    """Whatever is left out stays as it was."""

    names = ("name", "agent")

    name: ShortName
    goal: Goal | None = None
    kind: Kind | None = None
    window: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    """Seconds for which an episode waits for its outcome."""
    default: Number | bool | None = None
    """What an expired episode counts as, instead of the worst value."""
    guardrail: bool | None = None
    agent: Name = "operator"


class Metric(Struct, frozen=True):
    name: str
    goal: Goal | None = None
    kind: Kind | None = None
    window: float = 3600.0
    default: float | None = None
    guardrail: bool = False
    seq: int = 0
    """The event that last declared it."""


DECLARE_METRIC: Operation[MetricDeclaration, Metric] = Operation(
    "declare_metric",
    "POST",
    "/metrics",
    MetricDeclaration,
    Metric,
    "Declare a metric, or correct it",
)
LIST_METRICS: Operation[Request, Page[Metric]] = Operation(
    "list_metrics", "GET", "/metrics", Request, Page[Metric], "The project's metrics"
)
LIST_MODELS: Operation[Request, Page[str]] = Operation(
    "list_models", "GET", "/models", Request, Page[str], "The models that have evidence or episodes"
)
