"""Running parts, showing what they yield as it comes, and putting it on the page."""

import os
import platform
import re
import sqlite3
import subprocess
import time
from pathlib import Path

from tests.servers import postgres_programs

from .bench import attempt, say
from .parts import PARTS
from .results import TARGET_COLUMNS, UNMEASURED, Table, Target, put_section, row

PAGE = Path(__file__).parents[2] / "docs/benchmarks/performance.md"


def run_part(bench, part):
    """The part's results. A measurement that fails or lacks its peer leaves a row that says so."""
    results, start = [], time.perf_counter()

    def show(result):
        if isinstance(result, Table):
            print(f"\n{result}", flush=True)
        else:
            if not _only(Target, results):
                print(f"\n{Table(part, TARGET_COLUMNS, [])}")
            print(row(result), flush=True)
        results.append(result)

    def run(measurement):
        for result in measurement(bench):
            show(result)
        return True

    for measurement in PARTS[part]:
        if not attempt(run, measurement):
            show(Target(measurement.__name__.replace("_", " "), UNMEASURED))
    say(f"{part} took {time.perf_counter() - start:.0f} s")
    return results


def write(part, results, path=PAGE):
    page = put_section(path.read_text(encoding="utf-8"), "hardware", _hardware())
    if targets := _only(Target, results):
        page = put_section(page, part, Table(part, TARGET_COLUMNS, targets))
    for table in _only(Table, results):
        page = put_section(page, table.name, table)
    path.write_text(page, encoding="utf-8")


def _only(kind, results):
    return [each for each in results if isinstance(each, kind)]


def _hardware():
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    software = [f"Python {platform.python_version()}", f"SQLite {sqlite3.sqlite_version}"]
    if programs := postgres_programs():
        version = subprocess.check_output([programs / "postgres", "--version"], text=True)
        software.append(f"PostgreSQL {version.split()[2]}")
    name = processor[1] if processor else platform.machine()
    return f"Measured on {os.cpu_count()} cores ({name}), with {', '.join(software)}."
