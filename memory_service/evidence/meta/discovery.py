"""False discoveries among many lessons."""

import numpy as np
from numpy.typing import ArrayLike


def e_bh(e_values: ArrayLike, rate: float = 0.05) -> list[bool]:
    """Which e-values are discoveries, such that at most `rate` of them are expected to be false.

    Pass every lesson that was tested, not only the promising ones. The guarantee holds under any
    dependence between them (Wang and Ramdas 2022, JRSS B 84).
    """
    values = np.asarray(e_values, dtype=float)
    if not 0 < rate < 1 or not (values >= 0).all():
        raise ValueError("e-values must be 0 or more, and the rate between 0 and 1.")
    descending = np.sort(values)[::-1]
    passing = descending[descending >= len(values) / (rate * np.arange(1, len(values) + 1))]
    if not len(passing):
        return [False] * len(values)
    found: list[bool] = (values >= passing[-1]).tolist()
    return found
