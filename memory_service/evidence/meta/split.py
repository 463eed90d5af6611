"""Whether trials split their samples as planned. Where they did not, assignment was not random."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import bdtrc, betainc, ndtr

from .estimates import SMALLEST_P, Floats

LEVEL = 0.001
_LEAST_EXPECTED = 5


@dataclass(slots=True)
class SplitCheck:
    """`flagged` indexes the trials with p < 0.001, as one in a thousand has by chance.

    `p` is for the trials as a whole, and `broken` means that it is below 0.001.
    """

    checked: int
    flagged: list[int]
    p: float
    broken: bool


def check_split(
    treated_total: ArrayLike, control_total: ArrayLike, planned_share: ArrayLike
) -> SplitCheck | None:
    """`planned_share` is the treated arm's: one for all, or one each with None for no plan."""
    treated, control, share = np.broadcast_arrays(
        *(np.array(x, dtype=float, ndmin=1) for x in (treated_total, control_total, planned_share))
    )
    if ((share <= 0) | (share >= 1)).any():
        raise ValueError("A planned share must lie between 0 and 1.")
    planned = np.flatnonzero(~np.isnan(share) & (treated + control > 0))
    if not (count := len(planned)):
        return None
    treated, control, share = treated[planned], control[planned], share[planned]
    each = _p_values(treated, control, share)
    flagged = planned[each < LEVEL]
    tests = [float(each.min()) * count]
    if count > 1:
        # Besides one bad trial: too many doubtful ones, or a slight lean in them all. Unequal
        # shares vary less than their mean would, so the pooled test errs on the quiet side.
        mean_share = np.average(share, weights=treated + control, keepdims=True)
        pooled = _p_values(treated.sum(keepdims=True), control.sum(keepdims=True), mean_share)
        tests += [float(bdtrc(len(flagged) - 1, count, LEVEL)), float(pooled[0])]
    p = min(max(min(tests) * len(tests), SMALLEST_P), 1.0)
    return SplitCheck(count, flagged.tolist(), p, broken=p < LEVEL)


def worst_stretch(checked: ArrayLike, flagged: ArrayLike) -> slice | None:
    """Of periods in order, the run in which flagged trials crowd, if chance cannot explain it."""
    checked, flagged = np.asarray(checked, dtype=float), np.asarray(flagged, dtype=float)
    rate = flagged.sum() / checked.sum()
    excess = np.append(0, np.cumsum(flagged - rate * checked))
    end = int((excess - np.minimum.accumulate(excess)).argmax())
    if not end:
        return None
    stretch = slice(int(excess[:end].argmin()), end)
    tail = bdtrc(flagged[stretch].sum() - 1, int(checked[stretch].sum()), rate)
    # Any of the possible runs could have been the worst.
    return stretch if tail * len(checked) * (len(checked) + 1) / 2 < LEVEL else None


def _p_values(treated: Floats, control: Floats, share: Floats) -> Floats:
    """Chi-squared with no continuity correction; the exact binomial where few are expected."""
    total = treated + control
    p = 2 * ndtr(-np.abs(treated - total * share) / np.sqrt(total * share * (1 - share)))
    few = total * np.minimum(share, 1 - share) < _LEAST_EXPECTED
    treated, control, share = treated[few], control[few], share[few]
    p[few] = 2 * np.minimum(
        _at_least(treated, control, share), _at_least(control, treated, 1 - share)
    )
    return np.asarray(np.minimum(p, 1))


def _at_least(hits: Floats, misses: Floats, chance: Floats) -> Floats:
    return np.where(hits > 0, betainc(np.maximum(hits, 1), misses + 1, chance), 1)
