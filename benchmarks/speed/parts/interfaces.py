"""Every operation through every interface that offers it, on the small store, beside its floor."""

from contextlib import closing
from typing import NamedTuple

from ..bench import attempt, say
from ..floors import BareDatabase
from ..interfaces import INTERFACES, Site
from ..operations import OPERATIONS
from ..results import Table, figure, ratio, side_by_side
from ..shapes import SMALL

START_UP, PEAK = "start-up", "peak MB"


class Cell(NamedTuple):
    ours: float
    floor: float


def every_interface(bench):
    bench.build(SMALL)
    cases = [(name, database) for name in INTERFACES for database in bench.databases]
    columns = bench.apart(_column, cases)

    def shown(name, row, show):
        found = [columns[name, database] for database in bench.databases]
        if all(column and row not in column for column in found):
            return ""
        return side_by_side([column and column.get(row) for column in found], show)

    floors = {name: str(each.floor) for name, each in OPERATIONS.items()} | {START_UP: ""}
    rows = [
        [row, floor, shown("Embedded", row, lambda cell: figure(cell.ours))]
        + [shown(name, row, lambda cell: ratio(*cell)) for name in INTERFACES]
        for row, floor in floors.items()
    ]
    rows.append([PEAK, "", "", *(shown(name, PEAK, figure) for name in INTERFACES)])
    yield Table("interfaces", ["Operation", "Floor's work", "Embedded, ms", *INTERFACES], rows)


def _column(bench, name, database):
    say(f"{name} on {database}")
    with (
        Site(bench, SMALL, database) as site,
        closing(BareDatabase(bench.new_database(database))) as bare,
    ):
        interface = INTERFACES[name](site)
        column = {
            operation.name: attempt(_cell, interface, operation, bare)
            for operation in OPERATIONS.values()
            if interface.offers(operation.call(site.workload))
        }
        starts = {"ours": interface.time_start, "floor": interface.time_bare_start}
        column[START_UP] = attempt(lambda: Cell(**bench.medians(starts)))
        return column | {PEAK: interface.peak()}


def _cell(interface, operation, bare):
    site, floor = interface.site, operation.floor
    jobs = {
        "ours": interface.job(operation),
        "floor": lambda: interface.time_bare(floor.requests) + bare.time(floor, site.location),
    }
    return Cell(**site.bench.medians(jobs, seconds=0.4, warm_up=interface.stays_up))
