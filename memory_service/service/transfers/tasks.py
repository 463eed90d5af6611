"""The tasks of a paired trial, and how they stand to those of a run that was imported before."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from lessonledger.wire.transfers import OUTCOME

SAME_RESULTS = 0.9
"""Files that agree this often are taken for the same results, touched up."""

Name = tuple[str, ...]


class Tasks(NamedTuple):
    """The rows of a per-task file, in their order, parsed from a `wire.transfers.Tasks`."""

    outcomes: list[str]
    columns: dict[str, list[str]]
    """From the fingerprint of each column's name to those of its cells."""
    naming: list[str]
    """Those of the columns that name the task."""

    @classmethod
    def parse(cls, text: str) -> "Tasks":
        outcomes, *lines = text.split("\n")
        columns = {name: cells for name, *cells in map(str.split, lines)}
        return cls(
            OUTCOME.findall(outcomes),
            {name.lstrip("*"): cells for name, cells in columns.items()},
            [name[1:] for name in columns if name.startswith("*")],
        )

    def names(self, columns: list[str]) -> list[Name]:
        cells = (self.columns[column] for column in columns)
        return list(zip(*cells, strict=True)) or [()] * len(self.outcomes)


class Overlap(NamedTuple):
    """What two runs have in common, in numbers of rows."""

    shared: int
    agreeing: int
    """Of the shared rows, those that came out the same."""
    doubtful: bool
    """One run holds all the other's results in another order, which may well be chance."""


def overlap(old: Tasks, new: Tasks) -> Overlap:
    """A task is known by its cells in the columns that both runs have.

    Rows with one name may come in any order. But where a few names cover many rows, any long run
    holds the results of a short one, so such rows are matched in their order.
    """
    columns = sorted(old.columns.keys() & new.columns.keys())
    old_names, new_names = old.names(columns), new.names(columns)
    shared = _in_both(old_names, new_names)
    old_rows = list(zip(old_names, old.outcomes, strict=True))
    new_rows = list(zip(new_names, new.outcomes, strict=True))
    agreeing = _in_both(old_rows, new_rows)
    if not shared or len(set(old_names) & set(new_names)) ** 2 >= shared:
        return Overlap(shared, agreeing, doubtful=False)
    if agreeing == len(old_rows) == len(new_rows):
        return Overlap(shared, agreeing, doubtful=False)
    in_turn = _in_both(_numbered(old_rows), _numbered(new_rows))
    return Overlap(shared, in_turn, in_turn < agreeing == min(len(old_rows), len(new_rows)))


def tasks_run_again(old: Tasks, new: Tasks) -> int:
    """How many of the new run's tasks the old one has too, whatever came of them."""
    columns = [column for column in new.naming if column in old.columns]
    names = set(new.names(columns))
    if not columns or len(names) < len(set(new.names(new.naming))):
        return 0
    return len(names.intersection(old.names(columns)))


def _in_both(first: Iterable[object], second: Iterable[object]) -> int:
    return (Counter(first) & Counter(second)).total()


def _numbered(rows: list[tuple[Name, str]]) -> Iterator[tuple[Name, int, str]]:
    seen: Counter[Name] = Counter()
    for name, outcome in rows:
        seen[name] += 1
        yield name, seen[name], outcome
