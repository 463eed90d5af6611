"""A table of named columns, whatever kind of file it came from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, compress, islice, pairwise, zip_longest
from typing import Any, NamedTuple

from ..results import ReadError, quoted
from ..unknown import refuse_known_fields, unknown_table
from . import columns
from .naming import Naming

Cell = str | int | float | bool
"""An empty cell is the empty string."""
Line = tuple[str, list[Cell]]
"""A row of a sheet before its columns have names: its place, and its cells."""

HEADER_SEARCH_ROWS = 100
_LINES_AT_ONCE = 500
_ARM_TITLES = {"control": "control"} | dict.fromkeys(
    ("experimental", "intervention", "treated", "treatment"), "treated"
)
_FIGURES = ("events", "count", "total", "n", "mean", "sd")
_NO_VALUE = frozenset(
    ("", "na", "n/a", "#n/a", "<na>", "nan", "nat", "null", "none", "-", "–", "—")
)


@dataclass(slots=True)
class Table:
    places: list[str]
    """Where each row is in its file, such as "row 7"."""
    columns: dict[str, list[Cell]]
    separator: str = ""
    warnings: list[str] = field(default_factory=list)
    problems: dict[int, str] = field(default_factory=dict)
    """The first problem of each row. Reading goes on, so that one error can list them all."""

    def __len__(self) -> int:
        return len(self.places)

    def row(self, row: int) -> dict[str, Cell]:
        return {name: cells[row] for name, cells in self.columns.items() if cells[row] != ""}

    def read(
        self, column: str, parse: Callable[[Cell], Any], rows: Sequence[int] | None = None
    ) -> list[Any]:
        """Parse a column, or some of its rows. A cell that is refused gives None.

        `parse` raises ValueError with the words that follow the cell's value in the message.
        """
        refused = set()

        @lru_cache(4096, typed=True)  # A column repeats a few values many times.
        def parsed(cell: Cell) -> object:
            try:
                return parse(cell)
            except ValueError as problem:
                refused.add(cell)
                return problem

        cells = self.columns[column]
        values = list(map(parsed, cells if rows is None else map(cells.__getitem__, rows)))
        for place, value in enumerate(values if refused else ()):
            if isinstance(value, ValueError):
                self.refuse(place if rows is None else rows[place], column, str(value))
                values[place] = None
        return values

    def refuse(self, row: int, column: str, problem: str) -> None:
        cell = self.columns[column][row]
        subject = "the cell" if cell == "" else quoted(cell)
        self.problems.setdefault(row, f"{self.places[row]}, column {column}: {subject} {problem}.")

    def raise_problems(self) -> None:
        if self.problems:
            raise ReadError(*(self.problems[row] for row in sorted(self.problems)))

    def leave_out(self, rows: dict[int, str]) -> None:
        """Remove rows, with a warning that says what each was."""
        self.warnings += [f"{self.places[row]}: {what} was left out." for row, what in rows.items()]
        if rows:
            kept = [row not in rows for row in range(len(self))]
            self.places = list(compress(self.places, kept))
            self.columns = {name: list(compress(c, kept)) for name, c in self.columns.items()}


def has_value(cell: Cell) -> bool:
    """Whether a cell is neither empty nor a mark for no value, such as R's NA."""
    return not isinstance(cell, str) or cell.casefold() not in _NO_VALUE


def required(parse: Callable[[Cell], Any]) -> Callable[[Cell], Any]:
    def parse_filled(cell: Cell) -> Any:
        if cell == "":
            raise ValueError("is empty. Fill it in, or delete the row")
        return parse(cell)

    return parse_filled


class Rank(NamedTuple):
    """How much a row looks like the header."""

    whole: bool = False
    """Whether it names a whole set of measurement columns, or a task and a score."""
    known: int = 0
    """How many of those it names."""
    is_long: bool = False
    words: int = 0
    """Of a row that is not whole: its cells that could be names, to say what the table has."""


def best_header(lines: Iterable[Line], naming: Naming) -> tuple[Rank, int]:
    """The rank and the index of the first row that looks most like the header."""
    opening = _under_titles(list(islice(lines, HEADER_SEARCH_ROWS)))
    ranks = [_header_rank(cells, naming) for _, cells in opening] or [Rank()]
    # A row of data may happen to say "task" and "passed", but only below the real header.
    first_whole = next((n for n, rank in enumerate(ranks) if rank.whole), len(ranks))
    ranks = [Rank() if rank.is_long and n > first_whole else rank for n, rank in enumerate(ranks)]
    return max(ranks), ranks.index(max(ranks))


def _header_rank(cells: Sequence[Cell], naming: Naming) -> Rank:
    names = set(naming.names(map(str, cells)))
    if naming.is_long(names):
        return Rank(whole=True, known=2, is_long=True)
    # "Treated" and "Control" may only be titles above the real header, which then outranks them.
    whole, known = bool(columns.layouts_in(names)), len(names & columns.MEASUREMENTS)
    return Rank(whole, known, words=0 if whole else sum(name[:1].isalpha() for name in names))


def _under_titles(lines: list[Line]) -> list[Line]:
    """RevMan's tables say Events and Total twice, beneath "Experimental" and "Control"."""
    joined = lines[:1]
    for (_, above), (place, cells) in pairwise(lines):
        arms = [arm for cell in above if (arm := _ARM_TITLES.get(str(cell).casefold()))]
        named = list(cells)
        for figure in _FIGURES if sorted(arms) == ["control", "treated"] else ():
            found = [n for n, cell in enumerate(cells) if str(cell).casefold() == figure]
            for n, arm in zip(found, arms, strict=True) if len(found) == len(arms) else ():
                named[n] = f"{arm} {figure}"
        joined.append((place, named))
    return joined


def table_from_lines(lines: Iterable[Line], naming: Naming, separator: str = "") -> Table:
    """Find the header beneath any titles, and sort the cells below it into columns."""
    lines = iter(lines)
    opening = list(islice(lines, HEADER_SEARCH_ROWS))
    start, names = _header(opening, naming)
    header = opening[start][1]
    body = (line for line in chain(opening[start + 1 :], lines) if line[1] != header)
    places, grid = _transposed(body, names)
    table = Table(places, {}, separator)
    for number, (name, cells) in enumerate(zip(names, grid, strict=True), 1):
        if name:
            table.columns[name] = cells
        elif cells.count("") < len(cells):
            table.warnings.append(f"Column {number} has no name, so it was left out.")
    return table


def _header(lines: list[Line], naming: Naming) -> tuple[int, list[str]]:
    rank, start = best_header(lines, naming)
    place, header = _under_titles(lines)[start] if lines else ("", [])
    headings = list(map(str, header))
    names = naming.names(headings)
    naming.check(headings)
    refuse_known_fields(headings, readable=rank.whole)
    if not rank.whole:
        raise unknown_table(f"{place}: the header", headings, names)
    while not names[-1]:
        names.pop()
    # pandas and R write their row numbers under an empty heading, later read as "Unnamed: 0".
    if names[0] == "unnamed_0":
        names[0] = ""
    if repeated := [name for name in names if name and names.count(name) > 1]:
        raise ReadError(f"{place}: two columns are named {repeated[0]}. Rename or delete one.")
    return start, names


def _transposed(lines: Iterable[Line], names: list[str]) -> tuple[list[str], list[list[Cell]]]:
    places: list[str] = []
    grid: list[list[Cell]] = [[] for _ in names]
    filled = (line for line in lines if _is_filled(line, names))
    while chunk := list(islice(filled, _LINES_AT_ONCE)):
        places += (place for place, _ in chunk)
        # The names lead, so that there is a column for each even where all rows are short.
        parts = zip_longest(names, *(cells for _, cells in chunk), fillvalue="")
        for column, part in zip(grid, parts, strict=False):
            column += part[1:]
    return places, grid


def _is_filled(line: Line, names: list[str]) -> bool:
    place, cells = line
    for index in range(len(names), len(cells)):
        if cells[index] != "":
            raise ReadError(
                f"{place}, column {index + 1}: {quoted(cells[index])} lies beyond the last named "
                "column. Name its column, or put quotes round the value that holds a separator."
            )
    named = list(compress(cells, names))
    return named.count("") < len(named)
