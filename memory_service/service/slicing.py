"""The part of a lesson's evidence that was gathered under some conditions."""

from collections.abc import Iterable, Mapping

from lessonledger.wire.common import as_term
from memory_service.evidence.pool import Pool
from memory_service.views.entries import Entry
from memory_service.views.fold import Fold
from memory_service.views.rulings import Rulings


def slice_of(
    history: Iterable[Entry], rulings: Rulings, on: tuple[str, str], where: Mapping[str, str]
) -> tuple[Pool, int]:
    """The matching evidence that the gate still counts, and the number of such slices."""
    model, metric = on
    fold, part = Fold(rulings), Pool()
    wanted, seen = tuple(where.values()), set[tuple[str, ...]]()
    for entry in history:
        if entry.metric != metric or rulings.model(entry.fact.model) != model:
            continue
        if (added := fold.add(entry)) is None:
            continue
        key, piece = added
        if not fold.pools[key].still_holds(entry.position):
            part = Pool()
        elif all(name in entry.fact.conditions for name in where):
            values = tuple(as_term(entry.fact.conditions[name]) for name in where)
            seen.add(values)
            if values == wanted:
                part.own.add(piece, entry.fact.agent)
                part.trials += entry.exposure is None
                part.episodes += entry.exposure is not None and entry.exposure.replaces is None
    part.e_benefit, part.e_harm = part.own.e_values()
    return part, max(len(seen), 1)
