"""Rows that people put among or beneath their data: totals and footnotes."""

import re

from memory_service.transfer import columns
from memory_service.transfer.items import ReadError, quoted
from memory_service.transfer.numbers import Numbers
from memory_service.transfer.table import Row, Table

_TOTAL = re.compile(r"(?:grand |sub-? ?)?totals?:?|overall:?", re.IGNORECASE)
_MAYBE_TOTAL = re.compile(r".*\b(?:totals?|sum|all|pooled|average|mean)\b.*", re.IGNORECASE)
# Below this many rows, a last row may equal the sum of the others by chance.
_ROWS_BEYOND_CHANCE = 5


def drop_footers(table: Table, numbers: Numbers) -> None:
    """A totals row read as a trial would count all the evidence twice."""
    measured = [name for name in table.names if name in columns.MEASUREMENTS]
    rows = table.rows
    while rows and len(rows[-1].cells) == 1 and _is_remark(rows[-1]):
        table.warnings.append(f"{rows.pop().place}: a note with no measurements was left out.")

    counted = [name for name in measured if name not in columns.FRACTIONAL]
    overall = since_total = [0.0] * len(counted)
    table.rows = []
    for row in rows:
        values = [_number_or_zero(row, name, numbers) for name in counted]
        adds_up = any(values) and values in (overall, since_total)
        if adds_up and _is_summary(row, table.rows, last=row is rows[-1]):
            table.warnings.append(f"{row.place}: a totals row was left out.")
            since_total = [0.0] * len(counted)
            continue
        if row is rows[-1] and table.rows and (label := _total_label(row, table.rows[0])):
            raise ReadError(
                f"{row.place}: {quoted(label)} looks like a totals row, but is not the sum of the "
                "rows above. Delete it, or rename it if it is a trial."
            )
        table.rows.append(row)
        overall = [sum(pair) for pair in zip(overall, values, strict=True)]
        since_total = [sum(pair) for pair in zip(since_total, values, strict=True)]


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


def _is_summary(row: Row, above: list[Row], *, last: bool) -> bool:
    """Whether a row that equals the sum of those above is their total and not a coincidence."""
    if _total_label(row, above[0]):
        return True
    if len(above) < 2:
        return False
    labels, usual = _labels(row), _labels(above[-1])
    if any(_MAYBE_TOTAL.fullmatch(v) for name, v in labels.items() if v != usual.get(name)):
        return len(labels) < len(usual) or (last and len(labels) == 1)
    sizes_add_up = "treated_total" in row.cells or "both" in row.cells
    unlabelled = bool(usual) and not labels
    return last and (unlabelled or (sizes_add_up and len(above) >= _ROWS_BEYOND_CHANCE))
