"""Every operation, described once: as a call of `Memory`, and as the least work that it needs."""

from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from benchmarks import texts

from .floors import Floor
from .shapes import lesson_id, project_name

BATCH = 1_000


class Call(NamedTuple):
    """A method of `Memory` with its arguments, which each interface puts in its own terms.

    An `episode` is opened with any `task`, and then reported with the rest.
    """

    method: str
    arguments: tuple[Any, ...]
    options: dict[str, Any]


class Workload:
    """New arguments for every call, which suit a store of one shape."""

    def __init__(self, shape):
        self.shape, self.project = shape, project_name(0)
        self._random = np.random.default_rng(1)
        self._queries, self._texts = texts.queries(), texts.lessons()
        self._failures, self._retracted = texts.failures(), Counter()

    def move_to_any_project(self):
        self.project = project_name(self._random.integers(self.shape.projects))

    def lesson(self):
        """A typical one: the first if it has all the trials, and otherwise any other."""
        return lesson_id(
            0 if self.shape.busy == 1 else self._random.integers(1, self.shape.lessons)
        )

    def text(self):
        return next(self._texts).replace(" the ", " each ", 1)

    def query(self):
        return next(self._queries)

    def failure(self):
        return next(self._failures)

    def condition(self):
        return {"map": f"maze-{self._random.integers(self.shape.maps)}"}

    def moment(self):
        """An event near the middle of the evidence."""
        evidence = self.shape.project_events - self.shape.lessons
        return self.shape.lessons + int(evidence * self._random.uniform(0.4, 0.6))

    def trials(self, count):
        return self.shape.trial_bodies(self._random, count, self._random.integers(self.shape.maps))

    def trial(self):
        (trial,) = self.trials(1)
        return {name: trial[name] for name in ("treated", "control", "conditions")}

    def standing_trial(self):
        """One that has not been retracted yet, from the last backwards."""
        self._retracted[self.project] += 1
        return self.shape.lessons + self.shape.trials - self._retracted[self.project]

    def outcome(self):
        return bool(self._random.random() < 0.5)


class Operation(NamedTuple):
    name: str
    call: Callable[[Workload], Call]
    floor: Floor


def call(method, *arguments, **options):
    return Call(method, arguments, options)


QUESTIONS = [
    Operation("decision", lambda w: call("should_act", w.lesson()), Floor(reads=1)),
    Operation(
        "`where`", lambda w: call("should_act", w.lesson(), where=w.condition()), Floor(reads=10)
    ),
    Operation(
        "`as_of`", lambda w: call("should_act", w.lesson(), as_of=w.moment()), Floor(reads=10)
    ),
    Operation(
        "decision for a task",
        lambda w: call("should_act", w.lesson(), task=w.query()),
        Floor(encodes=1, reads=10),
    ),
    Operation("topics", lambda _: call("topics"), Floor(reads=100)),
    Operation("failures", lambda _: call("failures"), Floor(reads=100)),
    Operation("changes", lambda _: call("changes", limit=20), Floor(reads=20)),
    Operation("list of 20", lambda _: call("lessons", limit=20), Floor(reads=20)),
    Operation("search", lambda w: call("search", w.query(), limit=10), Floor(encodes=1, reads=10)),
    Operation("report, one lesson", lambda w: call("report", w.lesson()), Floor(reads=10)),
    Operation("page, overview", lambda _: call("page", ""), Floor(reads=20)),
    Operation(
        "page, one lesson", lambda w: call("page", f"/lessons/{w.lesson()}"), Floor(reads=10)
    ),
]
WHOLE_LOG = [
    Operation("report, all", lambda _: call("report"), Floor(scans=1)),
    Operation("export", lambda _: call("export_page"), Floor(scans=1)),
    Operation("verify", lambda _: call("verify"), Floor(scans=1)),
    Operation("rebuild", lambda _: call("rebuild"), Floor(scans=1)),
]
# Those that add most come last, so that the others meet the store at its stated size.
WRITES = [
    Operation("correction", lambda w: call("retract", w.standing_trial()), Floor(commits=1)),
    Operation("trial", lambda w: call("record_trial", w.lesson(), **w.trial()), Floor(commits=1)),
    Operation("episode", lambda w: call("episode", w.outcome()), Floor(commits=2)),
    Operation(
        "episode with a task",
        lambda w: call("episode", w.outcome(), task=w.query()),
        Floor(encodes=1, commits=2),
    ),
    Operation(
        "episode with a comment too",
        lambda w: call("episode", False, task=w.query(), failure=w.failure()),
        Floor(encodes=2, commits=2),
    ),
    Operation("remember", lambda w: call("remember", w.text()), Floor(encodes=1, commits=1)),
    Operation(
        "batch of 1,000",
        lambda w: call("record_trials", w.trials(BATCH)),
        Floor(commits=1, rows=BATCH),
    ),
    Operation(
        "import of 1,000",
        lambda w: call("import_items", trials=w.trials(BATCH)),
        Floor(commits=1, rows=BATCH),
    ),
]
OPERATIONS = {each.name: each for each in (*QUESTIONS, *WHOLE_LOG, *WRITES)}
