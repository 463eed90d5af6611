"""Metrics: set by their first use, and corrected by declaring them."""

from msgspec import structs

from lessonledger.errors import ConflictError, InvalidInputError
from lessonledger.wire.common import Goal, Page, Request
from lessonledger.wire.metrics import (
    DECLARE_METRIC,
    LIST_METRICS,
    LIST_MODELS,
    SELF_GRADED,
    Kind,
    Metric,
    MetricDeclaration,
)
from memory_service.ledger.facts import MetricDeclared
from memory_service.ledger.log import NO_PROSE
from memory_service.views import overview
from memory_service.views.project import Views
from memory_service.views.rulings import Rulings, metric_of

from .dispatch import handles
from .project import Project
from .writing import append, write_correction

DEFAULT = Metric("success", goal="increase")

_KIND_NAMES = {"yes_no": "yes/no", "numeric": "numeric"}


def known_metric(rulings: Rulings, name: str) -> Metric:
    return rulings.metrics.get(name) or (DEFAULT if name == DEFAULT.name else Metric(name))


def metric_asked(rulings: Rulings, name: str | None) -> Metric:
    """A question that names no metric means the only one that it could mean, else `success`."""
    if name is not None:
        return known_metric(rulings, name)
    metrics = list(rulings.metrics.values())
    # Each step narrows the choice, unless it would leave nothing.
    main = [metric for metric in metrics if metric.goal and not metric.guardrail] or metrics
    measured = [metric for metric in main if not metric.name.startswith(SELF_GRADED)] or main
    # Or one episode that forgot its metric would change the answers to everyone's questions.
    reported = [metric for metric in measured if metric.kind] or measured
    return reported[0] if len(reported) == 1 else known_metric(rulings, DEFAULT.name)


def use_metric(
    views: Views,
    name: str,
    agent: str,
    *,
    goal: Goal | None = None,
    kind: Kind | None = None,
    needs_goal: bool = True,
    tentative: bool = False,
) -> Metric:
    """Hold a write to what is known of its metric, and log whatever it is the first to say."""
    old = views.rulings.metrics.get(name) or Metric(name)
    if kind == "numeric" and name in views.rulings.tentative:
        old = structs.replace(old, kind=None)
    if goal and old.goal and goal != old.goal:
        raise ConflictError(
            f"`goal` is {goal}, but the goal of {name!r} is {old.goal}. "
            "If that is wrong, declare the metric to correct it"
        )
    if kind and old.kind and kind != old.kind:
        raise ConflictError(
            f"`metric` {name!r} is {_KIND_NAMES[old.kind]}, but this is {_KIND_NAMES[kind]}. "
            f"Use another metric, or correct this one by declaring it with `kind` {kind}"
        )
    if old.goal and (old.kind or not kind):
        return old
    goal = old.goal or goal or known_metric(views.rulings, name).goal
    if goal is None and needs_goal:
        raise InvalidInputError(
            f"`goal` is needed the first time that {name!r} is used: increase or decrease"
        )
    tentative = name in views.rulings.tentative if old.kind else tentative
    new = structs.replace(old, goal=goal, kind=old.kind or kind)
    return _declare(views, new, agent, None, tentative)


def use_as_guardrail(views: Views, name: str, agent: str, goal: Goal) -> None:
    guardrail = structs.replace(use_metric(views, name, agent, goal=goal), guardrail=True)
    _declare(views, guardrail, agent, None, name in views.rulings.tentative)


@handles(DECLARE_METRIC, "write")
def declare_metric(project: Project, request: MetricDeclaration) -> Metric:
    def work(views: Views) -> Metric:
        if (event := views.log.already_written(request)) is not None:
            assert isinstance(event.fact, MetricDeclared)
            return metric_of(event.seq, event.fact)
        old = known_metric(views.rulings, request.name)
        given = {
            field: getattr(request, field) for field in ("goal", "kind", "window", "guardrail")
        }
        changes = {field: value for field, value in given.items() if value is not None}
        if request.default is not None:
            changes["default"] = float(request.default)
        new = structs.replace(old, **changes)
        _check(views, old, new)
        tentative = request.kind is None and request.name in views.rulings.tentative
        if tentative and not 0 <= (new.default or 0) <= 1:
            new, tentative = structs.replace(new, kind="numeric"), False
        return _declare(views, new, request.agent, request, tentative)

    return write_correction(project, work)


@handles(LIST_METRICS, "read")
def list_metrics(project: Project, _: Request) -> Page[Metric]:
    with project.reading() as views:
        return Page(list(views.rulings.metrics.values()), None)


@handles(LIST_MODELS, "read")
def list_models(project: Project, _: Request) -> Page[str]:
    with project.reading() as views:
        pairs = [*overview.tested(views.log)[0], *views.episodes.stream_keys()]
        return Page(sorted({views.rulings.model(model) for model, _ in pairs}), None)


def _declare(
    views: Views, metric: Metric, agent: str, request: MetricDeclaration | None, tentative: bool
) -> Metric:
    """Declaring what already holds logs nothing, so a program may do it at every start."""
    rulings = views.rulings
    if (rulings.metrics.get(metric.name), metric.name in rulings.tentative) != (metric, tentative):
        fact = MetricDeclared(
            agent=agent,
            name=metric.name,
            goal=metric.goal,
            values=metric.kind,
            window=metric.window,
            default=metric.default,
            guardrail=metric.guardrail,
            tentative=tentative,
        )
        if metric.kind == "yes_no" and not 0 <= (metric.default or 0) <= 1:
            raise ConflictError(f"{metric.name!r} cannot be yes/no with `default` {metric.default}")
        append(views, fact, NO_PROSE, request)
    elif request is not None:
        views.log.repeat(metric.seq, request)
    return views.rulings.metrics[metric.name]


def _check(views: Views, old: Metric, new: Metric) -> None:
    if new.goal is None:
        raise InvalidInputError(f"`goal` is needed for {new.name!r}: increase or decrease")
    if (old.kind, new.kind) == ("numeric", "yes_no") and new.name in views.summary.fractional:
        raise ConflictError(
            f"`kind` cannot be yes_no: {new.name!r} has values other than 0 and 1. "
            "Use another metric"
        )
