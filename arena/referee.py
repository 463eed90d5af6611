"""Strikes, the end of a match and its result."""

import math
from collections.abc import Mapping, Sequence
from typing import Literal

import msgspec

from arena.board import Board
from arena.game import Action, Game
from arena.rules import Rules

FaultKind = Literal["load", "throw", "answer", "overrun"]
Seat = Literal[0, 1]


class Fault(msgspec.Struct, frozen=True):
    """A strike or, if its kind is `load`, code that never started."""

    tick: int
    kind: FaultKind
    message: str
    #: The last line of the bot's source that the engine noted: the fault is there, or soon after.
    line: int | None = None

    def __str__(self) -> str:
        when = "while loading" if self.kind == "load" else f"tick {self.tick}"
        where = f", at or after line {self.line}" if self.line else ""
        return f"{when}{where}: {self.message}"


class Usage(msgspec.Struct, frozen=True):
    """What the sandbox measured of one bot."""

    fuel: int
    tool_calls: Mapping[str, int]


class BotResult(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    hp: int
    strikes: int
    forfeited: bool
    #: The message of the first fault.
    error: str | None
    #: Shots fired, over the most that the cooldown allowed: 0 to 1.
    aggression: float
    #: The share of the ticks on which it changed cell: 0 to 1.
    mobility: float
    shots: int
    hits: int
    #: Calls to each tool that was called at all.
    tool_calls: dict[str, int]
    fuel: int


class Result(msgspec.Struct, frozen=True):
    winner: Seat | None
    reason: Literal["knockout", "time", "forfeit"]
    ticks: int
    bots: tuple[BotResult, BotResult]

    def score(self, seat: int) -> float:
        """1 for a win, 0.5 for a draw and 0 for a loss."""
        return 0.5 if self.winner is None else float(self.winner == seat)

    def __str__(self) -> str:
        how = "on time" if self.reason == "time" else f"by {self.reason}"
        who = "A draw" if self.winner is None else f"{self.bots[self.winner].name} wins"
        return f"{who} {how} after {self.ticks} tick{'' if self.ticks == 1 else 's'}"


class Referee:
    """Judges a match from its answers, whether they come from bots or from a replay."""

    def __init__(self, rules: Rules, board: Board) -> None:
        self.game = Game(rules, board)
        self.faults: tuple[list[Fault], list[Fault]] = ([], [])
        self._forfeited = [False, False]

    @property
    def over(self) -> bool:
        game = self.game
        return any(self._forfeited) or game.knockout or game.tick >= game.rules.ticks

    def penalise(self, seat: int, fault: Fault) -> None:
        self.faults[seat].append(fault)
        if fault.kind == "load" or len(self.faults[seat]) >= self.game.rules.strikes:
            self._forfeited[seat] = True

    def accept(self, seat: int, answer: Action | Fault) -> Action:
        """The action that an answer counts as."""
        if isinstance(answer, Fault):
            self.penalise(seat, answer)
            return "wait"
        return answer

    def result(self, names: Sequence[str], usage: Sequence[Usage]) -> Result:
        first, second = (self._bot_result(seat, names[seat], usage[seat]) for seat in (0, 1))
        reason: Literal["knockout", "time", "forfeit"]
        if any(self._forfeited):
            reason, lead = "forfeit", second.forfeited - first.forfeited
        else:
            reason, lead = "knockout" if self.game.knockout else "time", first.hp - second.hp
        winner: Seat | None = None if lead == 0 else 0 if lead > 0 else 1
        return Result(winner, reason, self.game.tick, (first, second))

    def _bot_result(self, seat: int, name: str, usage: Usage) -> BotResult:
        fighter, faults = self.game.fighters[seat], self.faults[seat]
        ticks = max(self.game.tick, 1)
        return BotResult(
            name=name,
            hp=fighter.hp,
            strikes=sum(fault.kind != "load" for fault in faults),
            forfeited=self._forfeited[seat],
            error=faults[0].message if faults else None,
            aggression=round(fighter.shots / math.ceil(ticks / (self.game.rules.cooldown + 1)), 4),
            mobility=round(fighter.steps / ticks, 4),
            shots=fighter.shots,
            hits=fighter.hits,
            tool_calls=dict(usage.tool_calls),
            fuel=usage.fuel,
        )
