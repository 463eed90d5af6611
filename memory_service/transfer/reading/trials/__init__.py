"""From tables to trials, each with a key that says what it is."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from lessonledger.wire.transfers import IMPORT_AGENT
from lessonledger.wire.trials import NewTrial

from ..choices import Choices
from ..results import Keys, ReadError, Reading, quoted
from ..tables import columns
from ..tables.naming import Naming, listed
from ..tables.numbers import Numbers
from ..tables.stray_rows import drop_averages, drop_remarks, drop_totals
from ..tables.table import Table
from .arms import ARM
from .conditions import as_resaved
from .details import Details
from .rows import trials_from_rows
from .tasks import TaskTable
from .units import refuse_counts_of_repeats

_ROWS_LOOKED_AT = 1_000


def read_trials(
    tables: Sequence[Table], defaults: Mapping[str, str], naming: Naming, choices: Choices
) -> Reading:
    reading, keys = Reading("trials", "trial table"), Keys()
    given = {"agent": IMPORT_AGENT, **defaults}
    for table in tables:
        if ARM not in table.columns:
            _drop_stray_rows(table)
        if ARM in table.columns or _is_per_task(table):
            for trial in TaskTable(table, given, naming, choices.errors).trials():
                key = keys.of((_identity(trial.fields), trial.tasks.in_any_order()))
                reading.add(trial.place, NewTrial(**trial.fields, key=key))
                reading.tasks[key] = trial.tasks.as_text()
                reading.totals.append(trial.totals)
        else:
            rows = _one_for_each_row(table, given)
            opening = list(islice(rows, _ROWS_LOOKED_AT))
            if naming.tasks != []:
                refuse_counts_of_repeats([fields for _, fields in opening])
            for place, fields in chain(opening, rows):
                reading.add(place, NewTrial(**fields, key=keys.of(_identity(fields))))
        reading.warnings += [*table.warnings, *_overruled(table, defaults)]
    reading.warnings = list(dict.fromkeys(reading.warnings))
    if not reading.items:
        raise ReadError("The file holds no trials. Add a row for each beneath the column names.")
    if len(reading.tasks) == len(reading.items):
        reading.format = "per-task results"
    return reading


def _drop_stray_rows(table: Table) -> None:
    drop_remarks(table)
    if _is_per_task(table):
        drop_averages(table, columns.PER_TASK)
    drop_totals(table, Numbers(table))


def _one_for_each_row(
    table: Table, defaults: Mapping[str, str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    # `text` is the API's name for the lesson.
    if "lesson" not in (*table.columns, *defaults) and "text" in table.columns:
        table.columns["lesson"] = table.columns.pop("text")
    if len(analyses := set(table.columns.get("analysis_name", ()))) > 1:
        raise ReadError(
            f"These are several of RevMan's analyses: {listed(sorted(map(str, analyses)))}. Keep "
            "the rows of one, or if each is of another outcome, pass --column metric=analysis_name."
        )
    numbers = Numbers(table)
    return trials_from_rows(table, numbers, Details(table, numbers, defaults))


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
