"""A large import and restore through the commands, beside a bare start and a bare insert."""

from contextlib import closing

import numpy as np

from tests.servers import COMMAND

from ..floors import BareDatabase, bare_start
from ..interfaces.command_line import write_csv
from ..results import within
from ..shapes import Shape
from ..timing import Commands, milliseconds


def trial_table(bench):
    """A file of trials, and how many it holds."""
    shape = Shape("", 50, bench.sized(100_000, least=100), agents=20, models=3, maps=100)
    path = bench.new_folder() / "trials.csv"
    write_csv(path, shape, shape.trial_bodies(np.random.default_rng(0), shape.trials))
    return path, shape.trials


def import_and_restore(bench):
    trials, count = trial_table(bench)
    runs = bench.apart(_round_trip, [(trials, database) for database in bench.databases])
    for (_, database), (floor, commands) in runs.items():
        for command, (taken, peak) in commands.items():
            what = f"`{command}` of {count:,} trials, on {database} (peak {peak:.0f} MB)"
            yield within(what, taken / 1000, "bare start + insert", floor / 1000, unit="s")


def _round_trip(bench, trials, database):
    store, export = bench.new_database(database), bench.new_folder() / "log.jsonl"
    imported = _run("import", trials, "--db", store)
    with export.open("wb") as file:
        _run("export", "--db", store, output=file)
    restored = _run("restore", export, "--db", bench.new_database(database))
    return _floor(bench.new_database(database), export), {"import": imported, "restore": restored}


def _run(*arguments, **options):
    commands = Commands()
    return commands.time(*COMMAND, *arguments, **options), commands.peak


def _floor(location, export):
    rows = [(line,) for line in export.read_text(encoding="utf-8").splitlines()]
    with closing(BareDatabase(location)) as bare:
        return Commands().time(*bare_start(location)) + milliseconds(bare.insert, rows)
