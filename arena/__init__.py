"""Fast, deterministic duels between untrusted JavaScript bots. See docs/lab/arena.md."""

from arena.baselines import BASELINES
from arena.board import Board, make_board
from arena.bot import Bot, Tool
from arena.check import Check, check_bot, check_tool
from arena.game import ACTIONS, Action, Game
from arena.match import play
from arena.page import replay_page
from arena.ratings import Outcome, Rating, rate
from arena.referee import BotResult, Fault, Result
from arena.replay import Replay
from arena.rules import RULE_BOUNDS, STANDARD_RULES, Rules
from arena.tournament import Pairing, play_all, round_robin

__all__ = [
    "ACTIONS",
    "BASELINES",
    "RULE_BOUNDS",
    "STANDARD_RULES",
    "Action",
    "Board",
    "Bot",
    "BotResult",
    "Check",
    "Fault",
    "Game",
    "Outcome",
    "Pairing",
    "Rating",
    "Replay",
    "Result",
    "Rules",
    "Tool",
    "check_bot",
    "check_tool",
    "make_board",
    "play",
    "play_all",
    "rate",
    "replay_page",
    "round_robin",
]
