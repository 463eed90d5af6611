"""From tables to keyed trials."""

from collections.abc import Mapping, Sequence

from memory_service.transfer import columns
from memory_service.transfer.conditions import as_resaved
from memory_service.transfer.details import Details
from memory_service.transfer.items import Body, Item, ReadError, Reading, give_keys, quoted
from memory_service.transfer.numbers import Numbers
from memory_service.transfer.stray_rows import drop_remarks, drop_totals
from memory_service.transfer.table import Table
from memory_service.transfer.task_results import trials_from_tasks
from memory_service.transfer.trial_rows import trials_from_rows


def read_trials(tables: Sequence[Table], defaults: Mapping[str, str]) -> Reading:
    items: list[Item] = []
    runs: list[tuple[Item, str]] = []
    for table in tables:
        _accept_text_as_lesson(table, defaults)
        numbers = Numbers(table)
        drop_remarks(table)
        drop_totals(table, numbers)
        if not table.rows:
            continue
        details = Details(table, numbers, {"agent": "import", **defaults})
        if columns.layouts_in(table.names) == [columns.PER_TASK]:
            runs += trials_from_tasks(table, details)
        else:
            items += trials_from_rows(table, numbers, details)
        table.warnings += _overruled(table, defaults)

    label = "trial table" if items else "per-task results"
    if not items and not runs:
        raise ReadError("The file holds no trials. Add a row for each beneath the column names.")
    give_keys(items, (_identity(item.body) for item in items))
    give_keys([item for item, _ in runs], ((_identity(item.body), rows) for item, rows in runs))
    items += [item for item, _ in runs]
    return Reading("trials", label, items, [w for table in tables for w in table.warnings])


def _accept_text_as_lesson(table: Table, defaults: Mapping[str, str]) -> None:
    """`text` is the API's name for the lesson; in per-task results it would be the task's."""
    per_task = columns.layouts_in(table.names) == [columns.PER_TASK]
    if "text" in table.names and "lesson" not in (*table.names, *defaults) and not per_task:
        table.names[table.names.index("text")] = "lesson"
        for row in table.rows:
            if "text" in row.cells:
                row.cells["lesson"] = row.cells.pop("text")


def _overruled(table: Table, defaults: Mapping[str, str]) -> list[str]:
    return [
        f"--{name} {quoted(value)} was used only where the {name} column is empty."
        for name, value in defaults.items()
        if any(str(cell).casefold() != value.casefold() for cell in table.column(name))
    ]


def _identity(body: Body) -> Body:
    """What a trial is, however it was saved and whichever needless flags came with it."""
    conditions = {name: as_resaved(value) for name, value in body.get("conditions", {}).items()}
    return body | {
        "text": " ".join(body["text"].split()).removesuffix("."),
        "model": body["model"].casefold(),
        "metric": body.get("metric", "success"),
        "goal": None,
        "conditions": conditions,
    }
