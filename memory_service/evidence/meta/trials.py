"""Trials as columns of numbers."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .estimates import Floats
from .terms import COUNTS, MEANS, PAIRED, Terms, terms_of

MAX_MAGNITUDE = 1e100


@dataclass(frozen=True, eq=False)
class Trials:
    """One entry of each array for each trial. The class methods check their numbers.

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

    @classmethod
    def counts(
        cls,
        treated_count: ArrayLike,
        treated_total: ArrayLike,
        control_count: ArrayLike,
        control_total: ArrayLike,
    ) -> Self:
        treated, control = (treated_count, 0, treated_total), (control_count, 0, control_total)
        return cls._checked(COUNTS, *treated, *control, 0, 1)

    @classmethod
    def means(
        cls,
        treated_mean: ArrayLike,
        treated_sd: ArrayLike,
        treated_total: ArrayLike,
        control_mean: ArrayLike,
        control_sd: ArrayLike,
        control_total: ArrayLike,
    ) -> Self:
        treated = treated_mean, treated_sd, treated_total
        control = control_mean, control_sd, control_total
        return cls._checked(MEANS, *treated, *control, 0, 1)

    @classmethod
    def paired(
        cls, treated_only: ArrayLike, control_only: ArrayLike, both: ArrayLike, neither: ArrayLike
    ) -> Self:
        cells = (np.asarray(c, dtype=float) for c in (treated_only, control_only, both, neither))
        return cls._checked(*paired_row(*cells), 1)

    def sharing_controls(self, shared_control: ArrayLike) -> Self:
        """For pooling across lessons: k trials that used one control group each count as 1/k."""
        return self._checked(*self._columns()[:-1], shared_control)

    def __len__(self) -> int:
        return len(self.kind)

    def __getitem__(self, which: NDArray[Any] | list[int] | slice) -> Self:
        return type(self)(*(column[which] for column in self._columns()))

    @cached_property
    def terms(self) -> Terms:
        """For trials that all have both arms."""
        return terms_of(self)

    @property
    def usable(self) -> Self:
        """Without the trials that have an empty arm, which compare nothing."""
        return self if self.has_both_arms.all() else self[self.has_both_arms]

    @cached_property
    def has_both_arms(self) -> NDArray[np.bool_]:
        return (self.treated_total > 0) & (self.control_total > 0)

    def _columns(self) -> list[Floats]:
        return [getattr(self, name) for name in self.__dataclass_fields__]

    @classmethod
    def _checked(cls, *columns: ArrayLike) -> Self:
        table = np.array(np.broadcast_arrays(*columns), dtype=float).reshape(len(columns), -1)
        t = cls(*table)
        # The four cells of a yes/no trial, paired or not, are made of these.
        cells = (
            t.treated_value - t.both,
            t.control_value - t.both,
            t.treated_total - t.treated_value - (t.kind == PAIRED) * (t.control_value - t.both),
            t.control_total - t.control_value,
        )
        sizes = t.treated_sd, t.control_sd, t.treated_total, t.control_total, t.both
        checks = (
            (~(np.abs(table) <= MAX_MAGNITUDE).all(axis=0), f"a number beyond ±{MAX_MAGNITUDE:g}"),
            (np.min(sizes, axis=0) < 0, "a negative size or standard deviation"),
            ((t.kind != MEANS) & (np.min(cells, axis=0) < 0), "a count outside 0 to its total"),
            (t.shared_control < 1, "a shared_control below 1"),
        )
        for wrong, what in checks:
            if wrong.any():
                raise ValueError(f"The trial at index {wrong.argmax()} has {what}.")
        return t


def paired_row(treated_only: Any, control_only: Any, both: Any, neither: Any) -> tuple[Any, ...]:
    """The columns of paired trials, but for `shared_control`."""
    tasks = treated_only + control_only + both + neither
    return PAIRED, treated_only + both, 0, tasks, control_only + both, 0, tasks, both
