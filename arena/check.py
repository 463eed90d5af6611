"""Smoke tests for a new bot and for a new tool."""

from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Final

import msgspec

from arena.baselines import BASELINES
from arena.bot import Bot, Tool
from arena.match import play
from arena.referee import Fault
from arena.replay import Replay
from arena.rules import STANDARD_RULES, Rules

#: A tool is tried inside this bot, in a match against that one.
_HOST: Final = BASELINES["hunter"]
_OPPONENT: Final = BASELINES["wanderer"]


class Check(msgspec.Struct, frozen=True):
    """The first fault, if there was one, and the matches played, with the bot in seat 0."""

    fault: Fault | None
    replays: tuple[Replay, ...]

    @property
    def ok(self) -> bool:
        return self.fault is None


def check_bot(
    bot: Bot,
    rules: Rules = STANDARD_RULES,
    *,
    opponents: Sequence[Bot] = (BASELINES["wanderer"], BASELINES["hunter"]),
    seeds: Iterable[int] = (0,),
) -> Check:
    """Play each opponent on each seed, and stop after the first match with a fault."""
    replays = []
    for seed in seeds:
        for opponent in opponents:
            replays.append(play(bot, opponent, seed, rules))
            if faults := replays[-1].faults[0]:
                return Check(faults[0], tuple(replays))
    return Check(None, tuple(replays))


def check_tool(
    tool: Tool,
    library: Iterable[Tool] = (),
    rules: Rules = STANDARD_RULES,
    *,
    example: str | None = None,
) -> Check:
    """Check that a tool loads beside the library, and leaves the bot that has it unharmed.

    `example` is a call, such as `lib.distance(state.me, state.enemy)`, to run on every tick of
    a match. Without it the tool's body is compiled, but not run.
    """
    # The host's helpers are hidden, so that a tool cannot lean on them by accident.
    source = f"""
        const act = ((example, play) => (state, lib) => (example(state, lib), play(state)))(
          (state, lib) => {{ {example or ""}\n }},
          (() => {{ {_HOST.source}\n return act; }})(),
        );"""
    tools = (*(other for other in library if other.name != tool.name), tool)
    replay = play(Bot(tool.name, source, tools), _OPPONENT, 0, rules)
    fault = None
    if replay.faults[0]:
        # Its line would be one of the source above, which the caller never saw.
        fault = msgspec.structs.replace(replay.faults[0][0], line=None)
    elif example is not None and tool.name not in replay.result.bots[0].tool_calls:
        fault = Fault(0, "answer", f"the example never calls lib.{tool.name}")
    elif replay.moves != _moves_with_no_tool(rules):
        fault = Fault(0, "answer", f"lib.{tool.name} changes the state or the built-ins")
    return Check(fault, (replay,))


@lru_cache(maxsize=8)
def _moves_with_no_tool(rules: Rules) -> tuple[str, str]:
    return play(_HOST, _OPPONENT, 0, rules).moves
