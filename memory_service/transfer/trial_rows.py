"""Tables with one trial in each row."""

from functools import partial

from lessonledger.wire.trials import MAX_ARM
from memory_service.transfer import columns
from memory_service.transfer.conditions import with_conditions
from memory_service.transfer.details import Details
from memory_service.transfer.items import Body, Item, ReadError, read_each
from memory_service.transfer.numbers import Numbers
from memory_service.transfer.table import Row, Table

_ARMS = ("treated", "control")


def trials_from_rows(table: Table, numbers: Numbers, details: Details) -> list[Item]:
    layouts = columns.layouts_in(table.names)
    return read_each(table.rows, partial(_trial, layouts, numbers, details))


def _trial(layouts: list[tuple[str, ...]], numbers: Numbers, details: Details, row: Row) -> Item:
    # Where a table has several layouts, a row's is the one that it fills; counts before means.
    filled = [layout for layout in layouts if all(name in row.cells for name in layout)]
    nearest = max(layouts, key=lambda layout: sum(name in row.cells for name in layout))
    layout = columns.PAIRED if columns.PAIRED in filled else next(iter(filled), nearest)
    if layout == columns.PAIRED:
        measurements = {"paired": _paired(row, numbers)}
    else:
        read_arm = _counts if layout == columns.COUNTS else _means
        measurements = {arm: read_arm(row, arm, numbers) for arm in _ARMS}
    body = details.fields(row) | measurements
    return Item(row.place, with_conditions(body, details.conditions(row), row.place))


def _counts(row: Row, arm: str, numbers: Numbers) -> Body:
    count, total = row.read(f"{arm}_count", numbers.count), row.read(f"{arm}_total", numbers.size)
    if count > total:
        raise row.error(
            f"{arm}_count", f"is more than {arm}_total ({total}). Check that they are not swapped"
        )
    return {"count": count, "total": total}


def _means(row: Row, arm: str, numbers: Numbers) -> Body:
    return {
        "mean": row.read(f"{arm}_mean", numbers.number),
        "sd": row.read(f"{arm}_sd", numbers.spread),
        "total": row.read(f"{arm}_total", partial(numbers.count, least=2)),
    }


def _paired(row: Row, numbers: Numbers) -> Body:
    counts = {name: row.read(name, numbers.count) for name in columns.PAIRED}
    if not 1 <= sum(counts.values()) <= MAX_ARM:
        raise ReadError(
            f"{row.place}: {', '.join(counts)} add up to {sum(counts.values()):,} tasks, and a "
            f"trial has from 1 to {MAX_ARM:,}. Correct them, or delete the row."
        )
    return counts
