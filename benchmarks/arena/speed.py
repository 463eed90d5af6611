"""Matches a CPU-second beside Node, and what a second core adds."""

import resource
import time
from statistics import median

from arena import BASELINES, Bot, make_board, play, play_all, round_robin
from benchmarks.arena import node_peer

IDLE = "function act() { return 'wait'; }"
FIELDS = {
    "idle": [Bot("a", IDLE), Bot("b", IDLE)],
    "line of sight": [BASELINES[name] for name in ("sentry", "charger", "skirmisher")],
    "path-finding": [BASELINES[name] for name in ("hunter", "tactician")],
}
ROUNDS = 7


def cpu_seconds():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed(player, pairings):
    make_board.cache_clear()
    start = cpu_seconds()
    moves = [player(first, second, seed) for first, second, seed, _ in pairings]
    return len(pairings) / (cpu_seconds() - start), moves


def against_node():
    yield "Bots", "Ticks a match", "Arena", "Node processes", "Ratio", "Same moves"
    play(*FIELDS["idle"])
    for name, bots in FIELDS.items():
        rates, games = [], []
        maps = 12 // (len(bots) * (len(bots) - 1))
        for turn in range(ROUNDS):
            pairings = round_robin(bots, range(1000 + turn * maps, 1000 + (turn + 1) * maps))
            ours, our_moves = timed(lambda *match: play(*match).moves, pairings)
            theirs, their_moves = timed(node_peer.play, pairings)
            rates.append((ours, theirs, ours / theirs))
            games += zip(our_moves, their_moves, strict=True)
        ours, theirs, ratio = map(median, zip(*rates, strict=True))
        ticks = sum(len(moves[0]) for moves, _ in games) / len(games)
        same = f"{sum(a == b for a, b in games)} of {len(games)}"
        yield name, f"{ticks:.0f}", f"{ours:.0f}", f"{theirs:.1f}", f"{ratio:.1f}x", same


def two_cores():
    """Wall time, the workers' start included, so the machine must be otherwise idle."""
    pairings = round_robin(list(BASELINES.values()), range(20))
    play(*pairings[0])

    def rate(workers):
        start = time.perf_counter()
        return sum(1 for _ in play_all(pairings, workers)) / (time.perf_counter() - start)

    rounds = [(rate(1), rate(2)) for _ in range(3)]
    one, two = map(median, zip(*rounds, strict=True))
    ratio = median(b / a for a, b in rounds)
    yield "Matches", "A second, one worker", "A second, two workers", "Ratio"
    yield len(pairings), f"{one:.0f}", f"{two:.0f}", f"{ratio:.2f}x"
