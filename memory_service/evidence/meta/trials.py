"""Trials as columns of numbers."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .estimates import Floats
from .terms import PAIRED, Terms, terms_of


@dataclass(frozen=True, eq=False)
class Trials:
    """One entry of each array for each trial. No arm is empty.

    An arm's `value` is its count or its mean. A paired trial has every task in both arms, and
    `both` says how many passed in the two.
    """

    kind: Floats
    treated_value: Floats
    treated_sd: Floats
    treated_total: Floats
    control_value: Floats
    control_sd: Floats
    control_total: Floats
    both: Floats
    shared_control: Floats

    def sharing_controls(self, shared_control: Floats) -> Self:
        """For pooling across lessons: k trials that used one control group each count as 1/k."""
        return replace(self, shared_control=shared_control)

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, which: NDArray[Any] | list[int] | slice) -> Self:
        return type(self)(*(getattr(self, name)[which] for name in self.__dataclass_fields__))

    @cached_property
    def terms(self) -> Terms:
        return terms_of(self)


def paired_row(treated_only: Any, control_only: Any, both: Any, neither: Any) -> tuple[Any, ...]:
    """The columns of paired trials, but for `shared_control`."""
    tasks = np.rint(treated_only + control_only + both + neither)
    return PAIRED, treated_only + both, 0, tasks, control_only + both, 0, tasks, both
