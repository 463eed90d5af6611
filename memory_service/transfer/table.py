"""A table of named cells, whatever kind of file it came from."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from memory_service.transfer import columns
from memory_service.transfer.items import ReadError, quoted

Cell = str | int | float | bool
Line = tuple[str, list[Cell]]
"""A row of a sheet before its columns have names: its place, and its cells."""

T = TypeVar("T")

HEADER_SEARCH_ROWS = 100
_NO_VALUE = frozenset(("na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "–", "—"))


@dataclass(slots=True)
class Row:
    """The cells of a row that are not empty."""

    place: str
    cells: dict[str, Cell]
    # Named as conditions by the file itself, so that one called "model" is not the model.
    conditions: dict[str, Cell] = field(default_factory=dict)

    def has(self, column: str) -> bool:
        """Whether the cell holds a value, and not a mark for none such as R's NA."""
        cell = self.cells.get(column)
        return cell.casefold() not in _NO_VALUE if isinstance(cell, str) else cell is not None

    def error(self, column: str, problem: str) -> ReadError:
        value = self.cells.get(column)
        subject = "the cell" if value is None else quoted(value)
        return ReadError(f"{self.place}, column {column}: {subject} {problem}.")

    def read(self, column: str, parse: Callable[[Cell], T]) -> T:
        """Parse a cell. `parse` raises ValueError with the words that follow the cell's value."""
        if column not in self.cells:
            raise self.error(column, "is empty. Fill it in, or delete the row")
        try:
            return parse(self.cells[column])
        except ValueError as problem:
            raise self.error(column, str(problem)) from None


@dataclass(slots=True)
class Table:
    names: list[str]
    rows: list[Row]
    separator: str = ""
    warnings: list[str] = field(default_factory=list)

    def column(self, name: str) -> Iterator[Cell]:
        return (row.cells[name] for row in self.rows if name in row.cells)


def header_rank(cells: Sequence[Cell]) -> tuple[bool, int]:
    """How much a row looks like the header: whether it is whole, and its measurement columns."""
    names = {columns.column_name(str(cell)) for cell in cells}
    layouts = columns.layouts_in(names)
    # "Treated" and "Control" may only be titles above the real header, which then outranks them.
    return bool(layouts), len(names & columns.MEASUREMENTS)


def best_header(lines: Sequence[Line]) -> tuple[tuple[bool, int], int]:
    """The rank and the index of the first row that looks most like the header."""
    ranks = [header_rank(cells) for _, cells in lines[:HEADER_SEARCH_ROWS]] or [(False, 0)]
    return max(ranks), ranks.index(max(ranks))


def table_from_lines(lines: Sequence[Line], separator: str = "") -> Table:
    """Find the header beneath any titles, and name the cells of the rows below it."""
    (whole, known), start = best_header(lines)
    if not known:
        raise ReadError(f"No row names the columns of a trial table. {columns.EXPECTED}")
    place, header = lines[start]
    names = [columns.column_name(str(cell)) for cell in header]
    if not whole:
        missing = ", ".join(columns.missing_columns(names))
        raise ReadError(f"{place}: the header lacks {missing}. {columns.EXPECTED}")
    while not names[-1]:
        names.pop()
    # pandas and R write their row numbers under an empty heading, later read as "Unnamed: 0".
    if names[0] == "unnamed_0":
        names[0] = ""
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ReadError(f"{place}: two columns are named {repeated[0]}. Rename or delete one.")

    body = [line for line in lines[start + 1 :] if line[1] != header]
    table = Table([name for name in names if name], [], separator)
    table.rows = [row for line in body if (row := _named(line, names)).cells]
    for index, name in enumerate(names):
        if not name and any(cells[index : index + 1] not in ([], [""]) for _, cells in body):
            table.warnings.append(f"Column {index + 1} has no name, so it was left out.")
    return table


def _named(line: Line, names: list[str]) -> Row:
    place, cells = line
    for index, cell in enumerate(cells[len(names) :], len(names) + 1):
        if cell != "":
            raise ReadError(
                f"{place}, column {index}: {quoted(cell)} lies beyond the last named column. "
                "Name its column, or put quotes round the value that holds a separator."
            )
    return Row(place, {n: cell for n, cell in zip(names, cells, strict=False) if n and cell != ""})
