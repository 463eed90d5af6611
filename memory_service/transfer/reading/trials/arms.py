"""Which rows had the lesson, where each row is one run of one task."""

import re
from collections.abc import Sequence

from ..choices import Choices
from ..results import ReadError, quoted
from ..tables.naming import Naming, listed
from ..tables.stray_rows import drop_run_remarks
from ..tables.table import Cell, Table, has_value
from .conditions import folded

ARM = ":treated"
"""The column that says which arm a row is in. No user's heading begins with a colon."""
SIZE = ":of"
"""In an eval tool's totals, the number of tasks that a row's score is out of."""

_CONTROL = re.compile(r"control|baseline|none|off|(without|no)([ _-]?(lesson|skill|rule)s?)?")
_TREATED = re.compile(r"treated|treatment|on|lesson|with([ _-]?(lesson|skill|rule)s?)?")


def variants_in(table: Table, naming: Naming, *, surely: bool = False) -> dict[str, list[int]]:
    """The rows of each variant, by its name in lower case."""
    column = naming.variant(table.columns, surely=surely)
    rows: dict[str, list[int]] = {}
    for row, cell in enumerate(table.columns[column] if column else ()):
        rows.setdefault(folded(cell), []).append(row)
    return rows


def split_by_variant(table: Table, naming: Naming, choices: Choices, tool: str | None) -> Table:
    """The rows of the two variants that are compared."""
    column = naming.variant(table.columns)
    drop_run_remarks(table, naming)
    variants = variants_in(table, naming)
    if column is None or len(variants) < 2:
        raise ReadError(
            f"This is one run{f' of {tool}' if tool else ''}, and a lesson is judged by two. Name "
            "the run that lacked it: import WITH --control WITHOUT --lesson TEXT."
            + ("" if tool else " If a column tells the two apart, pass --column variant=NAME.")
        )
    for row in variants.get("", ()):
        table.refuse(row, column, "is empty. Name the row's variant")
    table.raise_problems()
    shown = {name: table.columns[column][rows[0]] for name, rows in variants.items()}
    treated, control = _compared(shown, column, choices)
    if others := [name for key, name in shown.items() if key not in (treated, control)]:
        table.warnings.append(f"Other variants were left out: {listed(others)}.")
    compared = _taken(table, [*variants[treated], *variants[control]], without=column)
    return _with_arms(compared, len(variants[treated]))


def two_runs(
    treated: Table, control: Table, files: tuple[str, str], naming: Naming, variant: str | None
) -> Table:
    """One table of both, under the column names of the first."""
    if files[0] == files[1]:
        files = ("the treated run", "the control run")
    runs = [_one_run(treated, naming, variant, files[0]), _one_run(control, naming, None, files[1])]
    score, other_score = (naming.score(run.columns) or "score" for run in runs)
    if score in runs[1].columns:
        other_score = score
    runs[1].columns[score] = runs[1].columns.pop(other_score)
    names = dict.fromkeys(name for run in runs for name in run.columns)
    both = Table(
        [f"{file}, {place}" for file, run in zip(files, runs, strict=True) for place in run.places],
        {n: [c for run in runs for c in run.columns.get(n, [""] * len(run))] for n in names},
        treated.separator if treated.separator == control.separator else "",
        [*treated.warnings, *control.warnings],
    )
    return _with_arms(both, len(runs[0]))


def side_by_side(table: Table) -> Table:
    """Two runs' totals as a trial table, with a row for each benchmark."""
    if "" in table.columns[SIZE]:
        raise ReadError(
            "Only one of the runs logged its samples. Run the other with --log_samples."
        )
    names = [name for name in table.columns if name not in (ARM, SIZE, "task", "score", "error")]
    arms: dict[tuple[Cell, ...], dict[bool, int]] = {}
    for row, subject in enumerate(zip(*(table.columns[name] for name in names), strict=True)):
        arms.setdefault(subject, {})[bool(table.columns[ARM][row])] = row
    lone = [row for rows in arms.values() if len(rows) < 2 for row in rows.values()]
    if lone:
        subject = tuple(table.columns[name][lone[0]] for name in names)
        raise ReadError(
            f"{table.places[lone[0]]}: the other run has no totals for {listed(subject)}."
        )
    totals = _taken(table, [rows[True] for rows in arms.values()], without=None)
    totals.columns = {name: totals.columns[name] for name in names}
    for arm, is_treated in (("treated", True), ("control", False)):
        for ours, column in (("count", "score"), ("total", SIZE)):
            cells = table.columns[column]
            totals.columns[f"{arm}_{ours}"] = [cells[rows[is_treated]] for rows in arms.values()]
    return totals


def _one_run(table: Table, naming: Naming, variant: str | None, file: str) -> Table:
    drop_run_remarks(table, naming)
    column = naming.variant(table.columns, surely=True)
    variants = variants_in(table, naming, surely=True)
    if column is None or len(variants) < 2:
        return _taken(table, range(len(table)), without=column)
    shown = {name: table.columns[column][rows[0]] for name, rows in variants.items()}
    if variant is None:
        raise ReadError(
            f"{file} holds several variants: {listed(shown.values())}. To compare two of them, "
            "pass their names as --treated and --control."
        )
    return _taken(table, variants[_named(variant, shown, "--treated")], without=column)


def _compared(variants: dict[str, Cell], column: str, choices: Choices) -> tuple[str, str]:
    """The treated variant and the control. Of two, naming either is enough."""
    treated = choices.treated and _named(choices.treated, variants, "--treated")
    control = choices.control and _named(choices.control, variants, "--control")
    if len(variants) == 2 and not (treated or control):
        yes = ("1", "true", "yes") if column == "treated" else ()
        for one, other in (list(variants), list(variants)[::-1]):
            if one in yes or (_TREATED.fullmatch(one) and _CONTROL.fullmatch(other)):
                treated = one
    if len(variants) == 2 and bool(treated) != bool(control):
        (other,) = variants.keys() - {treated or control}
        treated, control = treated or other, control or other
    if not treated or not control or treated == control:
        raise ReadError(
            f"The file holds these variants: {listed(variants.values())}. Name the one that had "
            "the lesson with --treated, and the one that lacked it with --control."
        )
    return treated, control


def _named(given: str, variants: dict[str, Cell], flag: str) -> str:
    """A variant may be a whole prompt, so any part that only one of them has will do."""
    name = folded(given)
    found = [name] if name in variants else [each for each in variants if name in each]
    if len(found) != 1:
        raise ReadError(
            f"{flag}: {quoted(given)} does not name one of the variants, which are "
            f"{listed(variants.values())}."
        )
    return found[0]


def _taken(table: Table, rows: Sequence[int], without: str | None) -> Table:
    kept = {n: [cells[row] for row in rows] for n, cells in table.columns.items() if n != without}
    return Table([table.places[row] for row in rows], kept, table.separator, table.warnings)


def _with_arms(table: Table, treated: int) -> Table:
    """The treated rows come first. Those of the control need not name the lesson they lacked."""
    table.columns[ARM] = [row < treated for row in range(len(table))]
    lessons = table.columns.get("lesson", [])
    if len(set(lessons[:treated])) == 1:
        lessons[treated:] = [each if has_value(each) else lessons[0] for each in lessons[treated:]]
    return table
