"""Pieces added up, remembering how much each agent put in."""

from msgspec import Struct, field

from .agents import AgentSums
from .alternatives import THETAS, Vector, e_values
from .pieces import Piece
from .sums import Sums


class Tally(Struct, array_like=True):
    sums: Sums = Sums()
    log_ratios: Vector | None = None
    by_agent: AgentSums = field(default_factory=AgentSums)

    def add(self, piece: Piece, agent: str) -> None:
        self._add_total(piece)
        self.by_agent.add(agent, piece.sums)

    def absorb(self, other: "Tally") -> None:
        self._add_total(other.total)
        for agent, sums in other.by_agent.items():
            self.by_agent.add(agent, sums)

    def take_out(self, other: "Tally") -> None:
        self._add_total(other.total * -1)
        self.by_agent.take_out(other.by_agent)

    def _add_total(self, piece: Piece) -> None:
        self.sums += piece.sums
        if piece.log_ratios is not None:
            mine = self.log_ratios
            self.log_ratios = piece.log_ratios if mine is None else mine + piece.log_ratios

    def copy(self) -> "Tally":
        return Tally(self.sums, self.log_ratios, self.by_agent.copy())

    @property
    def total(self) -> Piece:
        return Piece(self.sums, self.log_ratios)

    def e_values(self) -> tuple[float, float]:
        return e_values(self.sums, self.log_ratios)

    def e_benefit_after_losing(self, score: float) -> float:
        ratios = None if self.log_ratios is None else self.log_ratios - THETAS * score
        return e_values(self.sums - Sums(score), ratios)[0]

    def loud_agent(self, *, as_proof: bool) -> str | None:
        """The agent with the best results, if the others' results fail to back it.

        The others object when they point the other way. A proof needs more: when they hold
        half the weight, they must lean towards benefit themselves.
        """
        if len(self.by_agent) < 3:
            return None
        loudest = self.by_agent.loudest()
        rest = self.sums - self.by_agent[loudest]
        objects = rest.has_enough and rest.z < -1
        unconvinced = as_proof and rest.weight >= self.sums.weight / 2 * (1 - 1e-9) and rest.z < 1
        return loudest if objects or unconvinced else None
