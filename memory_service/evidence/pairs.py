"""Pairs of runs on tasks that come again and again. The task is the unit, not the pair."""

from msgspec import Struct

from .pieces import Piece, from_pairs
from .sums import ByTask, Sums

# A task whose runs have always agreed might still differ next time.
_UNSEEN_VARIANCE = 0.02
_BETS = {d: from_pairs(int(d > 0), int(d < 0), 1).log_ratios for d in (-1, 0, 1)}


class TaskRecord(Struct, frozen=True, array_like=True, gc=False):
    """One lesson's pairs on one task. A difference is with the lesson, minus without it."""

    pairs: int = 0
    differing: int = 0
    total: float = 0.0
    swept: int = 0
    """The pairs for which the task was not chosen by its outcomes."""
    swept_differing: int = 0
    first: float = 0.0
    """The first outcome with the lesson."""

    def after(self, treated: float, control: float, *, revisit: bool) -> "TaskRecord":
        differs = treated != control
        return TaskRecord(
            self.pairs + 1,
            self.differing + differs,
            self.total + treated - control,
            self.swept + (not revisit),
            self.swept_differing + (differs and not revisit),
            self.first if self.pairs else treated,
        )

    @property
    def effect(self) -> float:
        """How often the runs differ, times the mean difference when they do.

        An audit returns to a task because its runs differed, which would bias a plain mean. So
        the first factor comes only from the pairs that were run regardless.
        """
        if not self.differing:
            return 0.0
        share = self.swept_differing / self.swept if self.swept else self.differing / self.pairs
        return share * self.total / self.differing


def from_pair(
    record: TaskRecord,
    outcomes: tuple[float, float],
    so_far: ByTask | None,
    *,
    revisit: bool,
    numeric: bool,
    decrease: bool = False,
) -> tuple[TaskRecord, Piece]:
    """The task's record after one more pair, and what that changes in the lesson's sums.

    The outcomes are with the lesson and without, and `so_far` is of all its tasks. However often
    it ran, a task weighs as one pair in the sums. Each pair is still a fair bet.
    """
    treated, control = (-outcomes[0], -outcomes[1]) if decrease else outcomes
    after = record.after(treated, control, revisit=revisit)
    (sums, by_task), (old_sums, old_by_task) = _share(after, numeric), _share(record, numeric)
    sums, by_task = sums - old_sums, by_task - old_by_task
    if not numeric:
        return after, Piece(sums, _BETS[(treated > control) - (treated < control)], by_task)
    # As in a paired t-test, the variance is about the tasks' mean effect.
    so_far = so_far or ByTask()
    centring = _explained(so_far + by_task) - _explained(so_far)
    return after, Piece(sums - Sums(variance=centring), None, by_task)


def _explained(tasks: ByTask) -> float:
    """Not quite all, so that an effect that is the same on every task keeps some spread."""
    return 0.0 if tasks.is_empty else 0.99 * tasks.share**2 / tasks.tasks


def _share(record: TaskRecord, numeric: bool) -> tuple[Sums, ByTask]:
    if not record.pairs:
        return Sums(), ByTask()
    effect, total, first = record.effect, record.total, record.first
    unseen = 0 if numeric else _UNSEEN_VARIANCE / record.pairs
    sums = Sums(effect / 2, (effect * effect + unseen) / 4, 0.5, 1, 1)
    score, variance = total / 2 - sums.score, total * total / 4 - sums.variance
    return sums, ByTask(score, variance, record.pairs, 1, sums.score, first, first * first)
