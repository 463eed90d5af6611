"""What one event costs in disk and in CPU time: python -m benchmarks.soak.sizes"""

import tempfile
import time
from contextlib import closing
from pathlib import Path

import click
import psycopg

from benchmarks.core import workload
from benchmarks.search import texts
from lessonledger import Memory
from memory_service.bootstrap import open_service
from memory_service.service.events import rebuild_views
from tests.servers import Postgres

from .__main__ import cpu_seconds


def size(database):
    if not database.startswith("postgresql"):
        return Path(database).stat().st_size  # closed, so it has no write-ahead log
    with psycopg.connect(database, autocommit=True) as connection:
        connection.execute("VACUUM FULL")  # or a short run would mostly measure dead rows
        return connection.execute("SELECT pg_database_size(current_database())").fetchone()[0]


def measure(database, pids, trials, episodes):
    def connect():
        return Memory.open(database, agent="a", model="m", encoder="none")

    def microseconds(work, events):
        before = time.process_time() + cpu_seconds(pids)
        work()
        return 1e6 * (time.process_time() + cpu_seconds(pids) - before) / events

    with connect() as memory:
        ids = workload.stock(memory, 100)
    empty = size(database)
    with connect() as memory, closing(open_service(database, encoder="none")) as service:
        write = microseconds(lambda: workload.fill(memory, ids, trials), trials)
        verify = microseconds(memory.verify, trials)
        rebuild = microseconds(lambda: rebuild_views(service.project("default")), trials)
    before = size(database)
    with connect() as memory:
        for number, task in zip(range(episodes), texts.queries(), strict=False):
            memory.episode(task, lessons=ids[:12]).report(number % 2 == 0)
    per_trial = (before - empty) / trials
    return per_trial, (size(database) - before) / (2 * episodes), write, verify, rebuild


@click.command(help=__doc__)
@click.option("--trials", default=20_000)
@click.option("--episodes", default=500)
def main(trials, episodes):
    print(
        "| Database | Bytes a trial | Bytes an episode's event | Write in bulk | Verify | Rebuild |"
    )
    print("| --- | --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder, closing(Postgres()) as postgres:
        for name, database, pids in (
            ("SQLite", f"{folder}/memory.db", []),
            ("PostgreSQL", postgres.new_database(), [postgres.pid]),
        ):
            row = "| {} | {:,.0f} | {:,.0f} | {:.0f} µs | {:.0f} µs | {:.0f} µs |"
            print(row.format(name, *measure(database, pids, trials, episodes)))


if __name__ == "__main__":
    main()
