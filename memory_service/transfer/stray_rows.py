"""Rows that people put among or beneath their data: units, totals and footnotes."""

import re
from operator import add

from memory_service.transfer import columns
from memory_service.transfer.items import ReadError, quoted
from memory_service.transfer.numbers import Numbers
from memory_service.transfer.table import Row, Table

_TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?:?|overall:?", re.IGNORECASE)
_MAYBE_TOTAL = re.compile(r"\b(?:totals?|sum|all|pooled|average|mean)\b", re.IGNORECASE)
_UNIT = re.compile(r"-|n|count|[(\[].*[)\]]", re.IGNORECASE)
# Below this many rows, a last row may well equal the sum of the others by chance.
_ROWS_BEYOND_CHANCE = 5


def drop_remarks(table: Table) -> None:
    rows = table.rows
    while rows and len(rows[-1].cells) == 1 and _is_remark(rows[-1]):
        table.warnings.append(f"{rows.pop().place}: a note with no measurements was left out.")
    if rows and _is_units(rows[0]):
        table.warnings.append(f"{rows.pop(0).place}: a row of units was left out.")


def drop_totals(table: Table, numbers: Numbers) -> None:
    """A totals row read as a trial would count all the evidence twice."""
    counted = [name for name in table.names if name in columns.MEASUREMENTS - columns.FRACTIONAL]
    overall = since_total = [0.0] * len(counted)
    rows, table.rows = table.rows, []
    for row in rows:
        values = [_number_or_zero(row, name, numbers) for name in counted]
        adds_up = any(values) and values in (overall, since_total)
        if adds_up and _is_labelled_total(row, table.rows):
            table.warnings.append(f"{row.place}: a totals row was left out.")
            since_total = [0.0] * len(counted)
            continue
        if row is rows[-1] and table.rows:
            _refuse_doubtful_total(row, table.rows, adds_up)
        table.rows.append(row)
        overall = list(map(add, overall, values))
        since_total = list(map(add, since_total, values))


def _is_units(row: Row) -> bool:
    measured = [str(cell) for name, cell in row.cells.items() if name in columns.MEASUREMENTS]
    return bool(measured) and all(
        _UNIT.fullmatch(cell) and not any(map(str.isdigit, cell)) for cell in measured
    )


def _is_remark(row: Row) -> bool:
    (cell,) = row.cells.values()
    return isinstance(cell, str) and not cell.replace(".", "").isdigit()


def _number_or_zero(row: Row, name: str, numbers: Numbers) -> float:
    try:
        return numbers.number(row.cells.get(name, 0))
    except ValueError:
        return 0.0


def _labels(row: Row) -> dict[str, str]:
    return {name: str(cell) for name, cell in row.cells.items() if name not in columns.MEASUREMENTS}


def _total_label(row: Row, first: Row) -> str | None:
    """The word "Total" in a column that does not say so all the way down."""
    for name, label in _labels(row).items():
        if _TOTAL.fullmatch(label) and name != "metric" and first.cells.get(name) != label:
            return label
    return None


def _is_task(row: Row) -> bool:
    """A task's ones and zeros equal the sums above them too often to mean anything."""
    return all(str(row.cells.get(name)) in ("0", "1") for name in columns.PER_TASK)


def _is_labelled_total(row: Row, above: list[Row]) -> bool:
    """Whether a row that equals the sum of those above says that it is one, or has no name."""
    if _total_label(row, above[0]):
        return True
    if len(above) < 2 or _is_task(row):
        return False
    labels, usual = _labels(row), _labels(above[-1])
    own = [label for name, label in labels.items() if label != usual.get(name)]
    return any(map(_MAYBE_TOTAL.search, own)) or (not labels and all(map(_labels, above)))


def _refuse_doubtful_total(last: Row, above: list[Row], adds_up: bool) -> None:
    if _is_task(last):
        return
    if label := _total_label(last, above[0]):
        raise ReadError(
            f"{last.place}: {quoted(label)} looks like a totals row, but is not the sum of the "
            "rows above. Delete it, or rename it if it is a trial."
        )
    if adds_up and len(above) >= _ROWS_BEYOND_CHANCE:
        raise ReadError(
            f"{last.place}: this is the sum of the rows above. Delete it if it is a totals row, "
            "or move it up if it is a trial."
        )
