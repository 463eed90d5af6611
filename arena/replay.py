"""The record of a match, and its file format."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Final

import msgspec

from arena.board import Board
from arena.game import ACTIONS, Action, Game
from arena.referee import Fault, Referee, Result, Usage
from arena.rules import Rules

FORMAT_VERSION: Final = 1
#: Several times the replay of the longest match on the largest map.
MAX_REPLAY_BYTES: Final = 4_000_000

_ACTION_OF: Final[dict[str, Action]] = {action[0]: action for action in ACTIONS}
_Moves = Annotated[str, msgspec.Meta(pattern=r"^[udlrsw]*\Z")]


class Replay(msgspec.Struct, frozen=True, kw_only=True):
    """All that is needed to watch a match, or to judge it again, without its bots."""

    version: int = FORMAT_VERSION
    #: SHA-256 of the JavaScript engine that ran the bots.
    engine: str
    seed: int
    rules: Rules
    board: Board
    #: Each seat's `Bot.digest`.
    digests: tuple[str, str]
    #: For each seat, the first letter of its action on each tick.
    moves: tuple[_Moves, _Moves]
    faults: tuple[tuple[Fault, ...], tuple[Fault, ...]]
    result: Result

    def __post_init__(self) -> None:
        if len(self.moves[0]) != len(self.moves[1]):
            raise ValueError("one bot has more moves than the other")
        for x, y in (*self.board.walls, *self.board.starts):
            if not (0 <= x < self.rules.size and 0 <= y < self.rules.size):
                raise ValueError(f"the cell ({x}, {y}) is off the board")

    def to_json(self) -> bytes:
        return msgspec.json.encode(self) + b"\n"

    @classmethod
    def from_json(cls, data: bytes | str) -> "Replay":
        """Read a replay. Raises ValueError unless its moves give its result."""
        try:
            version = msgspec.json.decode(data, type=_Versioned).version
            if version > FORMAT_VERSION:
                raise ValueError(f"replay format {version} needs a newer lessonledger")
            replay = msgspec.json.decode(data, type=cls)
        except (msgspec.DecodeError, RecursionError) as error:
            raise ValueError(f"not a replay: {error}") from error
        if replay.rejudge() != replay.result:
            raise ValueError("the replay's moves do not give its result")
        return replay

    def save(self, path: str | Path) -> None:
        Path(path).write_bytes(self.to_json())

    @classmethod
    def load(cls, path: str | Path) -> "Replay":
        with Path(path).open("rb") as file:
            data = file.read(MAX_REPLAY_BYTES + 1)
        try:
            if len(data) > MAX_REPLAY_BYTES:
                raise ValueError(f"not a replay: larger than {MAX_REPLAY_BYTES:,} bytes")
            return cls.from_json(data.removeprefix(codecs.BOM_UTF8))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from error

    def positions(self) -> Iterator[Game]:
        """The start, then the position after each tick: one `Game`, advanced in place."""
        return self._run(Referee(self.rules, self.board))

    def rejudge(self) -> Result:
        """The result that the rules give to the recorded moves and faults."""
        referee = Referee(self.rules, self.board)
        for _ in self._run(referee):
            pass
        bots = self.result.bots
        usage = [Usage(bot.fuel, bot.tool_calls) for bot in bots]
        return referee.result([bot.name for bot in bots], usage)

    def _run(self, referee: Referee) -> Iterator[Game]:
        strikes: dict[tuple[int, int], Fault] = {}
        for seat, faults in enumerate(self.faults):
            for fault in faults:
                if fault.kind == "load":
                    referee.penalise(seat, fault)
                else:
                    strikes[seat, fault.tick] = fault
        yield referee.game
        for tick, letters in enumerate(zip(*self.moves, strict=True)):
            if referee.over:
                raise ValueError("the replay has moves after the end of its match")
            answers = (strikes.get((seat, tick), _ACTION_OF[letters[seat]]) for seat in (0, 1))
            referee.game.step(*map(referee.accept, (0, 1), answers))
            yield referee.game
        if not referee.over:
            raise ValueError("the replay stops before the end of its match")


class _Versioned(msgspec.Struct):
    version: int
