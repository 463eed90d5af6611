"""Tables with one trial in each row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any

from lessonledger.wire.trials import MAX_ARM, Arm, Paired

from ..tables import columns
from ..tables.numbers import Numbers
from ..tables.table import Cell, Table, has_value, required
from .conditions import check_conditions, condition_value
from .details import Details

Layout = tuple[str, ...]

_ARMS = ("treated", "control")


def trials_from_rows(
    table: Table, numbers: Numbers, details: Details
) -> Iterator[tuple[str, dict[str, Any]]]:
    """The place of each trial, and its fields."""
    measured: dict[str, list[Any]] = {}
    for layout, rows in _rows_by_layout(table).items():
        for name, values in _measurements(table, numbers, layout, rows).items():
            column = measured.setdefault(name, [None] * len(table))
            for row, value in zip(rows, values, strict=True):
                column[row] = value
    check_conditions(table, details.conditions, range(len(table)))
    table.raise_problems()
    fields: dict[str, Iterable[Any]] = (
        details.fields | measured | {"conditions": details.conditions_by_row()}
    )
    names = list(fields)
    for place, cells in zip(table.places, zip(*fields.values(), strict=True), strict=True):
        yield place, {n: value for n, value in zip(names, cells, strict=True) if value is not None}


def _rows_by_layout(table: Table) -> dict[Layout, Sequence[int]]:
    layouts = columns.layouts_in(table.columns)
    if len(layouts) == 1:
        return {layouts[0]: range(len(table))}
    rows: dict[Layout, list[int]] = {}
    for row in range(len(table)):
        filled = {name for name, cell in table.row(row).items() if has_value(cell)}
        if _events_are_padding(table.row(row)):
            filled.discard("treated_count")
        rows.setdefault(_layout_of(filled, layouts), []).append(row)
    return dict(rows)


def _events_are_padding(row: Mapping[str, Cell]) -> bool:
    """RevMan writes 0 in the columns that an outcome does not use."""
    zeros = {name for name, cell in row.items() if condition_value(cell, ";") == 0}
    has_spread = has_value(row.get("treated_sd", "")) and "treated_sd" not in zeros
    return has_spread and zeros.issuperset(("treated_count", "control_count"))


def _layout_of(filled: set[str], layouts: list[Layout]) -> Layout:
    """The layout of columns that a row fills, preferring pairs, which say most.

    If it fills none, this is the closest, so that the error can name what is missing.
    """
    if whole := [layout for layout in layouts if filled.issuperset(layout)]:
        return columns.PAIRED if columns.PAIRED in whole else whole[0]
    return max(layouts, key=lambda layout: len(filled.intersection(layout)))


def _measurements(
    table: Table, numbers: Numbers, layout: Layout, rows: Sequence[int]
) -> dict[str, list[Any]]:
    if layout == columns.PAIRED:
        return {"paired": list(_pairs(table, numbers, rows))}
    read_arms = {columns.COUNTS: _counts, columns.MEANS: _means, columns.YES_AND_NO: _yes_and_no}
    return {arm: list(read_arms[layout](table, numbers, rows, arm)) for arm in _ARMS}


def _counts(table: Table, numbers: Numbers, rows: Sequence[int], arm: str) -> Iterator[Arm | None]:
    counts = table.read(f"{arm}_count", required(numbers.count), rows)
    totals = table.read(f"{arm}_total", required(partial(numbers.count, least=1)), rows)
    for row, count, total in zip(rows, counts, totals, strict=True):
        if row not in table.problems and count > total:
            problem = f"is more than {arm}_total ({total}). Check that they are not swapped"
            table.refuse(row, f"{arm}_count", problem)
        yield None if row in table.problems else _counted_arm(count, total)


def _yes_and_no(
    table: Table, numbers: Numbers, rows: Sequence[int], arm: str
) -> Iterator[Arm | None]:
    cells = (table.read(f"{arm}_{n}", required(numbers.count), rows) for n in ("count", "noes"))
    for row, yeses, noes in zip(rows, *cells, strict=True):
        if row not in table.problems and not 1 <= yeses + noes <= MAX_ARM:
            table.refuse(row, f"{arm}_noes", f"makes an arm of {yeses + noes:,} runs. Correct it")
        yield None if row in table.problems else _counted_arm(yeses, yeses + noes)


@lru_cache(4096)
def _counted_arm(count: int, total: int) -> Arm:
    return Arm(count=count, total=total)


def _means(table: Table, numbers: Numbers, rows: Sequence[int], arm: str) -> Iterator[Arm | None]:
    means = table.read(f"{arm}_mean", required(numbers.number), rows)
    sds = table.read(f"{arm}_sd", required(numbers.spread), rows)
    totals = table.read(f"{arm}_total", required(partial(numbers.count, least=2)), rows)
    for row, mean, sd, total in zip(rows, means, sds, totals, strict=True):
        yield None if row in table.problems else Arm(mean=mean, sd=sd, total=total)


def _pairs(table: Table, numbers: Numbers, rows: Sequence[int]) -> Iterator[Paired | None]:
    cells = [table.read(name, required(numbers.count), rows) for name in columns.PAIRED]
    for row, *counts in zip(rows, *cells, strict=True):
        if row not in table.problems and not 1 <= sum(counts) <= MAX_ARM:
            table.problems[row] = (
                f"{table.places[row]}: {', '.join(columns.PAIRED)} add up to {sum(counts):,} "
                f"tasks, and a trial has from 1 to {MAX_ARM:,}. Correct them, or delete the row."
            )
        yield None if row in table.problems else Paired(*counts)
