"""Tables from the sheets of xlsx, xls and ods files."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime, time
from pathlib import Path
from xml.etree import ElementTree
from zipfile import ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from ..results import ReadError, quoted
from ..text import tidy
from .naming import Naming
from .table import Cell, Line, Table, best_header, table_from_lines

Merge = tuple[tuple[int, int], tuple[int, int]]
"""The row and column of a merged cell's first corner, and of its last."""

_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def workbook_tables(path: Path, naming: Naming) -> list[Table]:
    """One table for each visible sheet that holds trials."""
    try:
        sheets = dict(_visible_sheets(path))
    except (CalamineError, ElementTree.ParseError) as error:
        raise ReadError(f"The workbook cannot be opened ({error}). Save it again.") from None

    ranks = {name: best_header(lines, naming)[0] for name, lines in sheets.items() if lines}
    # A sheet that nearly has the columns is a mistake to report, not a cover page to pass over.
    chosen = [name for name, rank in ranks.items() if rank.whole or rank.known > 2]
    # Beside trials, a sheet of single runs is most likely what they were added up from.
    chosen = [name for name in chosen if not ranks[name].is_long] or chosen
    if not chosen:
        return [
            table_from_lines(sheets[max(ranks, key=ranks.__getitem__)] if ranks else [], naming)
        ]
    tables = [table_from_lines(sheets[name], naming) for name in chosen]
    tables[0].warnings += [
        f"Sheet {quoted(name)} has no trial columns, so it was left out."
        for name in ranks
        if name not in chosen
    ]
    return tables


def _visible_sheets(path: Path) -> Iterator[tuple[str, list[Line]]]:
    with CalamineWorkbook.from_path(path) as workbook:
        ods = _ods_merges(path) if path.suffix.lower() == ".ods" else None
        for each in workbook.sheets_metadata:
            if each.visible == SheetVisibleEnum.Visible:
                sheet = workbook.get_sheet_by_name(each.name, load_merged_cells=ods is None)
                merges = sheet.merged_cell_ranges if ods is None else ods.get(each.name)
                yield each.name, _sheet_lines(sheet, merges or ())


def _ods_merges(path: Path) -> dict[str | None, list[Merge]]:
    """By sheet. calamine lists the merged cells of the other formats only."""
    with ZipFile(path) as archive:
        content = archive.read("content.xml")
    if b"number-rows-spanned" not in content:
        return {}
    sheets = ElementTree.fromstring(content).iter(f"{_ODS}table")
    return {sheet.get(f"{_ODS}name"): list(_merges_in(sheet)) for sheet in sheets}


def _merges_in(sheet: ElementTree.Element) -> Iterator[Merge]:
    top = 0
    for row in sheet.iter(f"{_ODS}table-row"):
        left = 0
        for cell in row:
            if (height := int(cell.get(f"{_ODS}number-rows-spanned", 1))) > 1:
                yield (top, left), (top + height - 1, left)
            left += int(cell.get(f"{_ODS}number-columns-repeated", 1))
        top += int(row.get(f"{_ODS}number-rows-repeated", 1))


def _sheet_lines(sheet: CalamineSheet, merges: Iterable[Merge]) -> list[Line]:
    grid = [[_cell(value) for value in row] for row in sheet.to_python(skip_empty_area=False)]
    # A cell merged down several rows, such as their lesson, belongs to each of them.
    for (top, left), (bottom, _) in merges:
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
