"""How long a badly behaved bot can hold a match up, and whether matches leave memory behind."""

import itertools
import time

import psutil

from arena import BASELINES, play
from tests.arena.unruly_bots import FORFEITING, GAINING_NOTHING, acting, bot

SOURCES = {name: source for name, (source, _) in FORFEITING.items()} | GAINING_NOTHING
IDLE = bot(acting("return 'wait';"))


def unruly_bots():
    """Against an idle bot, so that no knockout cuts the match short."""
    play(IDLE, IDLE)
    rows = []
    for name, source in SOURCES.items():
        start = time.process_time()
        result = play(bot(source), IDLE).result
        outcome = {None: "draws", 0: "WINS", 1: f"loses by {result.reason}"}[result.winner]
        rows.append((time.process_time() - start, name, outcome))
    yield f"Slowest of {len(rows)} bots", "Outcome", "CPU seconds"
    for seconds, name, outcome in sorted(rows, reverse=True)[:6]:
        yield name, outcome, f"{seconds:.2f}"


def memory():
    """Every match has a new map and new source; one in 25 has a badly behaved bot."""
    process = psutil.Process()
    unruly = itertools.cycle(SOURCES.values())
    yield "Matches", "Resident MiB", "Virtual MiB"
    for seed in range(1, 5001):
        source = next(unruly) if seed % 25 == 0 else BASELINES["charger"].source
        play(bot(f"{source} // {seed}"), BASELINES["charger"], seed)
        if seed == 100 or seed % 1000 == 0:
            used = process.memory_info()
            yield seed, f"{used.rss / 2**20:.1f}", f"{used.vms / 2**20:.0f}"
