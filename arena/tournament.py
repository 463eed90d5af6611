"""Many matches, on many cores."""

import itertools
import multiprocessing
import os
import signal
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from typing import NamedTuple

from arena.bot import Bot
from arena.match import play
from arena.replay import Replay
from arena.rules import STANDARD_RULES, Rules


class Pairing(NamedTuple):
    """The arguments of one `play`."""

    first: Bot
    second: Bot
    seed: int = 0
    rules: Rules = STANDARD_RULES


def round_robin(
    bots: Sequence[Bot], seeds: Iterable[int], rules: Rules = STANDARD_RULES
) -> list[Pairing]:
    """Every pair of bots on every seed, from both seats."""
    for name, count in Counter(bot.name for bot in bots).items():
        if count > 1:
            raise ValueError(f"two bots are named {name}; each needs a name of its own")
    pairs = list(itertools.permutations(bots, 2))
    return [Pairing(first, second, seed, rules) for seed in seeds for first, second in pairs]


def play_all(pairings: Sequence[Pairing], workers: int | None = None) -> Iterator[Replay]:
    """Yield the replays in the order of the pairings, using every core unless told otherwise.

    More than one worker means new processes, so a script must call this under
    `if __name__ == "__main__":`.
    """
    workers = min(usable_cores() if workers is None else workers, len(pairings))
    if workers <= 1:
        yield from itertools.starmap(play, pairings)
        return
    batch = max(1, min(16, len(pairings) // (8 * workers)))
    pool = ProcessPoolExecutor(workers, multiprocessing.get_context("spawn"), follow_parent)
    try:
        yield from pool.map(play, *zip(*pairings, strict=True), chunksize=batch)
    finally:
        pool.shutdown(cancel_futures=True)


def follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it even if it is killed."""

    def wait_for_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_for_parent, daemon=True).start()


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
