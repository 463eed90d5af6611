"""Import, export, restore and verify through the real commands, on simulated trials.

Each is set beside the bare driver inserting, or selecting, the export's lines in one transaction.
Sizes may be given as arguments.
"""

import os
import random
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

from tests.servers import COMMAND, Postgres

SIZES = (100, 20_000, 100_000)


def write_trials(path, size):
    chance = random.Random(size)
    with path.open("w") as file:
        file.write("lesson,model,agent,map,treated_count,treated_total,control_count,control_total")
        for _ in range(size):
            lesson, model, agent, level = map(chance.randrange, (50, 3, 20, 100))
            counts = f"{chance.randint(5, 15)},20,{chance.randint(5, 15)},20"
            file.write(f"\nCheck thing {lesson} first.,model-{model},a{agent},map{level},{counts}")


def measure(*arguments, output=os.devnull):
    """Seconds, start-up included, and peak memory in MB."""
    start = time.perf_counter()
    with Path(output).open("wb") as file:
        process = subprocess.Popen([*COMMAND, *map(str, arguments)], stdout=file)
        _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    assert process.returncode == 0, arguments
    return time.perf_counter() - start, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def bare_driver(location, export):
    """Seconds to write the lines, and to read them back."""
    connect, mark = (psycopg.connect, "%s") if "://" in location else (sqlite3.connect, "?")
    with closing(connect(location)) as connection, export.open() as lines:
        cursor = connection.cursor()
        cursor.execute("CREATE TABLE lines (seq BIGINT PRIMARY KEY, line TEXT)")
        start = time.perf_counter()
        cursor.executemany(f"INSERT INTO lines VALUES ({mark}, {mark})", enumerate(lines))
        connection.commit()
        written = time.perf_counter()
        for after in range(0, cursor.rowcount, 2_000):
            page = f"SELECT * FROM lines WHERE seq >= {after} ORDER BY seq LIMIT 2000"
            cursor.execute(page).fetchall()
    return written - start, time.perf_counter() - written


def rows(folder, new_database, size):
    trials, export, store = folder / "trials.csv", folder / "log.jsonl", new_database()
    write_trials(trials, size)
    figures = {
        "import": measure("import", trials, "--db", store),
        "import again": measure("import", trials, "--db", store),
        "export": measure("export", "--db", store, output=export),
        "restore": measure("restore", export, "--db", new_database()),
        "verify": measure("verify", "--db", store),
    }
    writing, reading = bare_driver(new_database(), export)
    for command, (seconds, memory) in figures.items():
        bare = reading if command in ("export", "verify") else writing
        ratio = f"{seconds / bare:.0f}x" if size >= 10_000 else "mostly start-up"
        yield f"{size:,} | {command} | {seconds:.2f} | {memory:.0f} | {ratio}"


def main():
    print("| Database | Trials | Command | Seconds | Peak MB | Against the bare driver |")
    print("| --- | ---: | --- | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder, closing(Postgres(durable=True)) as postgres:
        stores = {
            "SQLite": lambda: f"{tempfile.mkdtemp(dir=folder)}/memory.db",
            "PostgreSQL": postgres.new_database,
        }
        for name, new_database in stores.items():
            for size in map(int, sys.argv[1:] or SIZES):
                for row in rows(Path(folder), new_database, size):
                    print(f"| {name} | {row} |", flush=True)


if __name__ == "__main__":
    main()
