"""Every operation on every shape of store, in SQLite: does anything grow faster than its job?"""

from ..bench import attempt, say
from ..floors import time_scan
from ..interfaces import CommandLine, Embedded, Http, Site
from ..operations import OPERATIONS, QUESTIONS, WHOLE_LOG, WRITES
from ..results import Table, figure, ratio, shown
from ..shapes import SMALL, large_shapes, largest
from ..stores import size

# A command's first search has to fill the index.
_FROM_COLD = {"first `ask`": "decision", "first `search`": "search"}
_NOTABLE = 2


def every_shape(bench):
    cases = [(shape,) for shape in large_shapes(bench)]
    for (shape,) in [(SMALL,), *cases]:
        bench.build(shape)
    found = bench.apart(_measure, cases)
    rows = [[shape.title, *(found[shape,] or [shown(None, str)] * 3)] for (shape,) in cases]
    header = ["Store", "Bytes an event", "Peak MB", f"Operations that take over {_NOTABLE}x"]
    yield Table("shapes", header, rows)


def whole_log(bench):
    """Each command runs once, beside a bare start and a bare scan and hash of the log."""
    rows = []
    with Site(bench, largest(bench)) as site:
        floor = CommandLine(site).time_bare_start() + time_scan(site.location)
        for operation in WHOLE_LOG:
            taken = (commands := CommandLine(site)).job(operation)()
            cells = figure(taken / 1000), ratio(taken, floor), figure(commands.peak())
            rows.append([operation.name, *cells])
    yield Table("whole-log", ["Command", "Seconds", "Times the floor", "Peak MB"], rows)


def _measure(bench, shape):
    with Site(bench, shape) as site, Site(bench, SMALL) as small:
        stored = size(site.location) / shape.projects / shape.project_events
        commands = CommandLine(site), CommandLine(small)
        times = {name: attempt(_times, OPERATIONS[o], *commands) for name, o in _FROM_COLD.items()}
        embedded, served = (Embedded(site), Embedded(small)), (Http(site), Http(small))
        for operation in (*QUESTIONS, *WRITES):
            pair = embedded if embedded[0].offers(operation.call(site.workload)) else served
            times[operation.name] = attempt(_times, operation, *pair)
    say(f"{shape.title} is done")
    notable = [
        f"{name} {shown(ms, _growth)}"
        for name, ms in times.items()
        if ms is None or ms["large"] > _NOTABLE * ms["small"]
    ]
    return figure(stored), figure(embedded[0].peak()), "; ".join(notable) or "none"


def _times(operation, large, small):
    jobs = {"large": large.job(operation), "small": small.job(operation)}
    plan = {"seconds": 0.25, "warm_up": True} if large.stays_up else {"turns": 1}
    return large.site.bench.medians(jobs, **plan)


def _growth(ms):
    return f"{ratio(ms['large'], ms['small'])}x ({figure(ms['large'])} ms)"
