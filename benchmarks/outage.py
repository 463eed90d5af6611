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
    database, done, is_back = folder / "memory.db", [], threading.Event()

    def work(first):
        if first >= 0.7 * episodes:  # the last tasks are to meet the new server
            assert is_back.wait(120)
        done.extend(run_tasks(memory, range(first, first + IN_HAND)))

    def wait_for(share):
        for batch in batches[: int(share * len(batches))]:
            batch.result()

    with ThreadPoolExecutor(WORKERS) as pool:
        with Server(database, encoder="none") as first:
            memory = Memory(first.url, model="m", outbox=folder / "outbox", **options)
            memory.remember("Under test.")
            memory.pin(memory.remember("Pinned."))
            batches = [pool.submit(work, first) for first in range(0, episodes, IN_HAND)]
            wait_for(0.3)
            first.kill()
        wait_for(0.7)
        with Server(database, port=first.port, encoder="none"), memory:
            memory.flush(60)
            is_back.set()
            wait_for(1)
            return tally(memory, done)


def run_tasks(memory, numbers):
    began = time.perf_counter()
    opened = [(memory.episode(key=f"task-{number}"), number % 3 == 0) for number in numbers]
    answers = [episode.report(value) for episode, value in opened]
    seconds = (time.perf_counter() - began) / len(opened)
    return [
        Task(episode.id, value, isinstance(answer, Queued), "Pinned." in episode.prompt, seconds)
        for (episode, value), answer in zip(opened, answers, strict=True)
    ]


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
