"""Which lessons have to be refolded when the rulings change, and from where."""

from collections.abc import Iterator

from memory_service.ledger import facts
from memory_service.ledger.log import Event, Log

from . import mentions
from .evidence import history
from .pools import StoredPools
from .rulings import ANY, Changes


def to_refold(
    log: Log, pools: StoredPools, changes: Changes, until: int
) -> Iterator[tuple[str, int]]:
    """Each lesson with the first of its events that now counts differently. Some come twice."""
    rulings = pools.rulings
    for event in map(log.__getitem__, changes.retractions):
        for wording in mentions.named_by(log, event):
            yield rulings.root(wording), _beginning(event)

    for lesson, into in changes.joined.items():
        # Most merges are of a wording that has just arrived, and so brings no evidence.
        if brought := history(log, rulings, lesson, until):
            yield from ((lesson, 0), (into, min(entry.seq for entry in brought)))

    wordings = changes.regrouped | {wording for wording, _ in changes.retests if wording != ANY}
    retested_models = {rulings.model(model) for wording, model in changes.retests if wording == ANY}
    if models := changes.renamed_models | retested_models:
        wordings |= pools.lessons_on(models)
    if changes.reread_metrics:
        wordings.update(k.lesson for k in pools.all_keys() if k.metric in changes.reread_metrics)
    for lesson in wordings.union(map(rulings.root, wordings)):
        yield lesson, 0


def _beginning(event: Event) -> int:
    return facts.seq_of(event.fact.episode) if isinstance(event.fact, facts.Closing) else event.seq
