"""Freezes a database and an export of this version, with their answers, for later ones to open.

Run `python -m tests.formats.freeze` once for each new schema revision. Never edit an old folder.
"""

import gzip
import json
import random
import subprocess
import tempfile
from pathlib import Path

from lessonledger import Memory
from memory_service.ledger.opening import SCHEMA_REVISION
from tests.contract.test_views_follow_the_log import Workload, expire_all
from tests.servers import COMMAND

PROJECT = "frozen"


def what_must_last(memory):
    """Only what was recorded: a later gate may fairly draw other conclusions from it."""
    counts = [
        [d.lesson, d.model, d.metric, d.evidence.trials, d.evidence.episodes, d.evidence.verdicts]
        for lesson in memory.lessons()
        for d in memory.lesson(lesson).decisions
    ]
    return {"events": memory.events(), "counts": counts, "hash": memory.verify().hash}


def write_every_kind(memory, database):
    workload = Workload(memory, random.Random(1))
    for _ in range(150):
        workload.step()
    memory.record_trial("Retry after a 429.", treated=(14, 20), control=(9, 20), key="kept")
    memory.remember_all(["Never retry after a 429.", "Ann's code is 1234."])
    memory.correct("distinct", lesson="Retry after a 429.", other="Never retry after a 429.")
    for text in ("Lint.", "Lint and test.", "Lint."):
        rules = [{"text": text, "context": ["# Habits"]}]
        memory.import_items(files=[{"path": "/shop/AGENTS.md", "rules": rules}])
    refunds = memory.remember("Quote the refund's date.", examples=["Where is my refund?"])
    memory.set_holdout(0.1)
    memory.episode("Where is my refund?", metric="solved", goal="increase").report(
        False, failure="No date."
    )
    tasks = [f"Task {number}" for number in range(8)]
    memory.audit(
        tasks,
        lambda task, prompt: task[-1] < "2" or "date" in prompt,
        lessons=[refunds.id],
        budget=24,
        metric="solved",
    )
    memory.require_approval()
    memory.approve(memory.remember("Approved.", scope={"user": "ann"}, metadata={"a": [1]}))
    for _ in range(5):
        memory.learn("Crash 7", lambda _: "Distilled.")
    expire_all(memory)  # or what is still open would expire in whichever test opened it first
    run("redact", "--containing", "1234", "--project", PROJECT, "--db", database)


def run(*arguments):
    return subprocess.run([*COMMAND, *arguments], check=True, capture_output=True).stdout


def main():
    folder = Path(__file__).parent / SCHEMA_REVISION
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch:
        database = Path(scratch) / "memory.db"
        with Memory.open(database, project=PROJECT, model="m") as memory:
            write_every_kind(memory, database)
            expected = json.dumps(what_must_last(memory)).encode()
        export = run("export", "--db", database)
        files = {
            "memory.db": database.read_bytes(),
            "export.jsonl": export,
            "expected.json": expected,
        }
        for name, content in files.items():
            (folder / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))


if __name__ == "__main__":
    main()
