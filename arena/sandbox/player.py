"""A bot in a match: its sandbox, its fuel and the reading of its answers."""

import json
import struct
import zlib
from collections import Counter
from typing import Final

from arena.board import Board
from arena.bot import MAX_SOURCE_LENGTH, Bot
from arena.game import ACTIONS, Action, Fighter
from arena.referee import Fault, FaultKind, Usage
from arena.rules import Rules
from arena.sandbox.machine import MEMORY_BYTES, TrapError
from arena.sandbox.quickjs import Interpreter

# The mailbox, as harness.js lays it out: the bot's view, then the reply's status, text length and
# line, then its text, then the count of calls to each tool.
_VIEW: Final = struct.Struct("<9i")
_REPLY: Final = struct.Struct("<3I")
_TEXT_AT: Final = 48
_CALLS_AT: Final = 1024
_LOADED, _THREW, _BAD_ANSWER = 6, 7, 8

_OUT_OF_MEMORY: Final = f"out of memory: a bot has {MEMORY_BYTES >> 20} MiB"
_OUT_OF_MATCH_FUEL: Final = "out of fuel: the bot has done too much work in this match"


class _BotError(Exception):
    def __init__(self, kind: FaultKind, message: str, line: int | None = None) -> None:
        self.kind, self.message, self.line = kind, message, line


class Player:
    """After an overrun the sandbox is thrown away, and the bot is loaded anew for its next turn."""

    def __init__(self, bot: Bot, rules: Rules, board: Board, random_seed: str) -> None:
        self._bot = bot
        self._rules = rules
        self._board = board
        self._random_seed = zlib.crc32(random_seed.encode())
        self._interpreter: Interpreter | None = None
        self._fuel_left = rules.match_fuel
        self._tool_calls: Counter[str] = Counter()

    @property
    def usage(self) -> Usage:
        """Complete once the player is closed."""
        return Usage(self._rules.match_fuel - self._fuel_left, +self._tool_calls)

    def load(self) -> Fault | None:
        try:
            self._start()
        except _BotError as error:
            return Fault(0, "load", error.message, error.line)
        return None

    def act(self, tick: int, me: Fighter, enemy: Fighter) -> Action | Fault:
        try:
            interpreter = self._interpreter or self._start()
            view = tick, *me.cell, me.hp, me.cooldown, *enemy.cell, enemy.hp, enemy.cooldown
            _VIEW.pack_into(interpreter.mailbox, 0, *view)
            status = self._run(interpreter, self._rules.turn_fuel)
            if status >= len(ACTIONS):
                raise _read_error(interpreter.mailbox)
        except _BotError as error:
            return Fault(tick, error.kind, error.message, error.line)
        return ACTIONS[status]

    def close(self) -> None:
        if interpreter := self._interpreter:
            tools = self._bot.tools
            counts = struct.unpack_from(f"<{len(tools)}I", interpreter.mailbox, _CALLS_AT)
            self._tool_calls.update({tool.name: n for tool, n in zip(tools, counts, strict=True)})
            self._interpreter = None
            interpreter.close()

    def _start(self) -> Interpreter:
        bot = self._bot
        if len(bot.source) + sum(len(tool.source) for tool in bot.tools) > MAX_SOURCE_LENGTH:
            raise _BotError("load", f"the code has more than {MAX_SOURCE_LENGTH:,} characters")
        setup = {
            "source": bot.source,
            "tools": [(tool.name, tool.source) for tool in bot.tools],
            "size": self._rules.size,
            "walls": self._board.walls,
            "seed": self._random_seed,
        }
        self._interpreter = interpreter = Interpreter(json.dumps(setup).encode())
        if self._run(interpreter, self._rules.load_fuel) != _LOADED:
            error = _read_error(interpreter.mailbox)
            self.close()
            raise error
        return interpreter

    def _run(self, interpreter: Interpreter, limit: int) -> int:
        """Run the harness on at most `limit` fuel, and return the status of its reply."""
        allowance = limit if limit < self._fuel_left else self._fuel_left
        # An overrun costs the whole allowance: where a trap falls is not the same on every CPU.
        self._fuel_left -= allowance
        try:
            failed, unspent = interpreter.run(allowance)
            if not failed:
                self._fuel_left += unspent
                return interpreter.mailbox[_VIEW.size]
            message = _OUT_OF_MEMORY
        except TrapError as trap:
            message = _explain(trap, last_fuel=allowance < limit)
        self.close()
        raise _BotError("overrun", message)


def _explain(trap: TrapError, *, last_fuel: bool) -> str:
    if trap.out_of_fuel:
        return _OUT_OF_MATCH_FUEL if last_fuel else "out of fuel: too much work, or an endless loop"
    return "stack overflow: too much recursion" if trap.out_of_stack else _OUT_OF_MEMORY


def _read_error(mailbox: memoryview) -> _BotError:
    status, length, line = _REPLY.unpack_from(mailbox, _VIEW.size)
    raw = bytes(mailbox[_TEXT_AT:_CALLS_AT][: 2 * length]).decode("utf-16-le", "replace")
    # Messages end up in terminals and prompts, which would act on control characters.
    text = "".join(character if character.isprintable() else " " for character in raw).strip()
    if status == _BAD_ANSWER:
        return _BotError("answer", f"act returned {text}, not one of: {', '.join(ACTIONS)}")
    return _BotError("throw", text or "an empty message was thrown", line or None)
