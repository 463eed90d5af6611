"""Every operation through every interface that offers it, on the small store, beside its floor."""

from contextlib import closing
from typing import NamedTuple

from ..bench import POSTGRES, SQLITE, attempt, say
from ..floors import BareDatabase
from ..interfaces import INTERFACES, Site
from ..operations import OPERATIONS
from ..results import Table, figure, ratio, shown
from ..shapes import SMALL

START_UP, PEAK = "start-up", "peak MB"


class Cell(NamedTuple):
    ours: float
    floor: float


def every_interface(bench):
    bench.build(SMALL)
    cases = {name: (name, SQLITE) for name in INTERFACES}
    if POSTGRES in bench.databases:
        cases[f"HTTP on {POSTGRES}"] = "HTTP", POSTGRES
    found = bench.apart(_column, cases.values())
    columns = [found[case] for case in cases.values()]

    def cell(column, row, show):
        return "" if column and row not in column else shown(column and column[row], show)

    floors = {name: str(each.floor) for name, each in OPERATIONS.items()} | {START_UP: ""}
    rows = [
        [row, floor, cell(columns[0], row, lambda each: figure(each.ours))]
        + [cell(column, row, lambda each: ratio(*each)) for column in columns[1:]]
        for row, floor in floors.items()
    ]
    rows.append([PEAK, "", *(cell(column, PEAK, figure) for column in columns)])
    header = ["Operation", "Floor's work", "Embedded, ms", *list(cases)[1:]]
    yield Table("interfaces", header, rows)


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
    plan = {"seconds": 0.4, "warm_up": True} if interface.stays_up else {"turns": 2}
    return Cell(**site.bench.medians(jobs, **plan))
