"""Eval results with one row for each task, run with and without the lesson, as paired trials."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import partial
from typing import Any

from memory_service.transfer.conditions import as_resaved, condition_value, with_conditions
from memory_service.transfer.details import Details
from memory_service.transfer.items import Body, Item, fingerprint, read_each
from memory_service.transfer.table import Cell, Row, Table

_YES = ("1", "true", "yes", "y", "pass", "passed", "correct", "success")
_NO = ("0", "false", "no", "n", "fail", "failed", "incorrect", "wrong", "failure")
_OUTCOMES = dict.fromkeys(_YES, True) | dict.fromkeys(_NO, False)
_CELLS = {
    (True, False): "treated_only",
    (False, True): "control_only",
    (True, True): "both",
    (False, False): "neither",
}
_ONE_TRIAL_FOR_EACH = ("text", "model", "metric", "goal", "agent", "dataset")
_NAME_WIDTH = 15
_DIGITS = {cell: str(digit) for digit, cell in enumerate(_CELLS.values())}


@dataclass(frozen=True, slots=True)
class _Task:
    place: str
    cell: str
    fields: Body
    conditions: dict[str, Cell]


def trials_from_tasks(table: Table, details: Details) -> list[tuple[Item, str]]:
    """Each paired trial, with a digest of its rows that their order does not change."""
    runs = defaultdict(list)
    for task in read_each(table.rows, partial(_task, details)):
        runs[tuple(task.fields.get(name) for name in _ONE_TRIAL_FOR_EACH)].append(task)
    return [_trial(tasks) for tasks in runs.values()]


def _outcome(cell: Cell) -> bool:
    word = str(condition_value(cell, ";")).casefold()
    if word not in _OUTCOMES:
        raise ValueError(
            "is neither a pass nor a fail. Write 1 or 0; for scores, give each arm's mean, sd "
            "and total"
        )
    return _OUTCOMES[word]


def _task(details: Details, row: Row) -> _Task:
    cell = _CELLS[row.read("treated", _outcome), row.read("control", _outcome)]
    return _Task(row.place, cell, details.fields(row), details.conditions(row))


def _trial(tasks: list[_Task]) -> tuple[Item, str]:
    place = tasks[0].place if len(tasks) == 1 else f"{tasks[0].place} to {tasks[-1].place}"
    counts = Counter(task.cell for task in tasks)
    body = _shared([task.fields for task in tasks])
    if times := [task.fields["at"] for task in tasks if "at" in task.fields]:
        body["at"] = max(times)
    body["paired"] = {name: counts[name] for name in _CELLS.values()}
    body = with_conditions(body, _shared([task.conditions for task in tasks]), place)
    rows = [(_name(task), _DIGITS[task.cell]) for task in tasks]
    return Item(place, body, _listed(rows)), fingerprint(sorted(rows))


def _shared(mappings: list[dict[str, Any]]) -> dict[str, Any]:
    """What is the same for every task describes the trial; what differs only names a task."""
    return {
        name: value
        for name, value in mappings[0].items()
        if all(mapping.get(name) == value for mapping in mappings)
    }


def _name(task: _Task) -> int:
    """A task is known by all that its row says, apart from how it came out."""
    conditions = {name: as_resaved(value) for name, value in task.conditions.items()}
    return int(fingerprint((conditions, task.fields.get("at")))[:_NAME_WIDTH], 16)


def _listed(rows: list[tuple[int, str]]) -> str:
    """Rows with one name, as all have where no column names them, are told apart by their turn."""
    seen: Counter[int] = Counter()
    listed = []
    for name, outcome in rows:
        listed.append(f"{(name + seen[name]) % 16**_NAME_WIDTH:0{_NAME_WIDTH}x}{outcome}")
        seen[name] += 1
    return " ".join(sorted(listed))
