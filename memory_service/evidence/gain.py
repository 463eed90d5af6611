"""What all the lessons under test have added to the outcome, estimated from their coins alone.

Adding up the effects of the lessons that look best gives too much: the winner's curse. Here nothing
is picked for its results. A lesson's effect on a task is taken to be proportional to how much it
was favoured there, which was logged before the outcome, and the coins give the one factor.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple, Protocol

from .effect import Interval

_FAR_SHARE, _UNRANKED_SHARE = 0.25, 0.5
_PRIOR_SDS = 1.0
"""How large a gain is plausible, in sds of the outcome. It pulls early estimates towards zero."""
_WIDEST_ERROR = 0.25
_FEWEST_TASKS = 100
_Z_90 = 1.645
_ROUNDING = 1e-9


class Flip(Protocol):
    @property
    def chance(self) -> float: ...
    @property
    def given(self) -> bool: ...
    @property
    def nearness(self) -> int | None: ...


class Terms(NamedTuple):
    """These add up over episodes."""

    exposure: float = 0.0
    score: float = 0.0
    weight: float = 0.0
    variance: float = 0.0


def terms(coins: Iterable[Flip], residual: float) -> Terms:
    exposure = surprise = weight = 0.0
    for coin in coins:
        share = _UNRANKED_SHARE if coin.nearness is None else _FAR_SHARE + coin.nearness / 100
        favour = share * coin.chance * coin.chance
        exposure += favour * coin.given
        surprise += favour * (coin.given - coin.chance)
        weight += favour * favour * coin.chance * (1 - coin.chance)
    return Terms(exposure, surprise * residual, weight, weight * residual * residual)


def relative_error(sums: Terms, tasks: float) -> float:
    """The estimate's standard error, in sds of the outcome."""
    is_known = tasks and sums.exposure > 0 and sums.weight > _ROUNDING
    return sums.exposure / tasks / math.sqrt(sums.weight) if is_known else math.inf


def estimate(sums: Terms, tasks: float, rate: float | None) -> Interval | None:
    """The mean gain for a task, with a 90% interval; None while it would be mostly noise.

    `rate` is the mean of a yes/no outcome. Near its ends each lesson adds less than it would
    alone, so effects are summed in log-odds.
    """
    error = relative_error(sums, tasks)
    if error > _WIDEST_ERROR or tasks < _FEWEST_TASKS or sums.variance <= 0 or rate in (0, 1):
        return None
    trust = 1 / (1 + (error / _PRIOR_SDS) ** 2)
    middle = trust * sums.exposure / tasks * sums.score / sums.weight
    margin = _Z_90 * error * math.sqrt(trust * sums.variance / sums.weight)
    gains = [middle, middle - margin, middle + margin]
    if rate is not None:
        odds = (rate / (1 - rate) * math.exp(-gain / (rate * (1 - rate))) for gain in gains)
        gains = [rate - each / (1 + each) for each in odds]
    return Interval(*gains)
