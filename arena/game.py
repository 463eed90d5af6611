"""The rules of play. They run outside the sandbox, where no bot can reach them."""

from dataclasses import dataclass
from typing import Final, Literal

from arena.board import Board, Cell, in_sight
from arena.rules import Rules

Action = Literal["up", "down", "left", "right", "shoot", "wait"]
ACTIONS: Final[tuple[Action, ...]] = ("up", "down", "left", "right", "shoot", "wait")

_STEPS: Final = {"up": (0, -1), "down": (0, 1), "left": (-1, 0), "right": (1, 0)}


@dataclass(slots=True)
class Fighter:
    """A bot's piece on the board, and the counts of what it has done."""

    cell: Cell
    hp: int
    cooldown: int = 0
    steps: int = 0
    shots: int = 0
    hits: int = 0


class Game:
    """A position, which `step` advances by one tick."""

    def __init__(self, rules: Rules, board: Board) -> None:
        self.rules = rules
        self.tick = 0
        self.fighters = (Fighter(board.starts[0], rules.hp), Fighter(board.starts[1], rules.hp))
        self._walls = frozenset(board.walls)

    @property
    def knockout(self) -> bool:
        return not (self.fighters[0].hp and self.fighters[1].hp)

    def step(self, first: Action, second: Action) -> None:
        """Resolve both moves, then both shots."""
        a, b = self.fighters
        a_to, b_to = self._destination(a, first, b), self._destination(b, second, a)
        if a_to != b_to:
            a.steps += a_to != a.cell
            b.steps += b_to != b.cell
            a.cell, b.cell = a_to, b_to
        self._work_gun(a, first, b)
        self._work_gun(b, second, a)
        self.tick += 1

    def _destination(self, mover: Fighter, action: Action, other: Fighter) -> Cell:
        if action not in _STEPS:
            return mover.cell
        dx, dy = _STEPS[action]
        x, y = cell = mover.cell[0] + dx, mover.cell[1] + dy
        inside = 0 <= x < self.rules.size and 0 <= y < self.rules.size
        return cell if inside and cell not in self._walls and cell != other.cell else mover.cell

    def _work_gun(self, shooter: Fighter, action: Action, target: Fighter) -> None:
        if shooter.cooldown:
            shooter.cooldown -= 1
        elif action == "shoot":
            shooter.cooldown = self.rules.cooldown
            shooter.shots += 1
            if in_sight(shooter.cell, target.cell, self._walls):
                shooter.hits += 1
                target.hp -= 1
