"""Every operation on every shape of store: does anything grow faster than its job?"""

from typing import NamedTuple

from ..bench import Bench, attempt, say
from ..floors import time_scan
from ..interfaces import CommandLine, Embedded, Http, Site
from ..operations import OPERATIONS, QUESTIONS, WHOLE_LOG, WRITES, call
from ..results import Table, figure, ratio, side_by_side
from ..shapes import SMALL, large_shapes, lesson_id
from ..stores import size

# A command's first search has to fill the index.
_FROM_COLD = {"start-up, `ask`": "decision", "start-up, `search`": "search"}
_SLOWEST_AS_OF = "`as_of`, slowest of 100 lessons, ms"
_PEAK, _FLOOR, _BYTES = "peak MB", "floor", "bytes"
_PATIENCE = 3_000


class Growth(NamedTuple):
    large: float
    small: float


class Pass(NamedTuple):
    """One command's pass over a whole log."""

    milliseconds: float
    floor: float
    megabytes: float


def every_shape(bench):
    large = large_shapes(bench)
    bench.apart(Bench.build, [(shape,) for shape in (*large, SMALL)])
    cases = [(shape, database) for shape in (*large, SMALL) for database in bench.databases]
    columns = bench.apart(_column, cases)

    def shown(shape, row, show):
        found = [columns[shape, database] for database in bench.databases]
        return side_by_side([column and column[row] for column in found], show)

    yield _growth_table(large, shown)
    yield _whole_log_table(large, shown)


def _growth_table(large, shown):
    rows = [
        [name, shown(SMALL, name, lambda cell: figure(cell.small))]
        + [shown(shape, name, lambda cell: ratio(*cell)) for shape in large]
        for name in (*(each.name for each in (*QUESTIONS, *WRITES)), *_FROM_COLD)
    ]
    for name in (_SLOWEST_AS_OF, _PEAK):
        rows.append([name, *(shown(shape, name, figure) for shape in (SMALL, *large))])
    return Table("shapes", ["Operation", "Small, ms", *(shape.title for shape in large)], rows)


def _whole_log_table(large, shown):
    rows = [
        [
            shape.title,
            f"{shape.projects * shape.project_events:,}",
            shown(shape, _BYTES, figure),
            shown(shape, _FLOOR, lambda floor: figure(floor / 1000)),
            *(shown(shape, operation.name, _show_pass) for operation in WHOLE_LOG),
        ]
        for shape in large
    ]
    header = ["Store", "Events", "Bytes an event", "Floor, s", *(each.name for each in WHOLE_LOG)]
    return Table("whole-logs", header, rows)


def _show_pass(each):
    return f"{ratio(each.milliseconds, each.floor)} ({each.megabytes:,.0f} MB)"


def _column(bench, shape, database):
    with Site(bench, shape, database) as site, Site(bench, SMALL, database) as small:
        column = {} if shape == SMALL else _whole_log(site)
        commands = CommandLine(site), CommandLine(small)
        for name, operation in _FROM_COLD.items():
            column[name] = attempt(_growth, OPERATIONS[operation], *commands)
        embedded, served = (Embedded(site), Embedded(small)), (Http(site), Http(small))
        column[_SLOWEST_AS_OF] = attempt(_slowest_as_of, embedded[0])
        for operation in (*QUESTIONS, *WRITES):
            pair = embedded if embedded[0].offers(operation.call(site.workload)) else served
            column[operation.name] = attempt(_growth, operation, *pair)
    worst = sorted((c.large / c.small, name) for name, c in column.items() if type(c) is Growth)
    grown = ", ".join(f"{name} {times:.1f}x" for times, name in worst[:-4:-1])
    say(f"{shape.title} on {database}, grown most: {grown}")
    return column | {_PEAK: embedded[0].peak()}


def _growth(operation, large, small):
    jobs = {"large": large.job(operation), "small": small.job(operation)}
    plan = {"seconds": 0.25, "warm_up": True} if large.stays_up else {"turns": 1}
    return Growth(**large.site.bench.medians(jobs, **plan))


def _slowest_as_of(embedded):
    """A median would hide the few answers that turn on the past of the lesson's whole family."""
    workload, slowest = embedded.site.workload, 0
    embedded.time(call("should_act", lesson_id(0)))  # untimed, since it loads the code
    for number in range(1, min(101, workload.shape.lessons)):
        asked = call("should_act", lesson_id(number), as_of=workload.moment())
        if (slowest := max(slowest, embedded.time(asked))) > _PATIENCE:
            break
    return slowest


def _whole_log(site):
    shape = site.workload.shape
    floor = CommandLine(site).time_bare_start() + time_scan(site.location)
    column = {_FLOOR: floor, _BYTES: size(site.location) / shape.projects / shape.project_events}
    return column | {each.name: attempt(_pass, site, each, floor) for each in WHOLE_LOG}


def _pass(site, operation, floor):
    command_line = CommandLine(site)
    return Pass(command_line.job(operation)(), floor, command_line.peak())
