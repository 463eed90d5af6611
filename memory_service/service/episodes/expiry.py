"""Closing episodes whose window has ended. Any request does it, so no timer has to be running."""

from memory_service.ledger.facts import SERVICE, EpisodeExpired
from memory_service.ledger.log import CLOCK_TOLERANCE, now
from memory_service.views.project import Views

from ..writing import append


def is_due(views: Views) -> bool:
    return views.summary.due is not None and views.summary.due <= now()


def expire_overdue(views: Views) -> None:
    if not is_due(views):
        return
    moment, deadlines = now(), []
    for model, name in views.episodes.stream_keys():
        metric = views.rulings.metrics[name]
        # The first in the queue is always open: once reported, it leaves.
        while first := views.episodes.first_in_queue(model, name):
            deadline = first.at + int(metric.window * 1e6)
            # One that is set aside, or dated by a clock that ran ahead, must hold up no others.
            is_void = (
                views.rulings.sets_aside(first.seq, model) or first.at > moment + CLOCK_TOLERANCE
            )
            if deadline > moment and not is_void:
                deadlines.append(deadline)
                break
            id = views.log.episode_id(first.seq)
            append(views, EpisodeExpired(agent=SERVICE, episode=id, value=metric.default))
    views.set_due(min(deadlines, default=None))
