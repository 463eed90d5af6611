"""Every number that defines the game."""

from typing import Final

import msgspec

#: The least and the greatest value of each rule, for checking and for breeding games.
RULE_BOUNDS: Final[dict[str, tuple[float, float]]] = {
    "size": (6, 40),
    "wall_density": (0.0, 0.4),
    "wall_length": (1, 16),
    "hp": (1, 20),
    "cooldown": (0, 50),
    "ticks": (1, 5_000),
    "strikes": (1, 10),
    "load_fuel": (20_000_000, 4_000_000_000),
    "turn_fuel": (100_000, 4_000_000_000),
    "match_fuel": (20_000_000, 100_000_000_000),
}


class Rules(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One game. Derive another with `msgspec.structs.replace(rules, hp=5)`.

    Fuel counts WebAssembly instructions, so a limit falls at the same point under any load.
    """

    size: int = 20
    #: The share of the cells that are walls.
    wall_density: float = 0.2
    #: The longest straight piece from which walls are built.
    wall_length: int = 4
    hp: int = 3
    #: The number of ticks after a shot on which a bot cannot shoot.
    cooldown: int = 5
    ticks: int = 300
    #: The strike that forfeits the match.
    strikes: int = 3
    load_fuel: int = 400_000_000
    turn_fuel: int = 200_000_000
    match_fuel: int = 4_000_000_000

    def __post_init__(self) -> None:
        for name, (least, greatest) in RULE_BOUNDS.items():
            value = getattr(self, name)
            whole = isinstance(least, int)
            if type(value) not in (int, type(least)) or not least <= value <= greatest:
                kind = "a whole number" if whole else "a number"
                raise ValueError(
                    f"{name} must be {kind} from {least:,} to {greatest:,}, not {value!r}"
                )
        # 0 and 0.0 are one game, and must be one replay.
        msgspec.structs.force_setattr(self, "wall_density", float(self.wall_density))


STANDARD_RULES: Final = Rules()
