"""Which rows of a per-task table are runs of the same task."""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from ..results import ReadError
from ..tables.naming import MAYBE_TASK, TASK, Naming, bare, listed
from .conditions import folded

_REPEAT = re.compile(
    r"(epoch|repeat|repetition|rep|replicate|attempt|seed|run|trial|rollout|iteration|round|sample)"
    r"(id|idx|index|no|number)?"
)
# Tasks are often numbered afresh in each of these.
_GROUP = re.compile(r"benchmark|suite|subset|split|subject|category|domain|repo|topic")
_TRAIT = re.compile(r"difficulty|level|type|kind|tags?|language|scorer")
_NUMBERING = ("id", "idx", "index")
_FEWEST_TASKS, _MOST_REPEATS = 5, 32

Columns = Mapping[str, Sequence[Any]]


def task_columns(columns: Columns, naming: Naming, arms: Sequence[Any] = ()) -> list[str]:
    """The columns that together name a task. With none, each row is a task of its own.

    `columns` are in the file's order. In a long table, `arms` gives each row's arm.
    """
    clues = _Clues(columns, arms)
    names = naming.tasks
    if names is None:
        names = clues.by_usual_names() or clues.by_first_column()
    elif unknown := [name for name in names if name not in columns]:
        raise ReadError(f"--column: {listed(unknown)} cannot name a task, or is empty.")
    return list(dict.fromkeys([*names, *clues.groups])) if names else []


class _Clues:
    def __init__(self, columns: Columns, arms: Sequence[Any]) -> None:
        self._columns, self._arms = columns, arms
        self._varying = [name for name, cells in columns.items() if len(set(cells)) > 1]
        self._repeats = _matching(_REPEAT, self._varying)
        self.groups = _matching(_GROUP, columns)

    def by_usual_names(self) -> list[str]:
        named, maybe = _matching(TASK, self._columns), _matching(MAYBE_TASK, self._varying)
        if set(named).isdisjoint(self._varying):
            named += maybe[:1]
        repeats = [name for name in self._repeats if name not in named]
        # An id for each run must not make each a task, so no more columns are taken than needed.
        for count in range(1, len(named) + 1):
            if self._tell_rows_apart(*named[:count], *repeats):
                return named[:count]
        for name in maybe if named and not repeats else ():
            if name in _NUMBERING and self._tell_rows_apart(*named, name):
                raise _unclear(named[0], named[0], f"--column task={named[0]} --column task={name}")
        return named

    def by_first_column(self) -> list[str]:
        known = (*self.groups, *self._repeats, *_matching(_TRAIT, self._varying))
        first = next((name for name in self._varying if name not in known), None)
        if first and self._tell_rows_apart(first, *self._repeats):
            is_text = all(isinstance(cell, str) for cell in self._columns[first])
            return [first] if is_text or self._repeats else []
        doubtful = first or next(iter(self._repeats), None)
        if doubtful and not self._tell_rows_apart(doubtful):
            raise _unclear(doubtful, first or "NAME", "--column task= with no name")
        return []

    def _tell_rows_apart(self, *names: str) -> bool:
        cells = [self._columns[name] for name in (*self.groups, *names)]
        rows = zip(*cells, self._arms or [None] * len(cells[0]), strict=True)
        return len(set(rows)) == len(cells[0])


def refuse_counts_of_repeats(trials: Sequence[Mapping[str, Any]]) -> None:
    """A row for each task, with a few runs in each arm, would count those runs as tasks."""
    names = _matching(TASK, trials[0]["conditions"]) if len(trials) >= _FEWEST_TASKS else []
    if not names or not all("treated" in trial for trial in trials):
        return
    sizes = {trial[arm].total for trial in trials for arm in ("treated", "control")}
    tasks = {(t["text"], t["model"], *map(t["conditions"].get, names)) for t in trials}
    if len(tasks) == len(trials) and 1 < max(sizes) <= _MOST_REPEATS:
        raise ReadError(
            f"Each row seems to be one {names[0]}, run up to {max(sizes)} times in each arm, and a "
            "task counts once. Give each one's pass rate or mean instead, in the columns task, "
            "treated and control. If each run was of another task, pass --column task= alone."
        )


def task_names(columns: Columns, names: Sequence[str]) -> list[tuple[Hashable, ...]]:
    """For each row. A slip such as a capital or a full stop does not make another task."""
    spelt = ([cell if cell is None else folded(cell) for cell in columns[name]] for name in names)
    return list(zip(*spelt, strict=True))


def _matching(pattern: re.Pattern[str], names: Sequence[str] | Columns) -> list[str]:
    return [name for name in names if pattern.fullmatch(bare(name))]


def _unclear(column: str, task: str, otherwise: str) -> ReadError:
    return ReadError(
        f"Several rows have the same {column}, and may be repeats of one task, which counts once. "
        f"If they are, pass --column task={task}. If they are other tasks, pass {otherwise}."
    )
