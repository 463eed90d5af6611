"""Pieces added up, remembering how much each agent put in."""

from msgspec import Struct, field

from .alternatives import Vector, e_values
from .keyed_sums import KeyedSums
from .pieces import Piece
from .sums import ByTask, Sums


class Tally(Struct, array_like=True, gc=False):
    sums: Sums = Sums()
    log_ratios: Vector | None = None
    by_agent: KeyedSums = field(default_factory=KeyedSums)
    by_task: ByTask | None = None

    def add(self, piece: Piece, agent: str) -> None:
        self._add_total(piece)
        self.by_agent.add(agent, sums := piece.sums)
        if sums.treated + sums.control < 0 and self.by_agent[agent].is_empty:
            self._drop_empty()

    def absorb(self, other: "Tally") -> None:
        self._add_total(other.total)
        for agent, sums in other.by_agent.items():
            self.by_agent.add(agent, sums)

    def take_out(self, other: "Tally") -> None:
        self._add_total(other.total * -1)
        for agent, sums in other.by_agent.items():
            self.by_agent.add(agent, sums * -1)
        if any(self.by_agent[agent].is_empty for agent in other.by_agent.rows):
            self._drop_empty()

    def _drop_empty(self) -> None:
        self.by_agent.drop_empty()
        if not self.by_agent:
            self.sums, self.log_ratios, self.by_task = Sums(), None, None

    def _add_total(self, piece: Piece) -> None:
        self.sums += piece.sums
        if piece.log_ratios is not None:
            mine = self.log_ratios
            self.log_ratios = piece.log_ratios if mine is None else mine + piece.log_ratios
        if piece.by_task is not None:
            self.by_task = piece.by_task if self.by_task is None else self.by_task + piece.by_task

    def copy(self) -> "Tally":
        return Tally(self.sums, self.log_ratios, self.by_agent.copy(), self.by_task)

    @property
    def total(self) -> Piece:
        return Piece(self.sums, self.log_ratios, self.by_task)

    @property
    def unpaired(self) -> Sums:
        """The sums with the variance of one outcome, which an audit's pairing hides."""
        if self.by_task is None:
            return self.sums
        hidden = self.by_task.spread * self.sums.weight - self.sums.variance
        return self.sums + Sums(variance=max(hidden, 0))

    def e_values(self, *shifts: Piece) -> tuple[float, float]:
        """For benefit and for harm, as they would be if `shifts` were added."""
        sums, ratios = self.sums, self.log_ratios
        for shift in shifts:
            sums += shift.sums
            if ratios is not None and shift.log_ratios is not None:
                ratios = ratios + shift.log_ratios
        return e_values(sums, ratios, self.by_task)

    def loud_agent(self, *, as_proof: bool) -> str | None:
        """The agent with the best results, if the other agents' results do not support it.

        They fail to support it when they point the other way. A proof asks more of them: if they
        hold half the weight, they must lean towards benefit themselves.
        """
        if len(self.by_agent.rows) < 3:
            return None
        loudest = self.by_agent.highest()
        rest = self.sums - self.by_agent[loudest]
        objects = rest.has_enough and rest.z < -1
        unconvinced = as_proof and rest.weight >= self.sums.weight / 2 * (1 - 1e-9) and rest.z < 1
        return loudest if objects or unconvinced else None
