"""Tables from text with commas, semicolons, tabs or bars between the cells."""

import csv
from collections.abc import Iterator
from functools import partial

from ..results import ReadError
from ..text import lines_of, tidy
from .naming import Naming
from .table import Line, Rank, Table, best_header, table_from_lines

SEPARATORS = ",;\t|"


def delimited_table(text: str, naming: Naming) -> Table:
    """The separator is the one under which the header's names appear."""
    separator = max(SEPARATORS, key=partial(_header_rank, text, naming))
    return table_from_lines(_lines(text, separator, strict=True), naming, separator)


def names_trial_columns(text: str, naming: Naming) -> bool:
    return any(_header_rank(text, naming, separator).known > 1 for separator in SEPARATORS)


def _header_rank(text: str, naming: Naming, separator: str) -> Rank:
    return best_header(_lines(text, separator, strict=False), naming)[0]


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
