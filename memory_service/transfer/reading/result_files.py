"""From a file or folder of results, and perhaps a second for the control arm, to trials."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from .choices import Choices
from .evals import Run, run_in_archive, run_in_folder, run_in_json
from .results import ReadError, Reading, quoted
from .tables import columns
from .tables.delimited import delimited_table, names_trial_columns
from .tables.naming import Naming
from .tables.records import Record, field_names, json_records, record_table
from .tables.table import Table
from .tables.workbooks import workbook_tables
from .text import check_size, read_text
from .trials import read_trials
from .trials.arms import SIZE, side_by_side, split_by_variant, two_runs, variants_in
from .trials.conditions import folded
from .unknown import refuse_other_kinds

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
JSON = (".json", ".jsonl", ".ndjson")
DELIMITED = (".csv", ".tsv")

_RECORDS_LOOKED_AT = 100


class _Found(NamedTuple):
    tables: list[Table]
    naming: Naming
    tool: str | None = None


def read_results(path: Path, defaults: Mapping[str, str], choices: Choices) -> Reading | None:
    """None if the path holds no results, and so may hold lessons."""
    asked = Naming(choices.columns, defaults.get("metric", ""))
    if (found := _find(path, asked)) is None:
        return None
    tables, naming, tool = found
    if not all(naming.is_long(table.columns) for table in tables):
        if choices.treated or choices.control:
            raise ReadError(
                "--treated and --control are for files with one score in each row, and this one "
                "has both arms in each. To say which column is which, pass --column OURS=THEIRS."
            )
        return read_trials(tables, defaults, naming, choices)
    if choices.control and _is_second_run(choices.control, tables[0], naming):
        if (control := Path(choices.control)).samefile(path):
            raise ReadError("--control names this very file, so both arms are the same run.")
        other, names = _control_run(control, asked), (path.name, control.name)
        tables = [two_runs(_only(tables), _only(other.tables), names, naming, choices.treated)]
    else:
        tables = [split_by_variant(table, naming, choices, tool) for table in tables]
    if tool and len(set(tables[0].columns.get("model", ()))) == 1:
        # The environment's default model says nothing about which model this log is of.
        defaults = {name: value for name, value in defaults.items() if name != "model"}
        if choices.model:
            tables[0].columns["model"] = [choices.model] * len(tables[0])
    if SIZE in tables[0].columns:
        tables = [side_by_side(tables[0])]
    reading = read_trials(tables, defaults, naming, choices)
    reading.format = f"{tool} results" if tool else reading.format
    return reading


def _find(path: Path, naming: Naming) -> _Found | None:
    suffix = path.suffix.lower()
    if path.is_dir():
        return _of_tool(run_in_folder(path), naming)
    if suffix == ".eval":
        return _of_tool(run_in_archive(path), naming)
    if suffix in WORKBOOKS:
        check_size(path)
        return _Found(workbook_tables(path, naming), naming)
    refuse_other_kinds(path)
    if not (text := read_text(path)).strip():
        raise ReadError("The file is empty. Export it again.")
    if suffix in JSON or (suffix not in DELIMITED and _opens_as_json(text)):
        return _in_json(path, json_records(text), naming)
    if suffix in DELIMITED or names_trial_columns(text, naming):
        return _Found([delimited_table(text, naming)], naming)
    return None


def _opens_as_json(text: str) -> bool:
    return text.lstrip().removeprefix("[").lstrip().startswith("{")


def _in_json(path: Path, records: Iterator[Record], naming: Naming) -> _Found | None:
    opening = list(islice(records, _RECORDS_LOOKED_AT))
    if opening and (run := run_in_json(path, opening[0], chain(opening[1:], records))):
        return _of_tool(run, naming)
    if _are_results(opening, naming):
        return _Found([record_table(chain(opening, records), naming)], naming)
    if len(opening) == 1 and isinstance(wrapper := opening[0][1], dict):
        shared = {name: v for name, v in wrapper.items() if not isinstance(v, list | dict)}
        lists = {
            name: [(f"item {n}", shared | item) for n, item in enumerate(items, 1)]
            for name, items in wrapper.items()
            if isinstance(items, list) and all(isinstance(item, dict) for item in items)
        }
        found = [each for each in lists.values() if _are_results(each[:_RECORDS_LOOKED_AT], naming)]
        if len(found) == 1:
            return _Found([record_table(found[0], naming)], naming)
    return None


def _are_results(records: list[Record], naming: Naming) -> bool:
    names = naming.names(field_names(records))
    # A memory that mem0 found has an id and a score too.
    is_long = naming.is_long(names) and "memory" not in names
    return is_long or not columns.MEASUREMENTS.isdisjoint(names)


def _of_tool(run: Run | None, naming: Naming) -> _Found | None:
    """Read an eval tool's log. `naming` may pick the score, and the result uses our names."""
    return None if run is None else _Found([run.table(naming)], Naming(), run.tool)


def _is_second_run(control: str, table: Table, naming: Naming) -> bool:
    """A folder that happens to be named after one of the file's variants is not."""
    variants = variants_in(table, naming)
    if len(variants) > 1 and (folded(control) in variants or not Path(control).exists()):
        return False
    if not len(table):
        raise ReadError("The file holds no results. Add a row for each beneath the column names.")
    if not Path(control).exists():
        raise ReadError(f"--control: there is no file {quoted(control)}, and this is only one run.")
    return True


def _control_run(path: Path, naming: Naming) -> _Found:
    try:
        found = _find(path, naming)
        if not found or not all(found.naming.is_long(table.columns) for table in found.tables):
            raise ReadError("This is not one run, with a task and a score in each row.")
    except ReadError as error:
        raise error.within("--control" if path.is_dir() else path.name) from None
    return found


def _only(tables: list[Table]) -> Table:
    if len(tables) > 1:
        raise ReadError("A run must be one sheet of its workbook. Hide or delete the others.")
    return tables[0]
