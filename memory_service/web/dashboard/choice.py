"""Which model and metric a page is about."""

from typing import NamedTuple

from memory_service.service.decisions.decider import Decider
from memory_service.service.metrics import metric_asked
from memory_service.views import overview
from memory_service.views.project import Views

from ..figures import Units
from .visit import PageQuery


class Choice(NamedTuple):
    decider: Decider
    models: list[str]
    """Those with evidence on the chosen metric, the most tested first."""
    metrics: list[str]
    families: list[str]

    @property
    def units(self) -> Units:
        return units_on(self.decider)

    @property
    def params(self) -> dict[str, str | None]:
        """What a link needs in order to keep this choice."""
        metric = self.decider.metric.name if len(self.metrics) > 1 else None
        return {"model": self.decider.model or None, "metric": metric}


def units_on(decider: Decider) -> Units:
    return Units(decider.metric.kind, decider.metric.goal)


def choose(views: Views, query: PageQuery) -> Choice:
    """Before there is any evidence, the model has no name."""
    tested, families = overview.tested(views.log)
    pairs = sorted(tested, key=lambda pair: (-tested[pair], pair))
    metrics = list(dict.fromkeys(metric for _, metric in pairs))
    metric = metric_asked(views.rulings, query.metric).name
    if query.metric is None and metrics and metric not in metrics:
        metric = metrics[0]
    models = [model for model, measured in pairs if measured == metric]
    decider = Decider(views, query.model or next(iter(models), ""), metric)
    return Choice(decider, models, metrics, families)
