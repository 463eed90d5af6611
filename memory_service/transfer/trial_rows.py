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
    layout = layouts[0] if len(layouts) == 1 else _layout_of(row, layouts)
    if layout == columns.PAIRED:
        measurements = {"paired": _paired(row, numbers)}
    else:
        read_arm = _counts if layout == columns.COUNTS else _means
        measurements = {arm: read_arm(row, arm, numbers) for arm in _ARMS}
    body = details.fields(row) | measurements
    return Item(row.place, with_conditions(body, details.conditions(row), row.place))


def _layout_of(row: Row, layouts: list[tuple[str, ...]]) -> tuple[str, ...]:
    """The one that the row fills, pairs first since they say most; else the nearest, to report."""
    filled = [layout for layout in layouts if all(map(row.has, layout))]
    if filled:
        return columns.PAIRED if columns.PAIRED in filled else filled[0]
    return max(layouts, key=lambda layout: sum(map(row.has, layout)))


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
