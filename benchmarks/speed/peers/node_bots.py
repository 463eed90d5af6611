"""The other safe design: a new Node process for each bot, under the arena's own referee.

It is as lean as it can be: blocking pipes, the walls sent once, and no watchdog or OS sandbox,
which real use would add.
"""

import json
import os
import subprocess
import zlib
from contextlib import ExitStack
from pathlib import Path

from arena import STANDARD_RULES, make_board
from arena.referee import Referee

COMMAND = ["node", "--max-old-space-size=32", Path(__file__).with_name("node_bot.js")]
# Settings such as NODE_EXTRA_CA_CERTS would slow every start.
ENV = {"PATH": os.environ["PATH"]}


def play(first, second, seed):
    """Returns the moves, spelled as in a replay."""
    board = make_board(seed, STANDARD_RULES)
    referee = Referee(STANDARD_RULES, board)
    game, moves = referee.game, []
    with ExitStack() as stack:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": ENV}
        bots = [stack.enter_context(subprocess.Popen(COMMAND, **pipes)) for _ in range(2)]
        for seat, bot in enumerate((first, second)):
            luck = zlib.crc32(f"{seed} {seat}".encode())
            setup = {"source": bot.source, "size": game.rules.size, "walls": board.walls}
            send(bots[seat], setup | {"seed": luck})
            bots[seat].stdout.readline()
        while not referee.over:
            views = [[*each.cell, each.hp, each.cooldown] for each in game.fighters]
            for seat in (0, 1):
                send(bots[seat], [game.tick, views[seat], views[1 - seat]])
            actions = [bot.stdout.readline().strip() for bot in bots]
            game.step(*actions)
            moves.append(actions)
    return tuple("".join(pair[seat][0] for pair in moves) for seat in (0, 1))


def send(process, message):
    process.stdin.write(json.dumps(message) + "\n")
    process.stdin.flush()
