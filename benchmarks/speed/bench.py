"""What every measurement is given: the size of the run, its stores, and processes of its own."""

import multiprocessing
import shutil
import sys
import tempfile
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.servers import Postgres

from . import stores, timing

SQLITE, POSTGRES = "SQLite", "PostgreSQL"


class MissingError(Exception):
    """A program that a measurement needs is not there. The message says what to install."""


@dataclass(frozen=True)
class Bench:
    scale: float
    scratch: Path
    built: Path
    """Holds each shape's store as it was built. Measurements work on copies."""
    postgres: Postgres | None = None
    memories_python: str | None = None
    openevolve_python: str | None = None
    earlier: Path | None = None
    """A checkout of release 0.1."""

    @property
    def databases(self):
        return (SQLITE, POSTGRES) if self.postgres else (SQLITE,)

    def sized(self, count, least=1):
        return max(least, round(count * self.scale))

    def repeats(self, count):
        """Fewer in a quick run."""
        return max(1, round(count * min(1, 10 * self.scale)))

    def medians(self, jobs, *, turns=3, **options):
        turns, most_turns = self.repeats(turns), self.repeats(10)
        return timing.medians(jobs, turns=turns, most_turns=most_turns, **options)

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def new_database(self, database=SQLITE):
        if database == POSTGRES:
            return self.postgres.new_database()
        return str(self.new_folder() / "memory.db")

    def build(self, shape):
        """The file that holds a shape, which is built if it is not there yet."""
        path = self.built / stores.file_name(shape)
        if not path.exists():
            say(f"building {shape.title}")
            stores.build(shape, draft := self.new_database())
            shutil.move(draft, path)
        return path

    @contextmanager
    def store(self, shape, database=SQLITE):
        """Yields the location of a new copy of a shape."""
        location = self.new_database(database)
        stores.copy(self.build(shape), location)
        try:
            yield location
        finally:
            if database == SQLITE:
                shutil.rmtree(Path(location).parent)

    def apart(self, function, cases):
        """`function(bench, *case)` for each case, in a new process so that it has its own memory.

        Returns the results by case, with None for any that failed.
        """
        spawn = multiprocessing.get_context("spawn")
        pool = ProcessPoolExecutor(1, spawn, max_tasks_per_child=1)
        try:
            futures = {case: pool.submit(function, self, *case) for case in cases}
            return {case: attempt(future.result) for case, future in futures.items()}
        finally:
            pool.shutdown(cancel_futures=True)


def attempt(function, *arguments):
    """The function's result. If it fails, the cause is printed, and the result is None."""
    try:
        return function(*arguments)
    except MissingError as missing:
        say(f"not measured: {missing}")
    except Exception:  # noqa: BLE001 - one failure must not lose the other figures
        traceback.print_exc()
    return None


def say(progress):
    print(f"{time.strftime('%X')} {progress}", file=sys.stderr, flush=True)
