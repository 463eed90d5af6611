"""The targets of the ledger, the gate and episodes. They are on SQLite unless they say not."""

import json
from contextlib import closing
from dataclasses import replace
from functools import partial

from lessonledger.steps import new_key

from .. import crowd
from ..floors import BareDatabase, Floor, Wire
from ..interfaces import CommandLine, Http, Site
from ..operations import BATCH
from ..results import under, within
from ..shapes import MODEL, SMALL, Shape, largest
from ..timing import milliseconds

_CLIENTS = 32
_TIMES_THE_FLOOR = 3
_PROJECT = "/v1/projects/default"


class Requests:
    """Jobs that use a site's server through the lightest client. Bodies are made untimed."""

    def __init__(self, site):
        self._workload = site.workload
        self._wire = site.enter_context(closing(Wire(site.server.port)))

    def decision(self, lesson=None):
        query = f"lesson={lesson or self._workload.lesson()}&model={MODEL}"
        return milliseconds(self._wire, f"{_PROJECT}/decision?{query}")

    def trials(self, count=1):
        trials = _keyed(self._workload.trials(count))
        body = _json(trials if count > 1 else trials[0])
        return milliseconds(self._wire, f"{_PROJECT}/trials", body)

    def episode(self):
        return milliseconds(self._episode, self._workload.outcome())

    def _episode(self, value):
        opening = _json({"agent": "a", "model": MODEL, "key": new_key()})
        episode = json.loads(self._wire(f"{_PROJECT}/episodes", opening))["id"]
        outcome = _json({"value": value, "key": new_key()})
        self._wire(f"{_PROJECT}/episodes/{episode}/outcome", outcome)


def decisions(bench):
    shape = largest(bench)
    # A decision also judges the other models, so it is compared with one on as many.
    alike = replace(SMALL, models=shape.models)
    with Site(bench, SMALL) as small, Site(bench, alike) as young, Site(bench, shape) as large:
        few, many = Requests(small), Requests(large)
        jobs = {
            "route": _bare_route(small),
            "few": few.decision,
            "young": Requests(young).decision,
            "many": many.decision,
            "busy": partial(many.decision, "les_1"),
        }
        ms = bench.medians(jobs, turns=60)
        yield within("Decision over HTTP", ms["few"], "bare route", ms["route"], _TIMES_THE_FLOOR)
        slower = max(ms["many"], ms["busy"])
        yield within(f"Decision among {shape.title}", slower, "1,000 trials", ms["young"], 1.25)
        bench.medians({"writes": many.trials}, turns=90)
        yield under("Server, before any model loads", Http(large).peak(), 200, "MB")
        command = CommandLine(large)
        ms = bench.medians({"ask": command.time_start, "bare": command.time_bare_start}, turns=5)
        yield within(
            "`ask` from a cold start", ms["ask"], "importing the libraries", ms["bare"], 1.5
        )


def writes(bench):
    wide = _many_lessons(bench)
    with (
        Site(bench, SMALL) as small,
        Site(bench, replace(wide, trials=wide.lessons)) as large,
        closing(BareDatabase(bench.new_database())) as bare,
    ):
        few, many = Requests(small), Requests(large)
        jobs = {"route": _bare_route(small), "insert": partial(bare.time, Floor(commits=1))}
        ms = bench.medians(jobs | {"trial": few.trials}, turns=60)
        floor = ms["route"] + ms["insert"]
        yield within("Trial over HTTP", ms["trial"], "bare route + insert", floor, _TIMES_THE_FLOOR)
        jobs = {SMALL: partial(few.trials, BATCH), wide: partial(many.trials, BATCH)}
        jobs["bare"] = partial(bare.time, Floor(commits=1, rows=BATCH))
        ms = bench.medians(jobs, turns=15, calls=1)
        for shape in (SMALL, wide):
            what = f"{BATCH:,} trials over HTTP, among {shape.lessons:,} lessons"
            yield within(what, ms[shape], "bare batch insert", ms["bare"], 25)


def episodes(bench):
    with Site(bench, Shape("40 lessons", lessons=40, trials=300)) as site:
        requests = Requests(site)
        ms = bench.medians({"trial": requests.trials, "episode": requests.episode}, turns=40)
    what = "Episode with no task, over HTTP"
    yield within(what, ms["episode"], "two trials", 2 * ms["trial"], _TIMES_THE_FLOOR)


def many_writers(bench):
    count = _CLIENTS * bench.repeats(50)
    for database in bench.databases:
        with Site(bench, SMALL, database) as site:
            bare = [crowd.request("/bare")] * count
            jobs = {
                "ours": partial(_crowd_of_trials, site, count),
                "bare": partial(crowd.milliseconds, site.bare_port, bare, _CLIENTS),
            }
            ms = bench.medians(jobs, turns=7)
        what = f"Each trial from {_CLIENTS} clients at once, on {database}"
        yield within(what, ms["ours"] / count, "bare route", ms["bare"] / count, _TIMES_THE_FLOOR)


def _crowd_of_trials(site, count):
    trials = _keyed(site.workload.trials(count))
    requests = [crowd.request(f"{_PROJECT}/trials", _json(trial)) for trial in trials]
    return crowd.milliseconds(site.server.port, requests, _CLIENTS)


def _bare_route(site):
    return partial(milliseconds, site.enter_context(closing(Wire(site.bare_port))), "/bare")


def _many_lessons(bench):
    lessons = bench.sized(10_000, least=200)
    return Shape(f"{lessons:,} lessons", lessons)


def _keyed(trials):
    """As a client keys them."""
    key = new_key()
    return [trial | {"key": f"{key}-{index}"} for index, trial in enumerate(trials)]


def _json(value):
    return json.dumps(value).encode()
