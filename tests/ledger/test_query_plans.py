"""Requests stay flat as the log grows only if no lookup turns into a scan of its project."""

import re
import sqlite3
import sys
from collections import defaultdict
from contextlib import closing

import pytest

from memory_service.bootstrap import open_service
from memory_service.ledger.sql import Statement
from memory_service.service import HANDLERS

# Each of these is meant to read everything of its kind in a project.
WHOLE_PROJECT = {
    "ledger.log._REPEATS",
    "ledger.opening._REVISION",
    "views.episodes._STREAMS",
    "views.failure_kinds._CORRECTED",
    "views.failure_kinds._COUNTS",
    "views.failure_kinds._MODELS",
    "views.lessons._FIRST",
    "views.overview._FAMILIES",
    "views.overview._LAST_CHANGES",
    "views.overview._SEGMENT_NAMES",
    "views.topics._FORGET",
    "views.topics._LAST_ID",
    "views.mentions._WITH_EVIDENCE",
    "views.evidence.store._KEYS",
    "views.evidence.store._WITH_NO_FAMILY",
}
ONE_ROW_A_PROJECT = ("heads", "summaries", "rulings", "view_version")


@pytest.fixture
def plans(tmp_path):
    """Gives each statement's steps, once the indexes have been made again in one order or other."""
    assert len(HANDLERS) > 20  # which imports every use case, and so every statement
    database = open_service(tmp_path / "memory.db").database
    statements = {
        f"{name.removeprefix('memory_service.')}.{attribute}": value
        for name, module in list(sys.modules.items())
        if name.startswith(("memory_service.ledger", "memory_service.views"))
        for attribute, value in vars(module).items()
        if isinstance(value, Statement)
    }
    assert len(statements) > 30

    def explain(connection, statement):
        sql, values = statement.compiled(database.engine.dialect)
        plan = connection.execute(f"EXPLAIN QUERY PLAN {sql}", values(defaultdict(int)))
        return [step for *_, step in plan]

    def plans(*, reverse=False):
        with closing(sqlite3.connect(tmp_path / "memory.db")) as connection:
            indexes = "SELECT name, sql FROM sqlite_schema WHERE type = 'index' AND sql NOT NULL"
            for name, sql in sorted(connection.execute(indexes), reverse=reverse):
                connection.executescript(f"DROP INDEX {name}; {sql}")
            return {name: explain(connection, each) for name, each in statements.items()}

    return plans


def test_every_lookup_narrows_by_more_than_its_project(plans):
    scans = {}
    for name, steps in plans().items():
        for step in steps:
            scan = re.match(r"SCAN (?!json_each|CONSTANT)(\w+)|SEARCH (\w+) .*\(project=\?\)", step)
            if scan and (scan[1] or scan[2]) not in ONE_ROW_A_PROJECT:
                scans[name] = step
    assert {name: step for name, step in scans.items() if name not in WHOLE_PROJECT} == {}


def test_no_plan_turns_on_the_order_in_which_indexes_were_made(plans):
    """That order differs from store to store, and SQLite breaks its ties by it."""
    one, other = plans(), plans(reverse=True)
    assert {name: (one[name], other[name]) for name in one if one[name] != other[name]} == {}
