"""Noticing that a proven lesson has stopped working, which its long good record would hide."""

import math

import numpy as np
from msgspec import Struct

from .alternatives import THETAS
from .pieces import Piece
from .sums import Sums

_RETIRE_AT = 20_000.0
_DECLINE_INDEX = int(np.flatnonzero(THETAS == -0.5)[0])
_DECLINE_IN_SDS = 0.25

# The rest are in sds of one outcome.
_SLACK = 0.4
_LARGEST_STEP = 2.0
_RECHECK_AT = 10.0
_LARGEST_CLAIM = 0.4
_LOSS = 0.5

_ODDS_TO_RETIRE = 200
_ODDS_TO_CLEAR = 10
_LONGEST_RECHECK = 150


class ChangeDetector(Struct, array_like=True, gc=False):
    statistic: float = 0.0
    """Shiryaev-Roberts, for the lesson having turned harmful."""
    fall: float = 0.0
    """A CUSUM of how far the tasks that got the lesson fell short of their forecasts."""
    recheck: Sums | None = None
    """The evidence since a fall reopened the experiment, while that is undecided."""
    claim: float = 0.0
    """The benefit that a recheck expects if nothing has changed."""

    def has_turned(self, piece: Piece, record: Sums, dispersion: float) -> bool:
        """Take in a piece of a lesson that is proven by `record`."""
        if piece.log_ratios is None:
            tilt = _DECLINE_IN_SDS / record.sd
            decline = -tilt * (piece.sums.score + tilt * piece.sums.variance / 2)
        else:
            decline = piece.log_ratios.item(_DECLINE_INDEX)
        # Without the dispersion, half of all good but uneven lessons would be retired.
        growth = math.exp(min(decline / dispersion, 100.0))
        self.statistic = (self.statistic + piece.sums.weight) * growth
        return self.statistic >= _RETIRE_AT

    def watch(self, residual: float, record: Sums) -> None:
        """Watch for a fall in outcomes, since a proven lesson's control arm is too small to use."""
        if self.recheck is None and record.has_spread:
            self.fall = max(0.0, self.fall + min(-residual / record.sd, _LARGEST_STEP) - _SLACK)
            if self.fall >= _RECHECK_AT:
                cautious = max(record.z - 1, 0) / math.sqrt(record.weight)
                self.recheck, self.claim, self.fall = Sums(), min(cautious, _LARGEST_CLAIM), 0.0

    def fails_recheck(self, piece: Piece, record: Sums) -> bool:
        """Wald's sequential test of the claimed benefit against one that is `_LOSS` lower."""
        if self.recheck is None or not record.has_spread:
            return False
        sums = self.recheck = self.recheck + piece.sums
        shortfall = (self.claim - _LOSS / 2) * sums.weight - sums.score / record.sd
        log_odds = _LOSS * shortfall / max(sums.sd / record.sd, 1.0) ** 2
        if log_odds <= -math.log(_ODDS_TO_CLEAR) or sums.weight > _LONGEST_RECHECK:
            self.recheck = None
        return log_odds >= math.log(_ODDS_TO_RETIRE)
