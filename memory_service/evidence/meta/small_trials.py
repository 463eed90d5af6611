"""Whether small trials look better than large ones, as they do when bad results go unreported."""

from dataclasses import dataclass

from .estimates import two_sided_p
from .inverse_variance import precision_shares
from .terms import Terms

LEAST_TRIALS = 10
_LEAST_SIZE_RATIO = 2


@dataclass(slots=True)
class SmallTrials:
    """`slope` is the change in effect with 1/√(n₁n₀/n), and `p` its two-sided test."""

    slope: float
    p: float
    look_better: bool


def small_trials(terms: Terms, tau2: float, good_sign: int) -> SmallTrials | None:
    """Egger's regression, on sample size: a rate's standard error moves with its effect, and
    would show a slope where there is no bias. None with under ten trials, or all of like size.
    """
    count = len(terms.weight)
    if count < LEAST_TRIALS or terms.weight.max() < _LEAST_SIZE_RATIO * terms.weight.min():
        return None
    variance = (terms.variance * terms.weight).mean() / terms.weight + tau2
    shares = precision_shares(variance)
    smallness = terms.weight**-0.5
    smallness -= (shares * smallness).sum()
    effect = terms.effect - (shares * terms.effect).sum()
    leverage = (shares * smallness**2).sum()
    slope = float((shares * smallness * effect).sum() / leverage)
    misfit = (shares * (effect - slope * smallness) ** 2).sum() / (count - 2)
    # As with Knapp-Hartung, the fit may widen the error that the weights imply but not narrow it.
    slope_variance = max(misfit, shares[0] * variance[0]) / leverage
    p = two_sided_p(slope, float(slope_variance), count - 2) or 1.0
    return SmallTrials(slope, p, look_better=p < 0.05 and slope * good_sign > 0)
