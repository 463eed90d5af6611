"""Which lessons have to be refolded when the rulings change."""

from memory_service.ledger.log import Log

from . import mentions
from .evidence import history
from .pools import StoredPools
from .rulings import ANY, Changes


def lessons_affected(log: Log, pools: StoredPools, changes: Changes, until: int) -> set[str]:
    rulings, wordings = pools.rulings, set(changes.regrouped)
    # Most merges are of a wording that has just arrived, and so brings no evidence.
    wordings.update(lesson for lesson in changes.joined if history(log, rulings, lesson, until))
    for seq in changes.retractions:
        wordings |= mentions.named_by(log, log[seq])
    wordings.update(wording for wording, _ in changes.retests if wording != ANY)

    retested_models = {rulings.model(model) for wording, model in changes.retests if wording == ANY}
    if models := changes.renamed_models | retested_models:
        wordings |= pools.lessons_on(models)
    if changes.reread_metrics:
        wordings.update(k.lesson for k in pools.all_keys() if k.metric in changes.reread_metrics)
    return wordings.union(map(rulings.root, wordings))
