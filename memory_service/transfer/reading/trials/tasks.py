"""Results for each task, with and without the lesson, as paired trials.

A wide table has both arms in each row. A long one has a row for each run, and says its arm.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from math import fsum
from typing import Any, NamedTuple

from lessonledger.wire.transfers import IMPORT_AGENT

from ..results import ReadError, fingerprint, quoted
from ..tables.columns import PER_TASK
from ..tables.naming import Naming, listed
from ..tables.numbers import Numbers
from ..tables.table import Cell, Table
from .arms import ARM
from .conditions import as_resaved, check_conditions
from .details import Details
from .scores import Comparison, Task, read_scores
from .units import task_columns, task_names

# From the treated and control outcomes to the place of their count in `Paired`.
_DIGITS: dict[Hashable, str] = {(1, 0): "0", (0, 1): "1", (1, 1): "2", (0, 0): "3"}
_ONE_TRIAL_FOR_EACH = ("text", "model", "metric", "goal", "agent", "dataset")
_FINGERPRINT_DIGITS = 12

Columns = Mapping[str, list[Any]]


class Tasks(NamedTuple):
    outcomes: list[str]
    columns: dict[str, list[str]]
    """From the fingerprint of each column's name to those of its cells."""
    naming: list[str]
    """Those of the columns that name the task."""

    def as_text(self) -> str:
        """As `wire.transfers.Tasks` describes."""
        lines = (
            " ".join(["*" * (name in self.naming) + name, *cells])
            for name, cells in self.columns.items()
        )
        return "\n".join(["".join(self.outcomes), *lines])

    def in_any_order(self) -> list[str]:
        cells = (self.columns[name] for name in sorted(self.columns))
        return sorted(map("".join, zip(*cells, self.outcomes, strict=True)))


class PairedTrial(NamedTuple):
    place: str
    fields: dict[str, Any]
    tasks: Tasks
    totals: str


class TaskTable:
    def __init__(
        self, table: Table, defaults: Mapping[str, str], naming: Naming, errors: str | None
    ) -> None:
        self._table, self._naming, self._errors = table, naming, errors
        self._arms = table.columns.pop(ARM, [])
        scored = [naming.score(table.columns) or ""] if self._arms else list(PER_TASK)
        numbers = Numbers(table, scores=scored)
        scores = [read_scores(table, name, numbers, gaps_broke=bool(errors)) for name in scored]
        self._scores = scores[0], scores[-1]
        aside = [*scored, "error"] if self._arms else []
        others = {name: cells for name, cells in table.columns.items() if name not in aside}
        self._details = Details(replace(table, columns=others), numbers, defaults)
        table.raise_problems()
        conditions = self._details.conditions
        self._conditions = {n: conditions[n] for n in [*others, *conditions] if n in conditions}

    def trials(self) -> Iterator[PairedTrial]:
        runs = self._runs()
        if runs and all(map(self._has_one_arm, runs)):
            raise ReadError(self._why_nothing_pairs())
        for rows in runs:
            if self._has_one_arm(rows):
                self._table.warnings.append(
                    f"{self._span(rows)}: left out, since the other arm has no run of "
                    f"{self._subject(rows[0])}."
                )
            else:
                yield self._trial(rows)

    def _has_one_arm(self, rows: list[int]) -> bool:
        return bool(self._arms) and len(set(_cut(self._arms, rows))) < 2

    def _runs(self) -> list[list[int]]:
        """The rows of each trial."""
        runs = defaultdict(list)
        for row, setting in enumerate(zip(*self._settings().values(), strict=True)):
            runs[setting].append(row)
        return list(runs.values())

    def _settings(self) -> Columns:
        fields = self._details.fields
        settings = {name: fields[name] for name in _ONE_TRIAL_FOR_EACH if name in fields}
        if self._arms:
            settings |= {n: c for n, c in self._conditions.items() if n in ("benchmark", "scorer")}
        # The service takes these names in any case, so they must not split a task's runs here.
        for name in settings.keys() & {"model", "dataset"}:
            settings[name] = [cell and cell.casefold() for cell in settings[name]]
        return settings

    def _trial(self, rows: list[int]) -> PairedTrial:
        described, conditions = _only(rows, self._details.fields), _only(rows, self._conditions)
        naming = task_columns(conditions, self._naming, self._arms and _cut(self._arms, rows))
        tasks = self._tasks(rows, conditions, naming)
        fields = _shared(described) | {
            name: described[name][0] for name in ("model", "dataset") if name in described
        }
        comparison = Comparison(self._table, tasks, self._scores, fields, self._errors)
        fields |= comparison.measurements()
        fields["conditions"] = dict(sorted(_shared(conditions).items()))
        if "at" in described:
            fields["at"] = max(filter(None, described["at"]))
        check_conditions(self._table, {n: [v] for n, v in fields["conditions"].items()}, rows[:1])
        self._table.raise_problems()
        if self._arms:
            # A task's runs pair up in no order, so each task is kept as one row of its two means.
            outcomes = list(map(_outcome, *(map(_mean, arm) for arm in comparison.by_task)))
            firsts = [task.treated[0] for task in tasks]
            described = _only(firsts, {n: c for n, c in self._details.fields.items() if n != "at"})
            kept = (*naming, *fields["conditions"])
            conditions = _only(firsts, {name: self._conditions[name] for name in kept})
        else:
            outcomes = list(map(_outcome, *(_cut(each.values, rows) for each in self._scores)))
        known = Tasks(outcomes, _fingerprints(described, conditions), list(map(_short, naming)))
        name = fields.get("dataset") or fields["conditions"].get("benchmark")
        subject = f"{name}, {fields['model']}" if name else fields["model"]
        return PairedTrial(self._span(rows), fields, known, f"{subject}: {comparison.totals()}")

    def _tasks(self, rows: list[int], conditions: Columns, naming: list[str]) -> list[Task]:
        if self._arms and not naming:
            raise ReadError(
                "No column names the task, to pair the runs by. Pass --column task=NAME."
            )
        for row in rows if naming else ():
            if self._conditions[naming[0]][row] is None:
                self._table.refuse(row, naming[0], "is empty. Name the row's task")
        self._table.raise_problems()
        runs: dict[Hashable, list[int]] = defaultdict(list)
        names: Sequence[Hashable] = task_names(conditions, naming) or rows
        for row, name in zip(rows, names, strict=True):
            runs[name].append(row)
        if not self._arms:
            return [Task(each, each) for each in runs.values()]
        self._note_other_differences(rows, conditions)
        arms = self._arms
        tasks = [
            Task([row for row in each if arms[row]], [row for row in each if not arms[row]])
            for each in runs.values()
        ]
        return self._in_both_arms(tasks, naming)

    def _note_other_differences(self, rows: list[int], conditions: Columns) -> None:
        for name, cells in conditions.items():
            found = dict.fromkeys(zip(_cut(self._arms, rows), cells, strict=True))
            if len(found) == len(set(cells)) == 2 and None not in cells:
                self._table.warnings.append(
                    f"The arms also differ in {name} ({listed(cell for _, cell in found)}). "
                    "Whatever that did is put down to the lesson."
                )

    def _in_both_arms(self, tasks: list[Task], naming: list[str]) -> list[Task]:
        def shown(some: list[Task]) -> str:
            cells = self._conditions[naming[0]]
            return listed((cells[(task.treated or task.control)[0]] for task in some), most=3)

        treated_only = [task for task in tasks if not task.control]
        control_only = [task for task in tasks if not task.treated]
        if len(treated_only) + len(control_only) == len(tasks):
            raise ReadError(
                f"No task was run in both arms: one has {shown(treated_only)}, and the other "
                f"{shown(control_only)}. If tasks were assigned to arms at random, write each "
                "arm's totals in a trial table."
            )
        for lone, arm in ((treated_only, "with"), (control_only, "without")):
            if lone:
                self._table.warnings.append(
                    f"Tasks that were run only {arm} the lesson were left out, {len(lone):,} of "
                    f"{len(tasks):,}: {shown(lone)}."
                )
        return [task for task in tasks if task.treated and task.control]

    def _why_nothing_pairs(self) -> str:
        treated, control = self._subject(0), self._subject(len(self._table) - 1)
        return (
            f"The treated runs are of {treated}, but the control runs are of {control}. The two "
            "must differ only in the lesson."
        )

    def _subject(self, row: int) -> str:
        varying = {name: cells for name, cells in self._settings().items() if len(set(cells)) > 1}
        return " and ".join(f"{name} {quoted(cells[row])}" for name, cells in varying.items())

    def _span(self, rows: list[int]) -> str:
        first, last = self._table.places[rows[0]], self._table.places[rows[-1]]
        return first if len(rows) == 1 else f"{first} to {last}"


def _mean(values: list[float]) -> float | None:
    return fsum(values) / len(values) if values else None


@lru_cache(4096)
def _outcome(treated: float | None, control: float | None) -> str:
    return _DIGITS.get((treated, control)) or f"({_short(repr((treated, control)))})"


def _cut(cells: list[Any], rows: list[int]) -> list[Any]:
    return [cells[row] for row in rows]


def _only(rows: list[int], columns: Columns) -> Columns:
    """These rows of each column, without the columns that are empty in all of them."""
    parts = {name: _cut(values, rows) for name, values in columns.items()}
    return {name: values for name, values in parts.items() if values.count(None) < len(rows)}


def _shared(columns: Columns) -> dict[str, Any]:
    """The values that all tasks share, which describe the trial. The others only name a task."""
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
