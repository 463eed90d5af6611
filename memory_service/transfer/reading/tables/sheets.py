"""Tables from delimited text and from workbooks."""

import csv
from collections.abc import Iterator
from datetime import date, datetime, time
from functools import partial
from pathlib import Path

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ..results import ReadError, quoted
from ..text import lines_of, tidy
from .table import (
    Cell,
    Line,
    Table,
    best_header,
    table_from_lines,
)

SEPARATORS = ",;\t|"


def delimited_table(text: str) -> Table:
    """The separator is the one under which the header's names appear."""
    separator = max(SEPARATORS, key=partial(_header_rank, text))
    return table_from_lines(_lines(text, separator, strict=True), separator)


def names_trial_columns(text: str) -> bool:
    return any(_header_rank(text, separator)[1] > 1 for separator in SEPARATORS)


def _header_rank(text: str, separator: str) -> tuple[bool, int]:
    return best_header(_lines(text, separator, strict=False))[0]


def _lines(text: str, separator: str, *, strict: bool) -> Iterator[Line]:
    # Eval results often keep a whole transcript in a cell.
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    reader = csv.reader(lines_of(text), delimiter=separator, skipinitialspace=True, strict=strict)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield f"row {number}", list(map(tidy, cells))
    except csv.Error as error:
        if strict:
            raise ReadError(
                f"row {number + 1}: the quotes do not pair up ({error}). Put the whole value "
                'in quotes, and write a quote inside it as "".'
            ) from None


def workbook_tables(path: Path) -> list[Table]:
    """One table for each visible sheet that holds trials."""
    merges = path.suffix.lower() != ".ods"  # calamine cannot list the merged cells of these.
    try:
        with CalamineWorkbook.from_path(path) as workbook:
            sheets = {
                sheet.name: _sheet_lines(
                    workbook.get_sheet_by_name(sheet.name, load_merged_cells=merges)
                )
                for sheet in workbook.sheets_metadata
                if sheet.visible == SheetVisibleEnum.Visible
            }
    except CalamineError as error:
        raise ReadError(f"The workbook cannot be opened ({error}). Save it again.") from None

    ranks = {name: best_header(lines)[0] for name, lines in sheets.items() if lines}
    # A sheet that nearly has the columns is a mistake to report, not a cover page to pass over.
    chosen = [name for name, (whole, known) in ranks.items() if whole or known > 2]
    if not chosen:
        return [table_from_lines(sheets[max(ranks, key=ranks.__getitem__)] if ranks else [])]
    tables = [table_from_lines(sheets[name]) for name in chosen]
    tables[0].warnings += [
        f"Sheet {quoted(name)} has no trial columns, so it was left out."
        for name in ranks
        if name not in chosen
    ]
    return tables


def _sheet_lines(sheet: CalamineSheet) -> list[Line]:
    grid = [[_cell(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell merged down several rows, such as their lesson, belongs to each of them.
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        for row in grid[top + 1 : bottom + 1]:
            row[left : left + 1] = grid[top][left : left + 1]
    return [(f"sheet {quoted(sheet.name)}, row {n}", row) for n, row in enumerate(grid, 1)]


def _cell(value: object) -> Cell:
    if isinstance(value, float) and value.is_integer():
        return int(value)
    if isinstance(value, int | float):
        return value
    if isinstance(value, date | datetime | time):
        return value.isoformat()
    return tidy(str(value))
