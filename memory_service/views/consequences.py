"""Which lessons have to be refolded when the rulings change."""

from collections.abc import Mapping
from typing import TypeVar

from lessonledger.wire.metrics import Metric
from memory_service.ledger.log import Log

from . import mentions
from .pools import StoredPools
from .rulings import ANY, Rulings

K = TypeVar("K")


def lessons_affected(log: Log, pools: StoredPools, before: Rulings, after: Rulings) -> set[str]:
    wordings = _changed(before.merged_into, after.merged_into)
    for seq in before.retracted.keys() ^ after.retracted.keys():
        wordings |= mentions.named_by(log, log[seq])

    models = _changed(before.aliases, after.aliases)
    for wording, model in _changed(before.retests, after.retests):
        if wording == ANY:
            models.add(model)
        else:
            wordings.add(wording)
    if models:
        wordings |= pools.lessons_on({before.model(model) for model in models})

    metrics = {
        name
        for name, old in before.metrics.items()
        if _reading(old) != _reading(after.metrics[name])
    }
    if metrics:
        wordings |= {key.lesson for key in pools.all_keys() if key.metric in metrics}
    return {rulings.root(wording) for wording in wordings for rulings in (before, after)}


def _reading(metric: Metric) -> tuple[str | None, bool]:
    return metric.goal, metric.kind == "numeric"


def _changed(before: Mapping[K, object], after: Mapping[K, object]) -> set[K]:
    return set() if before == after else {key for key, _ in before.items() ^ after.items()}
