"""Closing episodes whose window has ended. Any request does it, so no timer has to be running."""

from lessonledger.wire.metrics import Metric
from memory_service.ledger.facts import SERVICE, EpisodeExpired, episode_id
from memory_service.ledger.log import now
from memory_service.views.project import Views

from ..writing import append


def is_due(views: Views) -> bool:
    return views.summary.due is not None and views.summary.due <= now()


def expire_overdue(views: Views) -> None:
    if not is_due(views):
        return
    moment, deadlines = now(), []
    for model, name in views.episodes.lines():
        metric = views.rulings.metrics[name]
        # The first in line is always open: once reported, it leaves the line.
        while first := views.episodes.first_in_line(model, name):
            deadline = first.at + int(metric.window * 1e6)
            if deadline > moment:
                deadlines.append(deadline)
                break
            value = worst_value(views, model, metric) if metric.default is None else metric.default
            append(views, EpisodeExpired(agent=SERVICE, episode=episode_id(first.seq), value=value))
    views.set_due(min(deadlines, default=None))


def worst_value(views: Views, model: str, metric: Metric) -> float | None:
    """A no, while a metric has shown only 0 and 1; else the worst value seen, if there is one."""
    seen = views.episodes.stream(model, metric.name).baseline
    extremes = {value for value in (seen.lowest, seen.highest) if value is not None}
    if not extremes and metric.kind == "numeric":
        return None
    if extremes <= {0, 1}:
        extremes = {0.0, 1.0}
    elif len(extremes) == 1:  # a failure must not look just like every success
        extremes |= {0.0, 2 * min(extremes)}
    return max(extremes) if metric.goal == "decrease" else min(extremes)
