"""Writers share a SQLite store while it is copied, backed up, restored, and its disk fills.

The seed fixes the order of the accidents and each writer's choices, but not how they interleave.
A restore undoes writes on purpose, so the store is copied just before each, and every
acknowledged write must be in the store that was live while it was made. The full disk is a limit
on the size of the writers' files. It needs Linux.

Copying over the file while the writers run is left out. Nothing can make that safe, since they may
open it half written.
"""

import itertools
import multiprocessing
import random
import resource
import shutil
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from contextlib import closing, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import NamedTuple

import click

from lessonledger import Memory, NotFoundError, UnavailableError
from memory_service.ledger.file_lock import FileLock
from memory_service.ledger.opening import open_database
from memory_service.transfer.archive.backup import back_up

WRITERS = 4
WRITES_BETWEEN_ACCIDENTS = 12
ACCIDENTS = (
    "back up",
    "kill a writer",
    "open it with plain SQLite",
    "fill the disk",
    "restore by moving",
    "restore through SQLite",
    "kill all, and restore by copying",
)
FAULTS = (
    "writes lost",
    "writes doubled",
    "outcomes on another's episode",
    "damaged stores",
    "questions refused on a full disk",
    "writers crashed",
)
_STUCK_SECONDS = 120
_LEAD = 8
"""How many writes a writer may be ahead of the listener, so that accidents find it busy."""
_LESSON = "Under test."
_UNLIMITED = resource.RLIM_INFINITY


class Ack(NamedTuple):
    key: str
    began: float
    ended: float


class Kept(NamedTuple):
    """A copy of the store, which must hold every write made from `since` to `until`."""

    path: Path
    since: float
    until: float


def opened(path):
    return Memory.open(path, model="m", encoder="none")


def write_for_ever(path, name, first, seed, line):
    """A restarted writer begins with the write that it was killed in, as a client's retry would."""
    choices, memory, begun = random.Random(f"{seed} {name} {first}"), None, []
    for number in itertools.count(first):
        key = f"{name}-{number}"
        line.send(("next", number))
        while True:
            began = time.monotonic()
            try:
                memory = memory or opened(path)
                if written := write(memory, key, number, begun):
                    line.send(("ack", Ack(written, began, time.monotonic())))
                else:
                    line.send(("count", "outcomes refused after a restore"))
                break
            except UnavailableError as error:
                line.send(("refusal", error.detail))
                line.send(("count", "writes refused, and tried again"))
                if memory and is_disk_full() and not is_answered(memory) and is_disk_full():
                    line.send(("count", "questions refused on a full disk"))
                time.sleep(0.01)
        if choices.random() < 0.05:
            for file in path.parent.iterdir():  # as copying or zipping the folder does
                with suppress(OSError), file.open("rb") as source:
                    source.read(4096)
            line.send(("count", "times a writer read its own store's files"))
        if number % _LEAD == 0:
            line.recv()


def write(memory, key, number, begun):
    """The key of what was written; None for an outcome whose episode a restore has undone."""
    if number % 3 == 0:
        memory.record_trial(_LESSON, treated=(3, 5), control=(2, 5), key=key, note=key)
    elif number % 3 == 1 or len(begun) < 3:
        begun.append((memory.episode(key=key).id, key))
    else:
        id, key = begun[0][0], f"{begun[0][1]} ended"
        try:
            memory.report_outcome(True, episode=id, key=key)
        except NotFoundError:
            key = None
        del begun[0]
    return key


def is_disk_full():
    return resource.getrlimit(resource.RLIMIT_FSIZE)[0] != _UNLIMITED


def is_answered(memory):
    with suppress(UnavailableError):
        return memory.should_act(_LESSON) is not None
    return False


class Soak:
    def __init__(self, folder, seed):
        (folder / "live").mkdir()
        self.folder, self.path, self.seed = folder, folder / "live" / "memory.db", seed
        self.choices, self.figures = random.Random(seed), Counter(dict.fromkeys(FAULTS, 0))
        self.acks, self.backups, self.replaced, self.since = [], [], [], time.monotonic()
        self.writers, self.next = {}, Counter()
        self.history, self.last_refusal = [], None
        self.context = multiprocessing.get_context("forkserver")
        self.context.set_forkserver_preload(
            [
                "memory_service.bootstrap",
                "memory_service.service.episodes.opening",
                "memory_service.service.trials",
            ]
        )

    def run(self, accidents):
        with opened(self.path) as memory:
            memory.remember(_LESSON)
        try:
            for name in range(WRITERS):
                self.start(name)
            self.back_up()
            while accidents > 0:
                for accident in self.choices.sample(ACCIDENTS, min(accidents, len(ACCIDENTS))):
                    self.let_them_write()
                    self.happen(accident)
                    self.figures[accident] += 1
                accidents -= len(ACCIDENTS)
            self.let_them_write()
        finally:
            for name in list(self.writers):
                self.kill(name)
        self.replaced.append(Kept(self.path, self.since, time.monotonic()))
        self.check()
        return dict(self.figures)

    def let_them_write(self):
        goal = len(self.acks) + WRITES_BETWEEN_ACCIDENTS
        self.listen(until=lambda: len(self.acks) >= goal)

    def happen(self, accident):
        self.history.append(accident)
        if accident == "back up":
            self.back_up()
        elif accident == "kill a writer":
            self.kill(name := self.choices.randrange(WRITERS))
            self.start(name)
        elif accident == "open it with plain SQLite":
            with closing(sqlite3.connect(self.path)) as connection:
                connection.execute("SELECT count(*) FROM events").fetchall()
        elif accident == "fill the disk":
            goal = self.figures["writes refused, and tried again"] + 2 * WRITERS
            self.limit_files(self.choices.randrange(1, 100_000))
            self.listen(until=lambda: self.figures["writes refused, and tried again"] >= goal)
            self.limit_files(_UNLIMITED)
        else:
            self.restore(accident)

    def back_up(self):
        copy = Kept(self.folder / f"backup-{len(self.backups)}.db", self.since, time.monotonic())
        with closing(open_database(self.path)) as database:
            back_up(database, copy.path)
        self.backups.append(copy)

    def restore(self, how):
        backup, kills = self.backups[-1].path, how.startswith("kill all")
        before = self.folder / f"before-{len(self.replaced)}"
        for name in range(WRITERS) if kills else ():
            self.kill(name)
        # With the writers' lock, so that the copy has every write that the restore undoes.
        with closing(FileLock(self.path)) as lock, lock.held():
            before.mkdir()
            for suffix in ("", "-wal"):
                with suppress(FileNotFoundError):
                    shutil.copy(f"{self.path}{suffix}", before)
            if how == "restore by moving":
                Path(shutil.copy(backup, self.folder / "moving.db")).replace(self.path)
            elif how == "restore through SQLite":
                with (
                    closing(sqlite3.connect(backup)) as a,
                    closing(sqlite3.connect(self.path)) as b,
                ):
                    a.backup(b)
            else:
                shutil.copy(backup, self.path)
            self.replaced.append(Kept(before / self.path.name, self.since, now := time.monotonic()))
            self.since = now
        for name in range(WRITERS) if kills else ():
            self.start(name)

    def start(self, name):
        ours, theirs = self.context.Pipe()
        arguments = (self.path, name, self.next[name], self.seed, theirs)
        process = self.context.Process(target=write_for_ever, args=arguments)
        process.start()
        theirs.close()
        self.writers[name] = (process, ours)

    def kill(self, name):
        process, line = self.writers[name]
        process.kill()
        process.join()
        with suppress(EOFError, OSError):
            while True:
                self.hear(name, line)
        self.writers.pop(name)[1].close()

    def limit_files(self, size):
        for process, _ in self.writers.values():
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, _UNLIMITED))

    def listen(self, until):
        deadline = time.monotonic() + _STUCK_SECONDS
        while not until():
            assert time.monotonic() < deadline, (
                f"Stuck after {self.history[-3:]}: {self.last_refusal}"
            )
            names = {line: name for name, (_, line) in self.writers.items()}
            for line in wait(list(names), timeout=1):
                try:
                    self.hear(names[line], line)
                except (EOFError, OSError):
                    self.figures["writers crashed"] += 1
                    self.kill(names[line])
                    self.start(names[line])

    def hear(self, name, line):
        kind, value = line.recv()
        if kind == "ack":
            self.acks.append(value)
        elif kind == "refusal":
            self.last_refusal = value
        elif kind == "count":
            self.figures[value] += 1
        else:
            self.next[name] = value
            if value % _LEAD == 0:
                with suppress(OSError):
                    line.send("go on")

    def check(self):
        self.figures["writes acknowledged"] = len(self.acks)
        found = set()
        for kept in self.replaced:
            keys = self.keys_in(kept.path)
            could_be_in = (a for a in self.acks if a.ended >= kept.since and a.began <= kept.until)
            found.update(ack for ack in could_be_in if ack.key in keys)
        self.figures["writes lost"] += len(set(self.acks) - found)
        for kept in self.backups:
            keys = self.keys_in(kept.path)
            must_be_in = (a for a in self.acks if a.began > kept.since and a.ended < kept.until)
            self.figures["writes lost"] += sum(ack.key not in keys for ack in must_be_in)

    def keys_in(self, path):
        with opened(path) as memory:
            events, counted = memory.events(), memory.should_act(_LESSON).evidence.trials
            is_whole = memory.verify().problem is None
        with closing(sqlite3.connect(path)) as connection:
            is_whole &= connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        self.figures["damaged stores"] += not is_whole
        trials = {event["note"] for event in events if event["kind"] == "trial"}
        self.figures["writes doubled"] += max(0, counted - len(trials))
        self.figures["writes lost"] += max(0, len(trials) - counted)
        self.figures["outcomes on another's episode"] += sum(
            event["key"] != f"{events[int(event['episode'].split('_')[1]) - 1]['key']} ended"
            for event in events
            if event["kind"] == "outcome"
        )
        return {event["key"] for event in events}


@click.command(help=__doc__)
@click.option("--accidents", default=200, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(accidents, seed):
    with tempfile.TemporaryDirectory() as scratch:
        figures = Soak(Path(scratch), seed).run(accidents)
    print("| Simulated accidents | |\n| --- | --- |")
    print(
        "\n".join(
            f"| {name[0].upper() + name[1:]} | {figure:,} |" for name, figure in figures.items()
        )
    )
    sys.exit(any(figures[fault] for fault in FAULTS))


if __name__ == "__main__":
    main()
