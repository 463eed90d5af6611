"""Seeded maps: connected, and the same after a half turn."""

import random
from collections.abc import Set
from functools import lru_cache

import msgspec

from arena.rules import STANDARD_RULES, Rules

Cell = tuple[int, int]


class Board(msgspec.Struct, frozen=True):
    """Cells are (x, y) from the top left."""

    walls: tuple[Cell, ...]
    starts: tuple[Cell, Cell]


def in_sight(a: Cell, b: Cell, walls: Set[Cell]) -> bool:
    """Whether two cells share a row or a column with no wall between them."""
    (x1, y1), (x2, y2) = sorted((a, b))
    if x1 == x2:
        return not any((x1, y) in walls for y in range(y1 + 1, y2))
    return y1 == y2 and not any((x, y1) in walls for x in range(x1 + 1, x2))


@lru_cache(maxsize=64)
def make_board(seed: int, rules: Rules = STANDARD_RULES) -> Board:
    """The map of a seed. Either seat is as likely to get any start, so neither has an edge."""
    dice = _Dice(f"board {seed}")
    size = rules.size
    start = _draw_start(dice, size)
    starts = (start, _opposite(start, size))
    floor = _Floor(size)
    target = round(rules.wall_density * size * size)
    walls: set[Cell] = set()
    # A crowded map may have no room for the last pieces, so the tries are limited.
    for _ in range(4 * size * size):
        if len(walls) >= target:
            break
        piece = _draw_piece(dice, rules)
        piece |= {_opposite(cell, size) for cell in piece}
        if piece.isdisjoint(starts) and floor.take(piece):
            walls |= piece
    return Board(tuple(sorted(walls)), starts)


class _Dice(random.Random):
    def below(self, count: int) -> int:
        # Of Python's methods, only random() promises the same stream in every version.
        return int(self.random() * count)


class _Floor:
    """The open cells as the bits of one integer, with a closed column between the rows."""

    def __init__(self, size: int) -> None:
        self._stride = size + 1
        self._open = sum(((1 << size) - 1) << y * self._stride for y in range(size))

    def take(self, cells: Set[Cell]) -> bool:
        """Close the cells, unless that would cut the floor in two."""
        stride = self._stride
        rest = self._open & ~sum(1 << y * stride + x for x, y in cells)
        reached, before = rest & -rest, 0
        while reached != before:
            before = reached
            reached |= rest & (reached << 1 | reached >> 1 | reached << stride | reached >> stride)
        if reached == rest:
            self._open = rest
        return reached == rest


def _opposite(cell: Cell, size: int) -> Cell:
    return size - 1 - cell[0], size - 1 - cell[1]


def _draw_start(dice: _Dice, size: int) -> Cell:
    """A cell that is far from its opposite, and shares no row or column with it."""
    while True:
        x, y = dice.below(size), dice.below(size)
        far_x, far_y = _opposite((x, y), size)
        if x != far_x and y != far_y and abs(x - far_x) + abs(y - far_y) >= size:
            return x, y


def _draw_piece(dice: _Dice, rules: Rules) -> set[Cell]:
    length = 1 + dice.below(min(rules.wall_length, rules.size))
    line, first = dice.below(rules.size), dice.below(rules.size - length + 1)
    upright = dice.below(2)
    return {(line, at) if upright else (at, line) for at in range(first, first + length)}
