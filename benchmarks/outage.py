"""Kills the server in the middle of 1,000 episodes, starts it again, and counts the outcomes."""

import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import NamedTuple

from lessonledger import Memory, Queued
from tests.client.outage import reserved_port
from tests.servers import Server

WORKERS = 4
IN_HAND = 10
"""Each worker begins this many tasks at once, so that some fall due while the server is down."""
FAULTS = ("prompts without the pinned lesson", "outcomes lost", "outcomes doubled", "left open")


class Task(NamedTuple):
    episode: str
    value: bool
    queued: bool
    has_pinned: bool
    seconds: float


def kill_and_restart(folder, episodes, **options):
    database, done = folder / "memory.db", []
    is_down, is_back = threading.Event(), threading.Event()

    def work(first):
        # The kill lands wherever it may, but these tasks meet each state whatever the timing.
        if first >= 0.7 * episodes:
            assert is_back.wait(120)
        elif first >= 0.6 * episodes:
            assert is_down.wait(120)
        done.extend(report(begin(memory, range(first, first + IN_HAND))))

    def wait_for(share):
        for batch in batches:
            if batches[batch] < share * episodes:
                batch.result()

    with ThreadPoolExecutor(WORKERS) as pool:
        with Server(database, encoder="none") as server:
            memory = Memory(server.url, model="m", outbox=folder / "outbox", **options)
            memory.remember("Under test.")
            memory.pin(memory.remember("Pinned."))
            interrupted = begin(memory, range(IN_HAND))
            batches = {pool.submit(work, n): n for n in range(IN_HAND, episodes, IN_HAND)}
            wait_for(0.3)
            server.kill()
        with reserved_port(server.port):
            is_down.set()
            done.extend(report(interrupted))
            wait_for(0.7)
        with Server(database, port=server.port, encoder="none"), memory:
            memory.flush(60)
            is_back.set()
            wait_for(1)
            memory.flush(60)
            return tally(memory, done)


def begin(memory, numbers):
    """Each task's episode, its outcome, and the seconds that opening it took."""
    begun = []
    for number in numbers:
        began = time.perf_counter()
        episode = memory.episode(key=f"task-{number}")
        begun.append((episode, number % 3 == 0, time.perf_counter() - began))
    return begun


def report(begun):
    tasks = []
    for episode, value, opening in begun:
        began = time.perf_counter()
        queued = isinstance(episode.report(value), Queued)
        seconds = opening + time.perf_counter() - began
        tasks.append(Task(episode.id, value, queued, "Pinned." in episode.prompt, seconds))
    return tasks


def tally(memory, tasks):
    stored = {each.id: each for each in memory.episodes()}
    outcomes = Counter(event["episode"] for event in memory.events() if event["kind"] == "outcome")
    online = [task for task in tasks if task.episode]
    offline = [task for task in tasks if not task.episode]
    faults = (
        sum(not task.has_pinned for task in tasks),
        sum(
            task.episode not in stored or stored[task.episode].value != task.value
            for task in online
        ),
        outcomes.total() - len(outcomes.keys() & {task.episode for task in online}),
        sum(each.status == "open" for each in stored.values()),
    )
    return {
        "tasks finished": len(tasks),
        "episodes opened offline": len(offline),
        "outcomes that waited in the outbox": sum(task.queued for task in tasks),
        "outcomes counted": memory.should_act("Under test.").evidence.episodes,
        "unanswered openings discarded": sum(e.status == "discarded" for e in stored.values()),
        **dict(zip(FAULTS, faults, strict=True)),
        "an offline episode's time, as a share of an online one's": round(
            median(task.seconds for task in offline) / median(task.seconds for task in online), 2
        ),
    }


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        figures = kill_and_restart(Path(scratch), 1_000)
    print("| Simulated tasks | |\n| --- | --- |")
    print("\n".join(f"| {name.capitalize()} | {figure:,} |" for name, figure in figures.items()))
