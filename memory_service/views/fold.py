"""The fold from entries to pools. A write is one step of it; a question on the past reruns it."""

from collections import Counter
from typing import NamedTuple

from lessonledger.wire.metrics import Metric
from memory_service.evidence import pieces
from memory_service.evidence.pieces import Piece
from memory_service.evidence.pool import Pool
from memory_service.ledger.facts import EpisodeOpened, TrialRun

from .entries import Entry, Exposure
from .rulings import Rulings
from .waypoints import Waypoint


class PoolKey(NamedTuple):
    lesson: str
    model: str
    metric: str


class Fold:
    """Holds its results in memory. The stored view overrides where they come from and go."""

    def __init__(self, rulings: Rulings) -> None:
        self.rulings = rulings
        self.pools: dict[PoolKey, Pool] = {}
        self.datasets: dict[tuple[PoolKey, str], int] = {}
        self.verdicts: Counter[tuple[str, str]] = Counter()

    def resume(self, lesson: str, waypoint: Waypoint) -> None:
        for (model, metric), pool in waypoint.pools.items():
            self.pools[PoolKey(lesson, model, metric)] = pool
        for model, count in waypoint.verdicts.items():
            self.verdicts[lesson, model] = count

    def add(self, entry: Entry) -> tuple[PoolKey, Piece] | None:
        """Take in one entry. Returns the piece that it added, if it added one."""
        fact, rulings = entry.fact, self.rulings
        lesson, model = rulings.root(entry.wording), rulings.model(fact.model)
        if not isinstance(fact, EpisodeOpened) and fact.verdict is not None:
            self.verdicts[lesson, model] += 1
        if (name := entry.metric) is None:
            return None
        key, metric = PoolKey(lesson, model, name), rulings.metrics[name]
        # Made even if nothing counts yet, so that a later ruling can find whom it concerns.
        pool = self._pool(key)
        superseded = rulings.is_superseded_by_retest(entry.wording, fact.model, entry.seq)
        if superseded or metric.goal is None:
            return None
        if entry.exposure is not None:
            piece = _add_exposure(pool, entry, entry.exposure, metric)
        elif isinstance(fact, TrialRun) and self._is_first_on_dataset(key, fact, entry.seq):
            piece = trial_piece(fact, metric)
            pool.add_trial(piece, fact.agent, entry.position, fact.shared_control)
        else:
            piece = None
        return None if piece is None else (key, piece)

    def _pool(self, key: PoolKey) -> Pool:
        if key not in self.pools:
            self.pools[key] = Pool()
        return self.pools[key]

    def first_on_dataset(self, key: PoolKey, dataset: str) -> int | None:
        return self.datasets.get((key, dataset))

    def _is_first_on_dataset(self, key: PoolKey, trial: TrialRun, seq: int) -> bool:
        if trial.dataset is None:
            return True
        if self.first_on_dataset(key, trial.dataset) is not None:
            return False
        self.datasets[key, trial.dataset] = seq
        return True


def trial_piece(trial: TrialRun, metric: Metric) -> Piece:
    treated, control, paired = trial.treated, trial.control, trial.paired
    if paired is not None:
        piece = pieces.from_pairs(paired.treated_only, paired.control_only, paired.tasks)
    elif treated is None or control is None:
        raise ValueError("A trial has two arms or is paired")
    elif treated.count is not None and control.count is not None:
        piece = pieces.from_counts(treated.count, treated.total, control.count, control.total)
    else:
        piece = pieces.from_means(
            (treated.mean or 0.0, treated.sd or 0.0, treated.total),
            (control.mean or 0.0, control.sd or 0.0, control.total),
        )
    if metric.kind == "numeric":
        piece = Piece(piece.sums)
    return piece.flipped() if metric.goal == "decrease" else piece


def _add_exposure(pool: Pool, entry: Entry, exposure: Exposure, metric: Metric) -> Piece | None:
    def piece_at(residual: float) -> Piece:
        signed = -residual if metric.goal == "decrease" else residual
        numeric = metric.kind == "numeric"
        return pieces.from_episode(exposure.given, exposure.chance, signed, numeric=numeric)

    piece, lever = piece_at(exposure.residual), exposure.given - exposure.chance
    if exposure.expired:
        pool.add_stand_in(piece, entry.fact.agent, entry.position, lever)
        return piece
    if exposure.replaces is None:
        pool.add_episode(piece, entry.fact.agent, entry.position)
        return piece
    stand_in_position, stand_in = exposure.replaces
    if not pool.still_holds(stand_in_position):
        return None
    difference = piece - piece_at(stand_in)
    pool.revise(difference, entry.fact.agent, lever)
    return difference
