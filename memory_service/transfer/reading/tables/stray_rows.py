"""Rows that people put among or beneath their data: units, totals and footnotes."""

import re
from collections.abc import Collection
from functools import partial
from operator import add

from ..results import ReadError, quoted
from . import columns
from .naming import Naming
from .numbers import Numbers
from .table import Cell, Table

Row = dict[str, Cell]

_TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?:?|overall:?", re.IGNORECASE)
_MAYBE_TOTAL = re.compile(r"\b(?:totals?|sum|all|pooled|average|mean)\b", re.IGNORECASE)
_AVERAGE = re.compile(
    r"((grand |overall )?(totals?|average|avg|mean)|overall|sum|all tasks|(pass |success )rate):?",
    re.IGNORECASE,
)
_UNIT = re.compile(r"-|n|count|[(\[].*[)\]]", re.IGNORECASE)
# Below this many rows, a last row may well equal the sum of the others by chance.
_ROWS_BEYOND_CHANCE = 5


def drop_remarks(table: Table, measured: Collection[str] = columns.MEASUREMENTS) -> None:
    stray, end = {}, len(table)
    while end and _is_remark(table.row(end - 1)):
        end -= 1
        stray[end] = "a note with no measurements"
    if end and _is_units(table.row(0), measured):
        stray[0] = "a row of units"
    table.leave_out(stray)


def drop_run_remarks(table: Table, naming: Naming) -> None:
    """Footnotes and averages at the foot of a table with one score in each row."""
    variant, scores = naming.variant(table.columns), [naming.score(table.columns) or ""]
    # With no variant beside it, a lone cell may as well be a task whose run left no score.
    if variant and len(table):
        # A first row that names a variant is a run, even if its score is an N or a dash.
        drop_remarks(table, () if variant in table.row(0) else scores)
    drop_averages(table, scores)


def drop_averages(table: Table, scores: Collection[str]) -> None:
    """Last rows of per-task results that sum up the others, and would pass for partial credit."""
    stray, end = {}, len(table)
    while end and _is_average(table.row(end - 1), scores):
        end -= 1
        stray[end] = "a row that sums up the others"
    # A word that every row has is no label.
    table.leave_out(stray if end else {})


def drop_totals(table: Table, numbers: Numbers) -> None:
    """A totals row read as a trial would count all the evidence twice."""
    counted = [name for name in table.columns if name in columns.MEASUREMENTS - columns.FRACTIONAL]
    counts = [table.read(name, partial(_number_or_zero, numbers)) for name in counted]
    overall = at_last_total = (0.0,) * len(counted)
    totals, above, adds_up = dict[int, str](), list[int](), False
    for row, values in enumerate(zip(*counts, strict=True)):
        adds_up = overall in (values, tuple(map(add, at_last_total, values))) and any(values)
        if adds_up and _is_labelled_total(table, row, above):
            totals[row], at_last_total = "a totals row", overall
        else:
            above.append(row)
            overall = tuple(map(add, overall, values))
    if len(above) > 1 and above[-1] == len(table) - 1:
        _refuse_doubtful_total(table, adds_up and len(above) > _ROWS_BEYOND_CHANCE)
    table.leave_out(totals)


def _is_units(row: Row, names: Collection[str]) -> bool:
    measured = [str(cell) for name, cell in row.items() if name in names]
    return bool(measured) and all(
        _UNIT.fullmatch(cell) and not any(map(str.isdigit, cell)) for cell in measured
    )


def _is_average(row: Row, scores: Collection[str]) -> bool:
    figures = [str(row.get(name, "")) for name in scores]
    is_figure = (any(map(str.isdigit, each)) and each not in ("0", "1") for each in figures)
    labels = (cell for name, cell in row.items() if name not in columns.DETAILS)
    return any(is_figure) and any(_AVERAGE.fullmatch(str(cell)) for cell in labels)


def _is_remark(row: Row) -> bool:
    cell = next(iter(row.values()), None)
    return len(row) == 1 and isinstance(cell, str) and not cell.replace(".", "").isdigit()


def _number_or_zero(numbers: Numbers, cell: Cell) -> float:
    try:
        return numbers.number(cell)
    except ValueError:
        return 0.0


def _labels(table: Table, row: int) -> dict[str, str]:
    cells = table.row(row).items()
    return {name: str(cell) for name, cell in cells if name not in columns.MEASUREMENTS}


def _total_label(table: Table, row: int) -> str | None:
    """The word "Total" in a column that does not say so all the way down."""
    for name, label in _labels(table, row).items():
        if _TOTAL.fullmatch(label) and name != "metric" and table.columns[name][0] != label:
            return label
    return None


def _is_task(row: Row) -> bool:
    """A task's ones and zeros equal the sums above them too often to mean anything."""
    return all(str(row.get(name)) in ("0", "1") for name in columns.PER_TASK)


def _is_labelled_total(table: Table, row: int, above: list[int]) -> bool:
    """Whether a row that equals the sum of those above says that it is one, or has no name."""
    if _total_label(table, row):
        return True
    if len(above) < 2 or _is_task(table.row(row)):
        return False
    labels, usual = _labels(table, row), _labels(table, above[-1])
    if not labels:
        return all(_labels(table, other) for other in above)
    return any(
        _MAYBE_TOTAL.search(text) for name, text in labels.items() if text != usual.get(name)
    )


def _refuse_doubtful_total(table: Table, adds_up: bool) -> None:
    if _is_task(table.row(-1)):
        return
    if label := _total_label(table, -1):
        raise ReadError(
            f"{table.places[-1]}: {quoted(label)} looks like a totals row, but is not the sum of "
            "the rows above. Delete it, or rename it if it is a trial."
        )
    if adds_up:
        raise ReadError(
            f"{table.places[-1]}: this is the sum of the rows above. Delete it if it is a totals "
            "row, or move it up if it is a trial."
        )
