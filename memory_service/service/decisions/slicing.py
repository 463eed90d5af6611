"""The part of a lesson's evidence that was gathered under some conditions."""

from collections.abc import Iterable, Mapping

from lessonledger.wire.common import as_term
from memory_service.evidence.pieces import Piece
from memory_service.evidence.pool import Pool, Position
from memory_service.views.entries import Entry
from memory_service.views.fold import Fold, PoolKey
from memory_service.views.rulings import Rulings


class _Sink(Pool):
    """Adds nothing up. The fold is run only to learn which entries count, and as what."""

    def _step(self, piece: Piece, agent: str, at: Position, shared_control: int) -> None:
        pass


def slice_of(
    history: Iterable[Entry], rulings: Rulings, key: PoolKey, whole: Pool, where: Mapping[str, str]
) -> tuple[Pool, int]:
    """The matching evidence that the gate still counts, and the number of such slices."""
    fold, part = Fold(rulings), Pool()
    fold.pools[key] = _Sink(retired_at=whole.retired_at)
    wanted, seen = tuple(where.values()), set[tuple[str, ...]]()
    for entry in history:
        conditions = entry.fact.conditions
        if entry.metric != key.metric or rulings.model(entry.fact.model) != key.model:
            continue
        if (added := fold.add(entry)) is None or not where.keys() <= conditions.keys():
            continue
        seen.add(values := tuple([as_term(conditions[name]) for name in where]))
        if values == wanted and whole.still_holds(entry.position):
            part.own.add(added[1], entry.fact.agent)
            part.trials += entry.exposure is None
            part.episodes += entry.exposure is not None and entry.exposure.replaces is None
    part.e_benefit, part.e_harm = part.own.e_values()
    return part, max(len(seen), 1)
