"""Eval results with one row for each task, run with and without the lesson, as paired trials."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, NamedTuple

from lessonledger.wire.transfers import IMPORT_AGENT
from lessonledger.wire.trials import Paired

from ..results import fingerprint
from ..tables.table import Cell, Table, required
from .conditions import as_resaved, check_conditions, condition_value
from .details import Details

_YES = ("1", "true", "yes", "y", "pass", "passed", "correct", "success")
_NO = ("0", "false", "no", "n", "fail", "failed", "incorrect", "wrong", "failure")
_OUTCOMES = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
# From the treated and control outcomes to the place of their count in `Paired`.
_DIGITS = {(True, False): "0", (False, True): "1", (True, True): "2", (False, False): "3"}
_ONE_TRIAL_FOR_EACH = ("text", "model", "metric", "goal", "agent", "dataset")
_FINGERPRINT_DIGITS = 12

Columns = Mapping[str, list[Any]]


class Tasks(NamedTuple):
    outcomes: str
    columns: dict[str, list[str]]
    """From the fingerprint of each column's name to those of its cells."""

    def as_text(self) -> str:
        """As `wire.transfers.Tasks` describes."""
        lines = (" ".join([name, *cells]) for name, cells in self.columns.items())
        return "\n".join([self.outcomes, *lines])

    def in_any_order(self) -> list[str]:
        cells = (self.columns[name] for name in sorted(self.columns))
        return sorted(map("".join, zip(*cells, self.outcomes, strict=True)))


def trials_from_tasks(
    table: Table, details: Details
) -> Iterator[tuple[str, dict[str, Any], Tasks]]:
    """The place of each paired trial, its fields, and its tasks."""
    treated, control = (table.read(arm, required(_outcome)) for arm in ("treated", "control"))
    table.raise_problems()
    for rows in _runs(details):
        first, last = table.places[rows[0]], table.places[rows[-1]]
        outcomes = "".join([_DIGITS[treated[row], control[row]] for row in rows])
        described, conditions = _only(rows, details.fields), _only(rows, details.conditions)
        fields = _shared(described)
        fields["paired"] = Paired(*map(outcomes.count, _DIGITS.values()))
        fields["conditions"] = _shared(conditions)
        if "at" in described:
            fields["at"] = max(filter(None, described["at"]))
        check_conditions(table, {n: [v] for n, v in fields["conditions"].items()}, rows[:1])
        table.raise_problems()
        place = first if len(rows) == 1 else f"{first} to {last}"
        yield place, fields, Tasks(outcomes, _fingerprints(described, conditions))


def _outcome(cell: Cell) -> bool:
    word = str(condition_value(cell, ";")).casefold()
    if word not in _OUTCOMES:
        raise ValueError(
            "is neither a pass nor a fail. Write 1 or 0; for scores, give each arm's mean, sd "
            "and total"
        )
    return _OUTCOMES[word]


def _runs(details: Details) -> list[list[int]]:
    settings = (details.fields[name] for name in _ONE_TRIAL_FOR_EACH if name in details.fields)
    runs = defaultdict(list)
    for row, setting in enumerate(zip(*settings, strict=True)):
        runs[setting].append(row)
    return list(runs.values())


def _only(rows: list[int], columns: Columns) -> Columns:
    """These rows of each column, without the columns that are empty in all of them."""
    parts = {name: [values[row] for row in rows] for name, values in columns.items()}
    return {name: values for name, values in parts.items() if values.count(None) < len(rows)}


def _shared(columns: Columns) -> dict[str, Any]:
    """What is the same for every task describes the trial; what differs only names a task."""
    return {name: each[0] for name, each in columns.items() if len(set(each)) == 1}


def _fingerprints(described: Columns, conditions: Columns) -> dict[str, list[str]]:
    """Every column that can tell one task from another."""
    naming = {f":{name}": described[name] for name in ("at", "dataset") if name in described}
    if described["agent"][0] != IMPORT_AGENT:
        naming[":agent"] = described["agent"]
    columns = {**conditions, **naming}
    return {_short(name): list(map(_short, values)) for name, values in columns.items()}


@lru_cache(4096, typed=True)
def _short(value: Cell) -> str:
    return fingerprint(as_resaved(value))[:_FINGERPRINT_DIGITS]
