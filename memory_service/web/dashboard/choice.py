"""Which model and metric a page is about."""

from typing import NamedTuple

from memory_service.service.decisions.decider import Decider
from memory_service.service.metrics import metric_asked
from memory_service.views import overview
from memory_service.views.project import Views

from ..figures import Units
from .request_context import PageQuery


class Choice(NamedTuple):
    decider: Decider
    models: list[str]
    """Those with evidence or episodes on the chosen metric, the most tested first."""
    all_models: list[str]
    metrics: list[str]
    families: list[str]

    @property
    def units(self) -> Units:
        return units_on(self.decider)


def units_on(decider: Decider) -> Units:
    return Units(decider.metric.kind, decider.metric.goal)


def choose(views: Views, query: PageQuery) -> Choice:
    """The model and metric asked for, or the most tested. With no evidence, the model is ""."""
    rulings, (tested, families) = views.rulings, overview.tested(views.log)
    running = {(rulings.model(model), metric) for model, metric in views.episodes.stream_keys()}
    pairs = sorted({*tested, *running}, key=lambda pair: (-tested[pair], pair not in running, pair))
    metrics = list(dict.fromkeys(metric for _, metric in pairs))
    named = query.model and rulings.model(query.model)
    at_hand = [metric for model, metric in pairs if model == named] or metrics
    metric = metric_asked(rulings, query.metric).name
    if query.metric is None and at_hand and metric not in at_hand:
        metric = at_hand[0]
    models = [model for model, measured in pairs if measured == metric]
    decider = Decider(views, named or next(iter(models), ""), metric)
    return Choice(decider, models, sorted({model for model, _ in pairs}), metrics, families)
