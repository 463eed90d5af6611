"""Databases and exports that earlier versions wrote. Run folders are in tests/colony."""

import gzip
import json
from datetime import datetime
from pathlib import Path

import pytest

from lessonledger import Memory
from memory_service.ledger.log import simulated_time
from memory_service.ledger.opening import SCHEMA_REVISION
from tests.formats.freeze import PROJECT, what_must_last

FROZEN = sorted(Path(__file__).parent.glob("[0-9]*"))


@pytest.fixture(params=FROZEN, ids=lambda folder: folder.name)
def expected(request, tmp_path):
    for packed in request.param.iterdir():
        (tmp_path / packed.stem).write_bytes(gzip.decompress(packed.read_bytes()))
    found = json.loads((tmp_path / "expected.json").read_text())
    # The clock stands where the log ended, or the episodes that are still open would expire.
    ended = datetime.fromisoformat(found["events"][-1]["at"])
    clock = simulated_time.set(round(ended.timestamp() * 1e6))
    yield found
    simulated_time.reset(clock)


def assert_whole(database, expected):
    with Memory.open(database, project=PROJECT, model="m", encoder="none") as memory:
        assert memory.verify().problem is None
        memory.record_trial("Retry after a 429.", treated=(14, 20), control=(9, 20), key="kept")
        assert what_must_last(memory) == expected


def test_the_current_format_is_frozen():
    assert FROZEN[-1].name == SCHEMA_REVISION


def test_a_database_opens_and_rebuilds(expected, cli):
    assert_whole("memory.db", expected)
    cli("rebuild")
    assert_whole("memory.db", expected)


def test_an_export_restores(expected, cli, new_database):
    database = new_database()
    cli("restore", "export.jsonl", "--db", database)
    assert_whole(database, expected)
