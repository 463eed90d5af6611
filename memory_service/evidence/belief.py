"""How likely a lesson is to help, given its own results and those of its family.

The model is normal and hierarchical, in units of the family's outcome sd: a lesson's effect is
drawn from N(mean, τ²), with mean ~ N(0, 0.15²) and τ ~ half-normal(0.15). Members inform the fit
as if they all had the family's sd. That makes the fit a plain sum over members, so it is always
current and costs the same to update in a family of any size.
"""

import math
from collections.abc import Sequence

import numpy as np
from msgspec import Struct, field
from scipy.special import ndtr

from .alternatives import Vector
from .sums import Sums

_PRIOR_VARIANCE = 0.15**2
_TAU_SQUARED = np.linspace(0.01, 0.5, 25) ** 2
_LOG_TAU_PRIOR = -_TAU_SQUARED / (2 * _PRIOR_VARIANCE)
_MOMENTS = 4
_SQUARES = 2 * len(_TAU_SQUARED)
_QUIETEST = 1e-30


class Fit(Struct, array_like=True):
    members: int = 0
    total: Sums = Sums()
    moments: Vector = field(default_factory=lambda: np.zeros(_MOMENTS * len(_TAU_SQUARED)))

    def replace(self, old: Sequence[Sums], new: Sequence[Sums]) -> None:
        """Take some members' old sums out of the fit, and put their new ones in."""
        signs = np.array([-1.0] * len(old) + [1.0] * len(new))
        self.members += sum(s.weight > 0 for s in new) - sum(s.weight > 0 for s in old)
        self.total += sum(new, Sums()) - sum(old, Sums())
        self.moments = self.moments + (signs @ _moments([*old, *new])).ravel()

    def dwarfs(self, members: Sequence[Sums]) -> bool:
        """Whether the fit is so much larger than these sums that their rounding is lost in it."""
        small = Fit()
        small.replace([], members)
        return all(
            10 * part <= whole for part, whole in zip(small._scale, self._scale, strict=True)
        )

    @property
    def _scale(self) -> tuple[float, ...]:
        return self.total.variance, self.total.weight, self.moments[_SQUARES]

    def beliefs(self, own: Sequence[Sums], shares: Sequence[Sums]) -> list[float]:
        """P(benefit) for each member, from its own sums and what it has put into this fit."""
        if self.total.sd == 0:
            return [0.5] * len(own)
        # Bounded below, so that no effect is so many sds that its square overflows.
        largest_effect = max(math.sqrt(abs(self.moments[_SQUARES])), *(abs(s.benefit) for s in own))
        sd = max(self.total.sd, largest_effect * _QUIETEST)
        others = self.moments.reshape(_MOMENTS, 1, -1) - _moments(shares)
        precision = others[0] + 1 / _PRIOR_VARIANCE
        mean = others[1] / (sd * precision)
        misfit = others[3] + others[2] / sd / sd - mean * mean * precision + np.log(precision)

        effect, own_precision = np.array([_standardised(sums, sd) for sums in own]).T[:, :, None]
        prior_variance = _TAU_SQUARED + 1 / precision
        narrowing = 1 + prior_variance * own_precision
        surprise = effect - mean
        misfit += np.log(narrowing) + surprise * surprise * own_precision / narrowing
        posterior_mean = effect - surprise / narrowing
        helps = ndtr(posterior_mean * np.sqrt(narrowing / prior_variance))

        log_weights = _LOG_TAU_PRIOR - misfit / 2
        weights = np.exp(log_weights - log_weights.max(axis=1, keepdims=True))
        beliefs: list[float] = ((weights * helps).sum(axis=1) / weights.sum(axis=1)).tolist()
        return beliefs


def _moments(members: Sequence[Sums]) -> Vector:
    """What each member adds to the likelihood, indexed by moment, member and τ."""
    terms = [(w := s.weight, w * (effect := s.benefit), w * effect * effect) for s in members]
    weighted = np.array(terms).reshape(-1, 3).T[:, :, None]
    widening = 1 + weighted[:1] * _TAU_SQUARED
    return np.concatenate([weighted / widening, np.log(widening)])


def _standardised(sums: Sums, family_sd: float) -> tuple[float, float]:
    """A lesson's effect and its precision, in units of the family's sd."""
    # Bounded, so that a lesson whose outcomes barely vary cannot overflow the arithmetic.
    quietness = min(family_sd / sums.sd, 1e6) if sums.has_spread else 1.0
    return sums.benefit / family_sd, sums.weight * quietness * quietness
