"""One match between two bots."""

from contextlib import closing
from typing import Final

from arena.board import make_board
from arena.bot import Bot
from arena.referee import Referee
from arena.replay import Replay
from arena.rules import STANDARD_RULES, Rules

#: The largest whole number that every reader of JSON keeps exactly.
MAX_SEED: Final = 2**53 - 1


def play(first: Bot, second: Bot, seed: int = 0, rules: Rules = STANDARD_RULES) -> Replay:
    """Play a match. Nothing that a bot does raises: a broken bot loses.

    The same arguments give the same replay. Threads may play at the same time.
    """
    # Reading a replay, or the command's help, should not load wasmtime.
    from arena.sandbox import Player, engine_digest

    if type(seed) is not int or abs(seed) > MAX_SEED:
        raise ValueError(f"a seed must be a whole number within ±{MAX_SEED:,}, not {seed!r}")
    board = make_board(seed, rules)
    referee = Referee(rules, board)
    game = referee.game
    a, b = game.fighters
    a_moves, b_moves = [], []
    with (
        closing(Player(first, rules, board, f"{seed} 0")) as a_player,
        closing(Player(second, rules, board, f"{seed} 1")) as b_player,
    ):
        for seat, player in enumerate((a_player, b_player)):
            if fault := player.load():
                referee.penalise(seat, fault)
        while not referee.over:
            a_action = referee.accept(0, a_player.act(game.tick, a, b))
            b_action = referee.accept(1, b_player.act(game.tick, b, a))
            game.step(a_action, b_action)
            a_moves.append(a_action[0])
            b_moves.append(b_action[0])
    return Replay(
        engine=engine_digest(),
        seed=seed,
        rules=rules,
        board=board,
        digests=(first.digest, second.digest),
        moves=("".join(a_moves), "".join(b_moves)),
        faults=(tuple(referee.faults[0]), tuple(referee.faults[1])),
        result=referee.result((first.name, second.name), (a_player.usage, b_player.usage)),
    )
