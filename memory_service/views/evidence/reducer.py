"""The only counting rules: how one entry changes one lesson's evidence."""

from msgspec import Struct

from lessonledger.wire.metrics import Metric
from memory_service.evidence import pairs, pieces
from memory_service.evidence.overdue import Overdue
from memory_service.evidence.pairs import TaskRecord
from memory_service.evidence.pieces import Piece
from memory_service.evidence.pool import Pool
from memory_service.evidence.targets import UNDESCRIBED
from memory_service.ledger.facts import Coin, EpisodeOpened, PairRun, TrialRun

from ..rulings import Rulings
from .reader import STATEMENTS, Entry, Outcome


class LessonEvidence(Struct, array_like=True, gc=False):
    pools: dict[tuple[str, str], Pool] = {}
    """By model and metric."""
    verdicts: dict[str, int] = {}
    """How many, by model."""


def reduce(evidence: LessonEvidence, entry: Entry, rulings: Rulings) -> Piece | None:
    """Returns what this adds to the lesson's family, if anything."""
    fact, model, name = entry.fact, entry.key.model, entry.key.metric
    if isinstance(fact, STATEMENTS) and fact.verdict is not None:
        evidence.verdicts[model] = evidence.verdicts.get(model, 0) + 1
    if not name:
        return None
    # Made even if nothing counts yet, so that a later correction can find whom it concerns.
    if (pool := evidence.pools.get((model, name))) is None:
        pool = evidence.pools[model, name] = Pool()
    if entry.is_superseded or (metric := rulings.metrics[name]).goal is None:
        return None
    if isinstance(fact, TrialRun):
        return _add_trial(pool, entry, fact, metric)
    if isinstance(fact, PairRun):
        return _add_pair(pool, entry, fact, metric)
    assert isinstance(fact, EpisodeOpened)
    assert entry.coin is not None
    return _move_outcome(pool, entry, fact, entry.coin, metric)


def _add_trial(pool: Pool, entry: Entry, trial: TrialRun, metric: Metric) -> Piece | None:
    piece = trial_piece(trial, metric)
    if (first := entry.first_run) is None:
        pool.add_trial(piece, trial.agent, entry.position, trial.shared_control, entry.place)
        return piece if trial.shared_control == 1 else piece * (1 / trial.shared_control)
    if isinstance(first.fact, TrialRun) and pool.still_holds(first.position):
        pool.add_rerun(first.fact.dataset or "", trial_piece(first.fact, metric), piece)
    return None


def _add_pair(pool: Pool, entry: Entry, pair: PairRun, metric: Metric) -> Piece:
    assert entry.outcomes is not None
    pool.audited[pair.task], piece = pairs.from_pair(
        pool.audited.get(pair.task, TaskRecord()),
        entry.outcomes,
        pool.own.by_task,
        revisit=pair.revisit,
        numeric=metric.kind == "numeric",
        decrease=metric.goal == "decrease",
    )
    pool.add_pair(piece, pair.agent, pair.audit)
    return piece


def _move_outcome(
    pool: Pool, entry: Entry, episode: EpisodeOpened, coin: Coin, metric: Metric
) -> Piece | None:
    """Take out what the episode counted for, and put in what it counts for now."""
    before, after, place = entry.before, entry.after, entry.place
    old, new = _coin_piece(before, coin, metric), _coin_piece(after, coin, metric)
    if before and (before.residual is None or before.is_queued):
        if old and pool.still_holds((before.since, entry.position[1])):
            pool.queue(old.sums * -1, place)
        before = old = None
    if after and after.is_queued:
        if new:
            pool.queue(new.sums, place)
        return None
    if before and not pool.still_holds((before.since, entry.position[1])):
        return None
    difference = new if old is None else old * -1 if new is None else new - old
    _follow_overdue(pool, before, after, coin, difference)
    if difference is None:
        return None
    pool.note_task(episode.task_hash)
    _count_particulars(pool, entry, before if old else None, metric, -1)
    _count_particulars(pool, entry, after if new else None, metric, 1)
    if before is not None:
        pool.revise(difference, episode.agent, place, (new is not None) - (old is not None))
    else:
        # Only a logged forecast may reopen an experiment, or answers of the past could change.
        is_watched = coin.given and metric.name in episode.expected
        residual = _benefit(after, metric) if after and is_watched else None
        pool.add_episode(difference, episode.agent, entry.position, place, residual)
    return difference


def _count_particulars(
    pool: Pool, entry: Entry, outcome: Outcome | None, metric: Metric, times: int
) -> None:
    """What an outcome says of a kind of failure, and of a contest between versions."""
    if outcome is None or (coin := entry.coin) is None:
        return
    if coin.contested and coin.given:
        pool.form.add(_benefit(outcome, metric), times)
    if (kind := _failure(outcome, coin, metric)) is not None:
        pool.failures.add(kind, coin.given, coin.chance, coin.target, entry.fact.agent, times)


def _failure(outcome: Outcome, coin: Coin, metric: Metric) -> int | None:
    """The kind of failure to count, if any.

    A failure with no description has its topic for a kind. That adds nothing to the topic's own
    segment, so it counts as a kind only when the lesson targets it.
    """
    if outcome.failure is None or (metric.kind != "numeric" and _benefit(outcome, metric) > 0):
        return None
    if not outcome.by_topic or outcome.failure == coin.target:
        return outcome.failure
    return None if coin.target is None else UNDESCRIBED


def _follow_overdue(
    pool: Pool, before: Outcome | None, after: Outcome | None, coin: Coin, change: Piece | None
) -> None:
    assignment = coin.given - coin.chance
    if before and before.kind == "expired":
        if after is None:
            pool.overdue[before.in_outage].wait(assignment, -1)
        else:
            pool.overdue[before.in_outage].arrive(assignment, change.sums.score if change else 0.0)
    elif after and after.kind == "expired" and after.residual is not None:
        pool.overdue.setdefault(after.in_outage, Overdue()).wait(assignment)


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


def _coin_piece(outcome: Outcome | None, coin: Coin, metric: Metric) -> Piece | None:
    if outcome is None or outcome.residual is None or outcome.in_outage:
        return None
    numeric = metric.kind == "numeric"
    return pieces.from_episode(coin.given, coin.chance, _benefit(outcome, metric), numeric=numeric)


def _benefit(outcome: Outcome, metric: Metric) -> float:
    residual = outcome.residual or 0.0
    return -residual if metric.goal == "decrease" else residual
