"""From tables to trials, each with a key that says what it is."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from lessonledger.wire.transfers import IMPORT_AGENT
from lessonledger.wire.trials import NewTrial

from ..results import Keys, ReadError, Reading, quoted
from ..tables import columns
from ..tables.numbers import Numbers
from ..tables.stray_rows import drop_remarks, drop_totals
from ..tables.table import Table
from .conditions import as_resaved
from .details import Details
from .rows import trials_from_rows
from .tasks import trials_from_tasks


def read_trials(tables: Sequence[Table], defaults: Mapping[str, str]) -> Reading:
    reading, keys = Reading("trials", "trial table"), Keys()
    for table in tables:
        details, numbers = _prepared(table, defaults)
        if _is_per_task(table):
            for place, fields, tasks in trials_from_tasks(table, details):
                key = keys.of((_identity(fields), tasks.in_any_order()))
                reading.add(place, NewTrial(**fields, key=key))
                reading.tasks[key] = tasks.as_text()
        else:
            for place, fields in trials_from_rows(table, numbers, details):
                reading.add(place, NewTrial(**fields, key=keys.of(_identity(fields))))
        reading.warnings += [*table.warnings, *_overruled(table, defaults)]
    reading.warnings = list(dict.fromkeys(reading.warnings))
    if not reading.items:
        raise ReadError("The file holds no trials. Add a row for each beneath the column names.")
    if len(reading.tasks) == len(reading.items):
        reading.format = "per-task results"
    return reading


def _prepared(table: Table, defaults: Mapping[str, str]) -> tuple[Details, Numbers]:
    # `text` is the API's name for the lesson, but in per-task results it would be the task's.
    lacks_lesson = "lesson" not in (*table.columns, *defaults)
    if lacks_lesson and "text" in table.columns and not _is_per_task(table):
        table.columns["lesson"] = table.columns.pop("text")
    numbers = Numbers(table)
    drop_remarks(table)
    drop_totals(table, numbers)
    return Details(table, numbers, {"agent": IMPORT_AGENT, **defaults}), numbers


def _is_per_task(table: Table) -> bool:
    return columns.layouts_in(table.columns) == [columns.PER_TASK]


def _overruled(table: Table, defaults: Mapping[str, str]) -> Iterator[str]:
    for name, value in defaults.items():
        given = {str(cell).casefold() for cell in set(table.columns.get(name, ()))}
        if given - {"", value.casefold()}:
            yield f"--{name} {quoted(value)} was used only where the {name} column is empty."


def _identity(fields: dict[str, Any]) -> dict[str, Any]:
    """What a trial is, however it was saved and whichever needless flags came with it."""
    identity = fields | {
        "text": " ".join(fields["text"].split()).removesuffix("."),
        "model": fields["model"].casefold(),
        "metric": fields.get("metric", "success"),
        "goal": None,
        "conditions": {name: as_resaved(value) for name, value in fields["conditions"].items()},
    }
    identity.pop("family", None)
    return identity
