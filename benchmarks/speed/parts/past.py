"""The past and corrections, in the largest store: rereading evidence must make nobody wait."""

import time
from contextlib import contextmanager
from functools import partial
from statistics import median

import numpy as np

from lessonledger import Memory

from ..interfaces import Site
from ..results import under, within
from ..shapes import MODEL, largest, lesson_id
from ..timing import milliseconds

_BUSY = lesson_id(0)


def past_and_corrections(bench):
    with Site(bench, largest(bench)) as site:
        yield from measure(site.location, site.workload.shape.lessons)


def measure(location, lessons, clock=time.perf_counter):
    timed = partial(milliseconds, clock=clock)
    with Memory.open(location, model=MODEL, encoder="none") as memory:
        random, end = np.random.default_rng(1), memory.should_act(_BUSY).seq
        asked = [_BUSY] * 30 + [lesson_id(n) for n in random.integers(lessons, size=300).tolist()]
        moments = random.integers(lessons, end, len(asked)).tolist()
        pairs = zip(asked, moments, strict=True)
        slowest = max(timed(memory.should_act, lesson, as_of=seq) for lesson, seq in pairs)
        yield under(f"Slowest of {len(asked)} `as_of` questions", slowest, 200, "ms")

        plain, narrowed = (
            median(timed(memory.should_act, _BUSY, where=where) for _ in range(200))
            for where in (None, {"map": "maze-0"})
        )
        yield within("`where` on the busy lesson", narrowed, "a decision", plain, 3)

        first = next(e["seq"] for e in memory.events(lesson=_BUSY, limit=3) if e["kind"] == "trial")
        corrections = {
            "retracting the busy lesson's first trial": partial(memory.retract, first),
            "merging into the busy lesson": partial(memory.merge, lesson_id(5), into=_BUSY),
            "quarantining one agent of 14": partial(memory.quarantine, "agent-3"),
            "retesting a model": memory.retest,
        }
        for what, correct in corrections.items():
            with _holds_of_the_lock(memory, clock) as holds:
                correct()
            yield under(f"The write lock, {what}", max(holds), 1_000, "ms")


@contextmanager
def _holds_of_the_lock(memory, clock):
    database, holds = memory._transport.service.database, []
    writing = database.writing

    @contextmanager
    def timed(project):
        start = clock()
        try:
            with writing(project) as session:
                yield session
        finally:
            holds.append(1000 * (clock() - start))

    database.writing = timed
    yield holds
    del database.writing
