"""What is known of one lesson on one model and metric: a fold over its pieces, in log order."""

import math

import numpy as np
from msgspec import Struct, field

from .alternatives import PROOF, THETAS
from .overdue import Overdue
from .pieces import Piece
from .tally import Tally

Position = tuple[int, int]
"""A piece's place in the fold: the event that let it in, then the event that ran it."""

_RETIRE_AT = 20_000.0
_DECLINE_INDEX = int(np.flatnonzero(THETAS == -0.5)[0])
_DECLINE_IN_SDS = 0.25


class Pool(Struct, array_like=True):
    own: Tally = field(default_factory=Tally)
    discounted: Tally | None = None
    """`own` with trials that shared a control group scaled down; None while they are equal."""
    trials: int = 0
    episodes: int = 0
    e_benefit: float = 1.0
    e_harm: float = 1.0
    squared_z: float = 0.0
    informative_pieces: int = 0
    alarm: float = 0.0
    """A Shiryaev-Roberts statistic for a proven lesson having turned harmful."""
    retired_at: Position | None = None
    overdue: Overdue | None = None

    @property
    def helps(self) -> bool:
        return self.e_benefit >= PROOF

    @property
    def harms(self) -> bool:
        return self.e_harm >= PROOF

    @property
    def family_share(self) -> Tally:
        return self.own if self.discounted is None else self.discounted

    @property
    def dispersion(self) -> float:
        """How many times more the pieces disagree than sampling alone would make them."""
        if self.informative_pieces < 2:
            return 1.0
        z = self.own.sums.z
        return max(1.0, (self.squared_z - z * z) / (self.informative_pieces - 1))

    @property
    def score_at_risk(self) -> float:
        """How much of the score the outcomes that are still overdue could take back."""
        return 0.0 if self.overdue is None else self.overdue.score_at_risk(self.episodes)

    def add_trial(self, piece: Piece, agent: str, at: Position, shared_control: int = 1) -> None:
        self.trials += 1
        if shared_control > 1 and self.discounted is None:
            self.discounted = self.own.copy()
        self._step(piece, agent, at, shared_control)

    def add_episode(self, piece: Piece, agent: str, at: Position) -> None:
        self.episodes += 1
        self._step(piece, agent, at, 1)

    def add_stand_in(self, piece: Piece, agent: str, at: Position, lever: float) -> None:
        """Count an expired episode, whose real outcome may yet come."""
        self.add_episode(piece, agent, at)
        if self.still_holds(at):
            self.overdue = self.overdue or Overdue()
            self.overdue.expire(lever)

    def revise(self, difference: Piece, agent: str, lever: float) -> None:
        """Swap an expired episode's stand-in for its real outcome, leaving the alarm alone."""
        if self.overdue is not None:
            self.overdue.arrive(lever, difference.sums.score)
        self._add(difference, agent, 1)

    def still_holds(self, at: Position) -> bool:
        """Whether a piece added at that position has outlived any retirement."""
        return self.retired_at is None or at > self.retired_at

    def _step(self, piece: Piece, agent: str, at: Position, shared_control: int) -> None:
        self.alarm = self._raised_alarm(piece) if self.helps else 0.0
        if self.alarm >= _RETIRE_AT:
            self._retire(at)
            return
        if piece.sums.has_spread:
            self.squared_z += piece.sums.score * piece.sums.score / piece.sums.variance
            self.informative_pieces += 1
        self._add(piece, agent, shared_control)

    def _add(self, piece: Piece, agent: str, shared_control: int) -> None:
        self.own.add(piece, agent)
        if self.discounted is not None:
            self.discounted.add(piece * (1 / shared_control), agent)
        self.e_benefit, self.e_harm = self.own.e_values()

    def _raised_alarm(self, piece: Piece) -> float:
        if piece.log_ratios is None:
            tilt = _DECLINE_IN_SDS / self.own.sums.sd
            decline = -tilt * (piece.sums.score + tilt * piece.sums.variance / 2)
        else:
            decline = piece.log_ratios.item(_DECLINE_INDEX)
        # Without the dispersion, half of all good but uneven lessons would be retired.
        return (self.alarm + piece.sums.weight) * math.exp(min(decline / self.dispersion, 100.0))

    def _retire(self, at: Position) -> None:
        fresh = Pool(retired_at=at)
        for name in self.__struct_fields__:
            setattr(self, name, getattr(fresh, name))
