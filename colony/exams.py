"""How good a colony is on problems that selection never saw."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Protocol, runtime_checkable

from msgspec import Struct

from colony.parts import Child


class Record(Struct, frozen=True):
    """How the champion did against one opponent."""

    opponent: str
    role: Literal["seed", "sparring", "unseen"]
    wins: int
    draws: int
    losses: int
    replay: str = ""
    """A page on which to watch one of the games, by its path in the run's folder."""


class Winner(Struct, frozen=True):
    """How an agent did on unseen questions. A triple is an estimate and its 95% interval."""

    name: str
    selected_on: float
    """Its accuracy on the questions that chose it."""
    right: int
    failed: int
    """Questions lost to an error, its own or the model's."""
    asked: int
    accuracy: tuple[float, float, float]
    baseline: str
    gain: tuple[float, float, float] | None
    """Its accuracy minus the baseline's, on the same questions."""

    def __str__(self) -> str:
        span = f"95% interval {self.accuracy[1]:.0%} to {self.accuracy[2]:.0%}"
        return f"{self.name} got {self.right:,} of {self.asked:,} ({span})"


class Exam(Struct, frozen=True):
    champion: str
    strength: float
    """The champion's share of the points, from 0 to 1."""
    curve: list[tuple[int, float]] = []
    """The strength of the best-scored children, as they stood at some points in the run."""
    records: list[Record] = []
    winners: list[Winner] = []
    familiar: float | None = None
    """The champion's share against the seeds and the opponents of breeding, on new maps."""
    familiar_curve: list[tuple[int, float]] = []


@runtime_checkable
class Examiner(Protocol):
    """A task that holds some problems back."""

    def examine(
        self, scored: Sequence[Child], members: Sequence[Child], folder: Path
    ) -> Exam | None: ...
