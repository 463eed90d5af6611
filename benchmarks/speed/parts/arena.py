"""Matches beside Node, on two cores, against badly behaved bots, and by the thousand."""

import itertools
import resource
import shutil
import time
from functools import partial

import psutil

from arena import BASELINES, make_board, play, play_all, round_robin
from tests.arena.unruly_bots import FORFEITING, GAINING_NOTHING, acting, bot

from ..bench import MissingError
from ..peers import node_bots
from ..results import ahead, under, within
from ..timing import milliseconds

_IDLE = bot(acting("return 'wait';"))
_UNRULY = {name: source for name, (source, _) in FORFEITING.items()} | GAINING_NOTHING
# Each field's bots, and its goal. Node compiles what QuickJS interprets, so the second has none.
_FIELDS = {
    "line-of-sight": (("sentry", "charger", "skirmisher"), (5,)),
    "path-finding": (("hunter", "tactician"), ()),
}
_MATCHES_A_TURN = 12


def beside_node(bench):
    if not shutil.which("node"):
        raise MissingError("install Node 20 or later")
    play(_IDLE, _IDLE)
    players = {"ours": lambda *match: play(*match).moves, "Node": node_bots.play}
    for field, (names, goals) in _FIELDS.items():
        moves = {name: [] for name in players}
        jobs = {name: _matches(names, each, moves[name]) for name, each in players.items()}
        ms = bench.medians(jobs, turns=7)
        assert all(ours == theirs for ours, theirs in zip(*moves.values(), strict=False))
        ours, theirs = (taken / _MATCHES_A_TURN for taken in ms.values())
        what = f"A match of {field} bots"
        yield ahead(what, ours, "a Node process a bot", theirs, *goals, unit="CPU ms")


def two_cores(bench):
    """The workers' start is included."""
    pairings = round_robin(list(BASELINES.values()), range(bench.repeats(20)))
    play(*pairings[0])

    def job(workers):
        return milliseconds(lambda: sum(1 for _ in play_all(pairings, workers)))

    ms = bench.medians({workers: partial(job, workers) for workers in (1, 2)})
    yield ahead(f"{len(pairings)} matches on two workers", ms[2], "one worker", ms[1], 1.8)


def unruly_bots(_):
    """Each plays an idle bot, so that no knockout cuts the match short."""
    play(_IDLE, _IDLE)
    seconds = [
        milliseconds(play, bot(source), _IDLE, clock=time.process_time) / 1000
        for source in _UNRULY.values()
    ]
    over = sum(each >= 2 for each in seconds)
    what = f"Slowest match of {len(seconds)} badly behaved bots ({over} over the target)"
    yield under(what, max(seconds), 2, "CPU s")


def memory_over_many_matches(bench):
    matches = bench.sized(5_000, least=25)
    (sizes,) = bench.apart(_resident_megabytes, [(matches,)]).values()
    early, late = sizes[matches // 5 - 1], sizes[-1]
    yield within(
        f"Memory after {matches:,} matches", late, f"after {matches // 5:,}", early, 1.02, "MB"
    )


def _resident_megabytes(_, matches):
    """Every match has a new map and new source, and one in 25 has a badly behaved bot."""
    process, unruly, sizes = psutil.Process(), itertools.cycle(_UNRULY.values()), []
    for seed in range(1, matches + 1):
        source = next(unruly) if seed % 25 == 0 else BASELINES["charger"].source
        play(bot(f"{source} // {seed}"), BASELINES["charger"], seed)
        sizes.append(process.memory_info().rss / 1e6)
    return sizes


def _matches(names, player, moves):
    """A job that plays a round robin on new maps, and adds each game to `moves`."""
    bots, seeds = [BASELINES[name] for name in names], itertools.count(1000)
    maps = _MATCHES_A_TURN // (len(bots) * (len(bots) - 1))

    def job():
        pairings = round_robin(bots, list(itertools.islice(seeds, maps)))
        make_board.cache_clear()
        games = (player(first, second, seed) for first, second, seed, _ in pairings)
        return milliseconds(moves.extend, games, clock=_cpu_with_children)

    return job


def _cpu_with_children():
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime
